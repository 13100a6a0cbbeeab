package gotest

// This file makes a whole test file of a listing.

import (
	"fmt"
	"go/format"
	"go/types"
	"go/version"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
)

// A Home is the package whose folder the test is for.
type Home struct {
	Package *types.Package
	// Names has the name of each package that the test may import, and Importers those that import this one.
	Names     map[string]string
	Importers map[string]bool
	// InTests reports whether the package's tests use a name.
	InTests      func(name string) bool
	HasFakeClock bool
}

// Declares reports whether a name is taken in the package.
func (h Home) Declares(name string) bool { return h.Package.Scope().Lookup(name) != nil }

// IsPackage reports whether the test may need a name for an import.
func (h Home) IsPackage(name string) bool {
	return slices.Contains(strings.Fields("bytes context errors fmt io math os runtime strconv strings time"), name) ||
		slices.Contains(slices.Collect(maps.Values(h.Names)), name)
}

func (h Home) nameOf(importPath string) string {
	if name, ok := h.Names[importPath]; ok {
		return name
	}
	return path.Base(importPath)
}

// readable returns statements as the package itself would write them.
func (w *writer) readable(lines []string) string {
	text := strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == settle }), "\n")
	text = ending.ReplaceAllString(text, "$1")
	text = api.Qualify(text, func(importPath, name string) string {
		if importPath == w.home.Package.Path() || w.api.Runtime(importPath) != "" {
			return name
		}
		return w.home.nameOf(importPath) + "." + name
	})
	if formatted, err := format.Source([]byte(text)); err == nil {
		text = string(formatted)
	}
	return strings.TrimSpace(text)
}

var ending = regexp.MustCompile(`(?s)ending := ⟦[^⟧]*⟧\.Ending\(func\(\) \{\s*(.*?)\s*\}\)$`)

// needsBubble reports whether the test needs the fake clock, or the zone, that the workers had.
func (w *writer) needsBubble() bool {
	needs := w.api.Uses.Clock || w.api.Uses.Goroutines || w.Check == Goroutines
	w.History.Funcs(func(name string) {
		needs = needs || strings.HasPrefix(name, "time.") || strings.HasPrefix(name, "context.WithTimeout") || channelOrPause.MatchString(name)
	})
	return needs && w.home.HasFakeClock && w.Check != Serial && w.Check != Race
}

var channelOrPause = regexp.MustCompile(`^world\.(Pause|Feed|Sink|Receive)`)

// TestName returns the name of the test about a function.
func TestName(label string) string {
	name := regexp.MustCompile(`[^\pL\pN]`).ReplaceAllString(label, "")
	return "Test" + strings.ToUpper(name[:1]) + name[1:] + "IsUnchanged"
}

// File returns the test, which expects want.
func (l *Listing) File(name, want string) string {
	w := l.writer
	body, release := strings.ReplaceAll(l.body, wantMark, quote(want)), "go1.22"
	if w.needsBubble() {
		body, release = w.world("InBubble")+"(t, func(t *⟦testing⟧.T) {\n"+body+"\n})", "go1.25"
	}
	if w.api.Uses.Files {
		body = "t.Chdir(" + w.world("LinkData") + "(\".\", t.TempDir()))\nt.Setenv(\"TMPDIR\", \".\")\n" + body
	}
	body = "func " + name + "(t *⟦testing⟧.T) {\n" + body + "\n}\n"
	for _, t := range w.stubTypes {
		body += "\n" + api.StubSource(t, stubName(t))
	}
	pasted, isInside := w.helpersOf(body)
	imports := pasted.imports
	body = api.Qualify(body, func(importPath, name string) string {
		switch {
		case w.api.Runtime(importPath) != "":
			return pasted.names[name]
		case importPath == w.home.Package.Path() && isInside:
			return name
		}
		return importAs(imports, importPath, w.home.nameOf(importPath)) + "." + name
	})
	text := w.header(release, isInside, pasted.source != "" || strings.Contains(body, "any")) + importBlock(imports) + body + pasted.source
	if formatted, err := format.Source([]byte(text)); err == nil {
		return string(formatted)
	}
	return text
}

// helpersOf returns what a test needs of package world. It also reports whether the test can
// stand inside its package, where the imports of those helpers might clash with its names.
func (w *writer) helpersOf(body string) (pasted helpers, isInside bool) {
	var names []string
	isInside = true
	api.Qualify(body, func(importPath, name string) string {
		if w.api.Runtime(importPath) != "" {
			names = append(names, name)
		}
		isInside = isInside && !w.home.Importers[importPath] && w.api.Runtime(importPath) == "" && (importPath == w.home.Package.Path() || !w.home.Declares(w.home.nameOf(importPath)))
		return ""
	})
	isInside = isInside || w.home.Package.Name() == "main"
	return paste(names, func(name string) bool { return w.home.InTests(name) || isInside && w.home.Declares(name) }), isInside
}

func (w *writer) header(release string, isInside, isModern bool) (text string) {
	language := w.home.Package.GoVersion()
	if isModern && version.Compare(language, "go1.22") < 0 || release != "go1.22" && version.Compare(language, release) < 0 {
		text = "//go:build " + release + "\n\n"
	}
	if w.needsBubble() && version.Compare(language, "go1.23") < 0 {
		text += "//go:debug asynctimerchan=0\n\n"
	}
	if isInside {
		return text + "package " + w.home.Package.Name() + "\n\n"
	}
	return text + "package " + w.home.Package.Name() + "_test\n\n"
}

// importAs adds an import, and returns its name.
func importAs(imports map[string]string, importPath, name string) string {
	for n, base := 2, name; imports[importPath] == ""; n, name = n+1, base+strconv.Itoa(n) {
		if !slices.Contains(slices.Collect(maps.Values(imports)), name) {
			imports[importPath] = name
		}
	}
	return imports[importPath]
}

func importBlock(imports map[string]string) string {
	text := "import (\n"
	for _, importPath := range slices.Sorted(maps.Keys(imports)) {
		if name := imports[importPath]; name != path.Base(importPath) {
			text += name + " "
		}
		text += fmt.Sprintf("%q\n", importPath)
	}
	return text + ")\n\n"
}
