package stdfacts

import (
	"go/importer"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for name, want := range map[string]Facts{
		"len":                            Inspects,
		"strings.ToLower":                Pure,
		"strings.Repeat":                 Pure | MayPanic,
		"strings.NewReader":              0,
		"strconv.AppendInt":              Appends,
		"(*bytes.Buffer).WriteByte":      FillsReceiver,
		"(*bytes.Buffer).WriteTo":        Borrows,
		"math/rand.Intn":                 Varies | Random,
		"math.example.com/matrix.Invert": 0,
		"lenient":                        0,
		"":                               0,
	} {
		if got := Of(name); got != want {
			t.Errorf("Of(%q) = %b, want %b", name, got, want)
		}
	}
}

func TestNoFunctionIsListedTwice(t *testing.T) {
	listed := 0
	for _, members := range table {
		for names := range members {
			listed += len(strings.Fields(names))
		}
	}
	if distinct := len(byName) + len(byPrefix); listed != distinct {
		t.Errorf("%d entries name only %d functions", listed, distinct)
	}
}

// A misspelt entry would be ignored, and a misspelt exception would let its function pass for pure.
func TestEveryEntryNamesAFunction(t *testing.T) {
	functions := make(map[string]bool)
	for _, name := range types.Universe.Names() {
		functions[name] = true
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", nil)
	for owner := range table {
		path := regexp.MustCompile(`[\w/]+`).FindString(owner)
		if path == "" {
			continue
		}
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			obj := pkg.Scope().Lookup(name)
			functions[path+"."+name] = true
			for _, receiver := range []types.Type{obj.Type(), types.NewPointer(obj.Type())} {
				for method := range types.NewMethodSet(receiver).Methods() {
					functions[method.Obj().(*types.Func).FullName()] = true
				}
			}
		}
	}
	all := slices.Collect(maps.Keys(functions))
	for _, name := range slices.Concat(slices.Collect(maps.Keys(byName)), slices.Collect(maps.Keys(twins))) {
		if !functions[name] {
			t.Errorf("there is no %s", name)
		}
	}
	for prefix := range byPrefix {
		matches := func(name string) bool { return strings.HasPrefix(name, prefix) }
		if !slices.ContainsFunc(all, matches) && !strings.Contains(prefix, "syslog") { // which is empty on Windows
			t.Errorf("nothing starts with %s", prefix)
		}
	}
}

func TestTwinOf(t *testing.T) {
	for name, want := range map[string]Twin{
		"strings.TrimPrefix":     {"bytes", "TrimPrefix", 2, true},
		"unicode/utf8.RuneCount": {"unicode/utf8", "RuneCountInString", 1, false},
		"(*regexp.Regexp).Match": {"", "MatchString", 1, false},
		"strings.Split":          {},
	} {
		if got := TwinOf(name); got != want {
			t.Errorf("TwinOf(%q) = %v, want %v", name, got, want)
		}
	}
}
