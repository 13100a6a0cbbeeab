package replies

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A shape is what stays of a field when its value is masked: whether it is there, and what kind of thing it is.
type shape string

const (
	shapeAbsent shape = "absent"
	shapeNull   shape = "null"
	shapeEmpty  shape = "empty"
	shapeUnset  shape = "a zero time or id"
	shapeText   shape = "text"
	shapeJSON   shape = "JSON"
	shapeObject shape = "an object"
)

func (s shape) isNothing() bool {
	return s == shapeAbsent || s == shapeNull || s == shapeEmpty || s == shapeUnset
}

// unsetValues are what a time and a UUID are written as if nothing has set them.
var unsetValues = []string{`"0001-01-01T00:00:00Z"`, `"00000000-0000-0000-0000-000000000000"`}

// An Aspect is one way in which a field differs: in its value, or between two shapes.
// Each is masked apart, so that an id that varies must still be there.
type Aspect struct {
	Field  string
	shapes [2]shape // sorted, or zero for the value
	// list is the innermost list or text whose items were paired to find it. If that varies, the pairs mean nothing.
	list string
}

// ValueOf returns the aspect that is a field's value.
func ValueOf(field string) Aspect { return Aspect{Field: field} }

// IsShape reports whether the field differs in being there, or in its kind.
func (a Aspect) IsShape() bool { return a.shapes != [2]shape{} }

// IsOrder reports whether the field is the order of a list.
func (a Aspect) IsOrder() bool { return strings.HasSuffix(a.Field, orderOf("")) }

func (a Aspect) anywhere() Aspect { return Aspect{Field: a.Field, shapes: a.shapes} }

// shapeOfJSON takes a valid value with no space around it, or nothing.
func shapeOfJSON(value json.RawMessage) shape {
	if len(value) == 0 {
		return shapeAbsent
	}
	switch value[0] {
	case 'n':
		return shapeNull
	case 't', 'f':
		return "a boolean"
	case '{':
		return shapeObject
	case '[':
		if strings.TrimSpace(string(value[1:min(len(value), 80)])) == "]" {
			return shapeEmpty
		}
		return "a list"
	case '"':
		if len(value) == len(`""`) {
			return shapeEmpty
		} else if slices.Contains(unsetValues, string(value)) {
			return shapeUnset
		}
		return "a string"
	}
	return "a number"
}

func shapeOfText(text []byte) shape {
	switch {
	case len(text) == 0:
		return shapeEmpty
	case isJSON(text):
		return shapeJSON
	}
	return shapeText
}

// shapeOfWord needs the word that it is held against, as "id=" may be a name with no value, or base64.
func shapeOfWord(word, other string) shape {
	switch value := word[strings.LastIndexAny(word, "=:")+1:]; {
	case value == "" && strings.HasPrefix(other, word):
		return shapeEmpty
	case value == "null" || value == "nil" || value == "undefined" || value == "NaN":
		return shapeNull
	}
	return shapeText
}

// shapeOfHeader is the number of its lines or, for cookies, their names and those of their attributes.
func shapeOfHeader(name string, values []string) shape {
	switch {
	case len(values) == 1 && values[0] == "":
		return shapeEmpty
	case name == "Set-Cookie":
		var cookies []string
		for _, value := range values {
			cookies = append(cookies, cookieShape(value))
		}
		slices.Sort(cookies)
		return shape(strings.Join(cookies, ", "))
	case len(values) > 1:
		return shape(fmt.Sprint(len(values), " lines"))
	}
	return shapeText
}

func cookieShape(line string) string {
	parts := strings.Split(line, ";")
	name, value, hasName := strings.Cut(parts[0], "=")
	if !hasName || identifier.MatchString(name) {
		name = "*"
	}
	if parts[0] = name + "=…"; value == "" {
		parts[0] = name + "="
	}
	for i, attribute := range parts[1:] {
		name, _, _ := strings.Cut(attribute, "=")
		parts[i+1] = strings.ToLower(strings.TrimSpace(name))
	}
	slices.Sort(parts[1:])
	return strings.Join(parts, "; ")
}

// shapesOf returns the distinct shapes of some values.
func shapesOf(values []json.RawMessage) map[shape]bool {
	shapes := make(map[shape]bool)
	for _, value := range values {
		shapes[shapeOfJSON(value)] = true
	}
	return shapes
}

// members returns the values of each member of some objects. One that any of them lacks also has an absent value.
func members(values []json.RawMessage) map[string][]json.RawMessage {
	byName, objects := make(map[string][]json.RawMessage), 0
	for _, value := range values {
		if shapeOfJSON(value) == shapeObject {
			objects++
			for name, member := range decode[map[string]json.RawMessage](value) {
				byName[name] = append(byName[name], member)
			}
		}
	}
	for name, found := range byName {
		if len(found) < objects {
			byName[name] = append(found, nil)
		}
	}
	return byName
}

// itemShapes compares the items of two lists without pairing them, as the lists may be of any length. It reports
// where all of one side have one shape, and all of the other another. When learning from lists that do vary, it reports all shapes that are mixed.
func (d *differ) itemShapes(field string, old, new []json.RawMessage, depth int, reportsMixed bool) {
	if len(old) == 0 || len(new) == 0 || depth >= deepestJSON || d.stopped {
		return
	}
	before, after := shapesOf(old), shapesOf(new)
	if reportsMixed {
		all := shapesOf(slices.Concat(old, new))
		for a := range all {
			for b := range all {
				if a < b {
					d.reportShapes(field, "", "", a, b)
				}
			}
		}
	} else if a, b := shapeOfJSON(old[0]), shapeOfJSON(new[0]); len(before) == 1 && len(after) == 1 && a != b {
		d.reportShapes(field, textOf(old[0]), textOf(new[0]), a, b)
	}
	if before[shapeObject] && after[shapeObject] {
		oldMembers, newMembers := members(old), members(new)
		orAbsent := func(values []json.RawMessage) []json.RawMessage {
			if values == nil {
				return []json.RawMessage{nil}
			}
			return values
		}
		for _, name := range keys(oldMembers, newMembers) {
			d.itemShapes(field+"."+name, orAbsent(oldMembers[name]), orAbsent(newMembers[name]), depth+1, reportsMixed)
		}
	}
	d.itemShapes(field+"[]", innerItems(old), innerItems(new), depth+1, reportsMixed)
}

func innerItems(values []json.RawMessage) (all []json.RawMessage) {
	for _, value := range values {
		if len(value) > 0 && value[0] == '[' {
			all = append(all, decode[[]json.RawMessage](value)...)
		}
	}
	return all
}
