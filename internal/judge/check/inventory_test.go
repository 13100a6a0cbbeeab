package check

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

func TestMayAlterAnotherBuild(t *testing.T) {
	module := &gotool.Module{Dir: filepath.FromSlash("/m")}
	packages := []*gotool.Package{{Dir: module.Dir, Module: module}}
	inner := &gotool.Module{Dir: filepath.FromSlash("/m/_tools")}
	packages = append(packages, &gotool.Package{Dir: inner.Dir, Module: inner})
	const old, new = "package m\n\nconst n = 1\n", "package m\n\nconst n = 2\n"
	for _, c := range []struct {
		file, before, after string
		want                bool
	}{
		{"a_windows.go", old, new, true},
		{"a_windows.go", old, "", true},
		{"a_windows.go", old, "// Words.\n" + strings.ReplaceAll(old, "\n", "\r\n"), false},
		{"a.go", "//go:build a\n" + old, "//go:build b\n" + old, true},
		{"gen.go", "//go:build ignore\n" + old, "//go:build ignore\n" + new, false},
		{"_scratch/a.go", old, new, false},
		{"_tools/a_windows.go", old, new, true},
		{"internal/gone/a.go", old, "", false},
		{"gone/a.go", old, "", true},
	} {
		change := edit.Change{Path: filepath.Join(module.Dir, c.file), Before: []byte(c.before)}
		if c.after != "" {
			change.After = []byte(c.after)
		}
		if got := mayAlterAnotherBuild(change, packages); got != c.want {
			t.Errorf("%s, to %q: got %t", c.file, c.after, got)
		}
	}
}

func TestReportWithoutCountsRepeats(t *testing.T) {
	old, new := report{"a_test.go:3: no 1", "more"}, report{"a_test.go:3: no 2", "a_test.go:3: no 1", "more"}
	if got := new.without(old); !slices.Equal(got, report{"a_test.go:3: no 2"}) {
		t.Errorf("new lines: %q", got)
	}
	if got := new.outline().without(old.outline()); !slices.Equal(got, report{"a_test.go:3: "}) {
		t.Errorf("new places: %q", got)
	}
}

func TestWithoutFaults(t *testing.T) {
	const text = "package m\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestA(*testing.T) {\n\tgone(os.Args)\n}\n\nfunc TestMain(*testing.M) { gone() }\n"
	tests := []string{filepath.FromSlash("/m/a_test.go")}
	tree := edit.Empty().With(edit.Tree{tests[0]: []byte(text)})
	got := string(withoutFaults(tree, tests, "# m\n./a_test.go:9:2: undefined: gone\n./a_test.go:4:2: \"os\" imported and not used")[tests[0]])
	if words := strings.Join(strings.Fields(got), " "); words != `package m import ( "testing" ) func TestMain(*testing.M) { gone() }` || len(got) != len(text) {
		t.Errorf("got %q", got)
	}
	if files := withoutFaults(tree, tests, "./a_test.go:12:29: undefined: gone"); len(files) > 0 {
		t.Error("the tests would run without their TestMain")
	}
}

func TestFlakyTestLeavesTheSuiteAlone(t *testing.T) {
	baseline := &suite{flaky: make([]string, 0, 4)}
	first, second := baseline.withFlaky("TestA", true), baseline.withFlaky("TestB", false)
	if len(baseline.unreliable())+len(second.fatal) > 0 || first.flaky[0] != "TestA" || first.fatal[0] != "TestA" {
		t.Errorf("got %+v, %+v and %+v", baseline, first, second)
	}
}
