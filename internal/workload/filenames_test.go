package workload

import (
	"path/filepath"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestAFunctionWithTheFileOfInlinedCodeGetsItsOwn(t *testing.T) {
	project := testmodule.Open(t, "-- p.go --\npackage p\n\ntype list[T any] []T\n\nfunc (list[T]) find() {\n}\n")
	inlined, path := project.Env.GOROOT+"/src/sort/search.go", project.Targets[0].ImportPath
	own := &profile.Function{Name: path + ".list[go.shape.int].find", Filename: inlined, StartLine: 5}
	closure := &profile.Function{Name: path + ".list[go.shape.int].find.Search.func1", Filename: inlined}
	location := &profile.Location{Line: []profile.Line{{Function: own, Line: 65}, {Function: own, Line: 6}, {Function: closure, Line: 65}}}
	NameOriginals(project, &profile.Profile{Function: []*profile.Function{own, closure}, Location: []*profile.Location{location}})
	if lines := location.Line; own.Filename != filepath.Join(project.Root, "p.go") || closure.Filename != inlined || lines[0].Line != 5 || lines[1].Line != 6 || lines[2].Line != 65 {
		t.Errorf("%s, %s, %v", own.Filename, closure.Filename, lines)
	}
}
