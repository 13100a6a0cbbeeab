// Package repeated holds the rules about work that is done again and again, or for nothing: values that
// are rebuilt, calls that a loop repeats, parsing, reflection and unused log arguments.
package repeated
