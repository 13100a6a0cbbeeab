// Package concurrency holds the rules about goroutines, locks and timers.
package concurrency
