//go:build go1.22

package xtest

import (
	hotlineFlag "flag"
	hotlineOS "os"
	hotlineRegexp "regexp"
	hotlineTesting "testing"
)

// HotlineRunTests is the body of a benchmark whose operation runs all of tests, with
// their output discarded. run is a -test.run pattern that selects their subtests.
func HotlineRunTests(b *hotlineTesting.B, run string, tests []hotlineTesting.InternalTest) {
	for name, value := range map[string]string{"test.run": run, "test.count": "1", "test.v": "false"} {
		defer hotlineFlag.Set(name, hotlineFlag.Lookup(name).Value.String())
		hotlineFlag.Set(name, value)
	}
	discard, _ := hotlineOS.OpenFile(hotlineOS.DevNull, hotlineOS.O_WRONLY, 0)
	defer discard.Close()
	defer func(stdout *hotlineOS.File) { hotlineOS.Stdout = stdout }(hotlineOS.Stdout)
	hotlineOS.Stdout = discard

	failed := make(chan string, len(tests)+1)
	for i, test := range tests {
		tests[i].F = func(t *hotlineTesting.T) {
			t.Cleanup(func() {
				if t.Failed() {
					failed <- t.Name()
				}
			})
			test.F(t)
		}
	}
	b.ResetTimer()
	for range b.N {
		if !hotlineTesting.RunTests(hotlineRegexp.MatchString, tests) {
			failed <- "a test"
			b.Fatal(<-failed, "fails when it is run many times")
		}
	}
}
