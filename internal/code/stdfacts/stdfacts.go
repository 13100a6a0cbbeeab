// Package stdfacts says what the functions of the standard library, and the builtins, do.
//
// The analyses see no bodies outside the user's packages, so they ask [Of] for a function's [Facts].
// A function that is not in the table has none, and is assumed to do anything. [TwinOf] pairs the
// functions that do the same for a string and for a []byte.
package stdfacts

import "strings"

// Facts is a set of things that are known about a function.
type Facts uint32

// What a call does to the program.
const (
	// Pure functions change nothing, and give the same answer for the same arguments.
	// That does not cover a function value that they are given.
	Pure Facts = 1 << iota
	// MayPanic marks a Pure function that panics on some arguments. Any other function may too.
	MayPanic
	// Formats marks a Pure function that calls the methods of its operands, such as String.
	Formats
	// Varies means that it changes nothing of the user's, but does not give the same answer twice.
	Varies
	// Random means that it draws from a source that never runs out.
	Random
	// FillsReceiver means that it changes only the buffer that it is called on.
	FillsReceiver
	// Exits means that it does not return.
	Exits
	// Sends means that it sends data where neither the program's output nor its files show it.
	Sends

	// What a call does with its arguments and its receiver.

	// ReadsArgs means that it does not change its arguments, keep them, or return a part of them.
	ReadsArgs
	// InPlace means that it may change a slice's elements, but stays within the length,
	// keeps no view of it, and treats nil as empty.
	InPlace
	// Borrows means that it may do anything with its arguments, but is done with them when it returns.
	Borrows
	// Wraps means that its result holds an argument, or a part of one.
	Wraps
	// Appends means that it returns its first argument with something appended.
	Appends
	// OnlyWrites means that it calls nothing but Write and WriteString on its first argument.
	OnlyWrites
	// OnlyReads means that it calls nothing but Read on its first argument.
	OnlyReads
	// Reports means that it only prints or tests an error that it is given.
	Reports
	// ReadsReceiver means that goroutines can share the value that it is called on.
	ReadsReceiver
	// Copies means that its result is not a view of its receiver. That of any other method may be.
	Copies

	// What a call is for.

	// Length means that it counts things that are in memory already.
	Length
	// Getter means that it only returns a field, though the code behind it cannot be seen.
	Getter
	// Parses means that it parses its last string argument.
	Parses
	// Stringer marks a String method that cannot panic, and changes nothing.
	Stringer
	// HasAppendForm marks a FormatX or X for which the same package has an AppendX.
	HasAppendForm
)

// Inspects is a function that only looks at its arguments.
const Inspects = Pure | ReadsArgs

// Has reports whether all of wanted are in the set.
func (f Facts) Has(wanted Facts) bool { return f&wanted == wanted }

// Of returns the facts about a function, named as in "append", "encoding/hex.EncodeToString" or
// "(*bytes.Buffer).Write".
func Of(name string) Facts {
	if facts, ok := byName[name]; ok {
		return facts
	}
	for end := len(name); end > strings.LastIndex(name, ".") && end > 0; end-- {
		if facts, ok := byPrefix[name[:end]]; ok {
			return facts
		}
	}
	return 0
}

var byName, byPrefix = index()

func index() (byName, byPrefix map[string]Facts) {
	byName, byPrefix = make(map[string]Facts), make(map[string]Facts)
	for owner, members := range table {
		for names, facts := range members {
			for name := range strings.FieldsSeq(names) {
				if prefix, ok := strings.CutSuffix(name, "*"); ok {
					byPrefix[owner+prefix] = facts
				} else {
					byName[owner+name] = facts
				}
			}
		}
	}
	return byName, byPrefix
}
