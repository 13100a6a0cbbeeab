// Package allocation holds the rules about memory that need not be allocated or copied: buffers and
// pools, escapes to the heap, deferred calls and large values.
package allocation
