package upgrade

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// A release is a version of example.com/dep.
type release struct {
	version          string
	saving           float64
	unlisted, broken bool
}

// serve makes the go command get releases, and v1.0.0, from a proxy in a directory.
func serve(t *testing.T, releases []release) {
	const goMod = "module example.com/dep\n"
	files := make(map[string]string)
	for _, r := range append(releases, release{version: "v1.0.0"}) {
		code := "package dep\n\nfunc F() {}\n"
		if r.broken {
			code = "package dep\n"
		}
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for name, content := range map[string]string{"go.mod": goMod, "dep.go": code} {
			file, _ := w.Create("example.com/dep@" + r.version + "/" + name)
			io.WriteString(file, content)
		}
		w.Close()
		files[r.version+".zip"], files[r.version+".mod"] = archive.String(), goMod
		files[r.version+".info"] = fmt.Sprintf(`{"Version": %q}`, r.version)
		if !r.unlisted {
			files["list"] += r.version + "\n"
		}
	}
	proxy := t.TempDir()
	testmodule.Write(t, filepath.Join(proxy, "example.com/dep/@v"), files)
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(proxy), "/"))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")
}

// search returns a Search in a module that uses v1.0.0.
func search(t *testing.T, releases []release) *Search {
	serve(t, releases)
	dir := testmodule.Extract(t, "-- m.go --\npackage m\n\nimport \"example.com/dep\"\n\nvar F = dep.F\n")
	if outcome, err := proc.Run(t.Context(), proc.Command{Path: "go", Args: []string{"get", "example.com/dep@v1.0.0"}, Dir: dir}); err != nil || !outcome.OK() {
		t.Fatal(outcome.Output, err)
	}
	t.Cleanup(func() { // the search has added files that are read-only
		_, _ = proc.Run(context.Background(), proc.Command{Path: "go", Args: []string{"clean", "-modcache"}})
	})
	project := testmodule.OpenTargets(t, dir, ".")
	return &Search{
		Project: project, Snapshot: project.Disk, Main: project.Targets[0].Module,
		Dependency: &gotool.Module{Path: "example.com/dep", Version: "v1.0.0"},
		Progress:   progress.New(io.Discard, 0),
		Saving: func(_ context.Context, code edit.Snapshot) (float64, error) {
			goMod, err := code.Read(filepath.Join(dir, "go.mod"))
			version := regexp.MustCompile(`example.com/dep (\S+)`).FindSubmatch(goMod)[1]
			i := slices.IndexFunc(releases, func(r release) bool { return r.version == string(version) })
			return releases[i].saving, err
		},
	}
}

func TestSearch(t *testing.T) {
	for name, c := range map[string]struct {
		releases   []release
		want, note string
	}{
		"the lowest that removes the cost and builds": {
			releases: []release{{version: "v1.1.0", saving: 1, broken: true}, {version: "v1.2.0-rc.1", saving: 1}, {version: "v1.2.0", saving: 0.9}, {version: "v1.3.0", saving: 1}},
			want:     "v1.2.0", note: "Skipped example.com/dep@v1.1.0, which does not build",
		},
		"one that the proxy does not list": {
			releases: []release{{version: "v1.0.1", saving: 1, unlisted: true}, {version: "v1.1.0", saving: 1}},
			want:     "v1.0.1", note: "it lacks v1.0.1",
		},
		"none": {releases: []release{{version: "v1.1.0", saving: 0.1}}, note: "No newer version of example.com/dep removes the cost: 1 tried"},
	} {
		t.Run(name, func(t *testing.T) {
			s := search(t, c.releases)
			found, err := s.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			if found != nil {
				got = found.To
			}
			if notes := strings.Join(s.Notes, "\n"); got != c.want || !strings.Contains(notes, c.note) {
				t.Errorf("found %q, with the notes\n%s", got, notes)
			}
		})
	}
}

func TestAReplacedModuleIsLeftAlone(t *testing.T) {
	s := &Search{Dependency: &gotool.Module{Path: "example.com/dep", Version: "v1.0.0", Replace: &gotool.Module{}}}
	if found, err := s.Run(t.Context()); found != nil || err != nil || len(s.Notes) != 1 {
		t.Errorf("got %v, %v, %q", found, err, s.Notes)
	}
}

func TestAPartialSavingIsTakenFromTheLowestVersionThatHasMostOfIt(t *testing.T) {
	s := new(Search)
	for version, saving := range map[string]float64{"v1.2.0": 0.3, "v1.9.0": 0.55, "v1.10.0": 0.6} {
		c := &Candidate{saving: saving}
		c.To = version
		s.tried = append(s.tried, c)
	}
	if got := s.bestEasing(); got == nil || got.To != "v1.9.0" {
		t.Errorf("got %+v", got)
	}
}

func TestSuccessors(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":                             "v1.2.4 v1.3.0",
		"v2.0.9+incompatible":                "v2.0.10+incompatible v2.1.0+incompatible",
		"v0.0.0-20240101000000-0123456789ab": "",
	} {
		if got := strings.Join(successors(version), " "); got != want {
			t.Errorf("%s: got %q", version, got)
		}
	}
}

func TestANoteHasNoCredentialsOfTheProxy(t *testing.T) {
	err := errors.New("go: downloading\n\treading https://ann:sesame@proxy.example/list: 403\n")
	if got := lastLine(err); got != "reading https://proxy.example/list: 403" {
		t.Error(got)
	}
}
