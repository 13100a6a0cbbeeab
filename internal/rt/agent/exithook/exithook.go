//go:build go1.22

// Package exithook calls agent.Exit after main returns, and in os.Exit. Import it
// for that effect, and link with -checklinkname=0.
package exithook

import (
	_ "unsafe" // for go:linkname

	"github.com/hotline/hotline/internal/rt/agent"
)

// hook has the layout of internal/runtime/exithook.Hook.
type hook struct {
	f            func()
	runOnFailure bool
}

//go:linkname add internal/runtime/exithook.Add
func add(hook)

func init() { add(hook{f: agent.Exit, runOnFailure: true}) }
