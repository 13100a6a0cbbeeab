// Package adexp reads flight messages in ADEXP, the text format of air traffic services.
//
// A field is "-KEYWORD value". Some may be repeated, and the value of some is subfields of the same
// form. A list runs from "-BEGIN NAME" to "-END NAME". A line that does not start with a dash continues
// the field before it. Blank lines, lines that start with "//" and unknown fields are passed over.
package adexp

// A Message is a flight plan, or news of one.
type Message struct {
	Title, Aircraft, AircraftType string
	Departure, Destination        string
	Equipment, Text, Comment      string

	Speeds    []string
	Regions   []string // each with the time that it takes to get there
	Places    []Place
	Estimates []Point
	Route     []Point
}

// A Place is one that has no published name.
type Place struct{ ID, Latitude, Longitude string }

// A Point is when and how high the flight passes a place.
type Point struct {
	ID, Time string
	Level    int // in hundreds of feet; 0 if it is not given
}

// A Result is a message, or why it could not be read.
type Result struct {
	Message Message
	Err     error
}
