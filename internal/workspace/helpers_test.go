package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestHelpersOfTestsAreTestCode(t *testing.T) {
	const module = `
-- go.mod --
module example.com/m

go 1.24
-- m.go --
package m

import (
	"testing"

	_ "example.com/m/mocks"
)

var isTested = testing.Testing()
-- support.go --
package m

import "testing"

func Check(t testing.TB) {}
-- m_test.go --
package m

import (
	_ "example.com/m/attest"
	_ "example.com/m/internal/world"
	_ "example.com/m/testutil"
)
-- testutil/p.go --
package testutil
-- internal/world/p.go --
package world

import "testing"

func New(t *testing.T) {}
-- attest/p.go --
package attest
-- mocks/p.go --
package mocks
`
	project := testmodule.Open(t, module)
	for file, want := range map[string]bool{
		"m.go": false, "support.go": true, "m_test.go": true, "testutil/p.go": true, "internal/world/p.go": true, "attest/p.go": false, "mocks/p.go": false,
	} {
		if got := project.IsTestCode(filepath.Join(project.Root, file)); got != want {
			t.Errorf("%s: %t", file, got)
		}
	}
	if alone := testmodule.OpenTargets(t, project.Root, "./testutil"); alone.IsTestCode(filepath.Join(project.Root, "testutil/p.go")) {
		t.Error("a helper that is named alone is not profiled")
	}
}
