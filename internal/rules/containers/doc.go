// Package containers holds the rules about slices and maps: growing them step by step, and searching them.
package containers
