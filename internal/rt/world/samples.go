//go:build go1.22

package world

import "strconv"

// These stand for a caller's own types, where code takes a value of any type.

// A Label is a named string.
type Label string

// A Level is a named integer with a text of its own.
type Level int

func (l Level) String() string { return "level " + strconv.Itoa(int(l)) }

// A Base is embedded in a Record.
type Base struct {
	Origin
	ID   int
	Name string
}

// An Origin is embedded more deeply than an Extra, whose Note therefore hides its own.
type Origin struct{ Note, Place string }

// An Extra is embedded through a pointer.
type Extra struct {
	Note  string
	Ratio float64
	ID    int // which a Base has too, so a Record has neither
}

// A Record has promoted, shadowed, private and recursive fields.
type Record struct {
	Base
	*Extra
	Name     Label
	Tags     []string
	Children []Record
	Next     *Record
	Value    any
	secret   int
}

// Secret is a method that reflection can find.
func (r Record) Secret() int { return r.secret + len(r.Tags) }

// Twin returns a value whose type has the same name as OtherTwin's.
func Twin(id int, name string) any {
	type Twin struct {
		ID   int
		Name string
	}
	return &Twin{id, name}
}

// OtherTwin returns a value whose type has the same name as Twin's.
func OtherTwin(id int, name string) any {
	type Twin struct {
		Name string
		Size uint8
		ID   int
	}
	return &Twin{name, 1, id}
}
