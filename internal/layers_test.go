// Package internal holds no code, only the test of how its packages are layered.
package internal

import (
	"go/build"
	"os"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top down, as docs/architecture.md does.
var layers = [][]string{
	{"cli"},
	{"optimize", "mirror", "view", "guard"},
	{"check", "measure", "report", "web", "watch", "upgrade", "fleet", "shard"},
	{"workload", "rules", "differential", "imported", "flame"},
	{"hotspot", "source", "load", "live", "tracing"},
	{"gotool", "revision", "testmodule", "traffic", "replies"},
	{"result", "edit", "stats", "proc", "progress", "rundir", "property"},
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestNoPackageImportsFromAbove(t *testing.T) {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() {
			continue
		}
		pkg, err := build.ImportDir(name, 0)
		if err != nil || layerOf(name) < 0 {
			t.Errorf("%s has no layer, or does not load: %v", name, err)
			continue
		}
		for _, path := range pkg.Imports {
			if imported, ok := strings.CutPrefix(path, "github.com/hotline/hotline/internal/"); ok && layerOf(strings.Split(imported, "/")[0]) < layerOf(name) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
			if path == "os/exec" && name != "proc" && name != "gotool" && name != "revision" {
				t.Errorf("%s imports os/exec; children are started by proc", name)
			}
		}
	}
}
