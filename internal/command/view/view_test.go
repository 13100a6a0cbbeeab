package view

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workspace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// profileOf returns a profile whose only sample is at line 2 of a function.
func profileOf(t *testing.T, function, file string) []byte {
	fn := &profile.Function{ID: 1, Name: function, Filename: file, StartLine: 1}
	location := &profile.Location{ID: 1, Line: []profile.Line{{Function: fn, Line: 2}}}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu", Unit: "nanoseconds"}}, Function: []*profile.Function{fn},
		Location: []*profile.Location{location}, Sample: []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{1e7}}},
	}
	var data bytes.Buffer
	must(t, p.Write(&data))
	return data.Bytes()
}

// withRun returns a workspace whose folder "run" has a profile of each side. The source has changed since.
func withRun(t *testing.T) *workspace.Workspace {
	ws := workspace.New(t.TempDir(), nil)
	source := ws.Path("shop.go")
	must(t, os.WriteFile(source, []byte("func Current() {\n\tedited()\n}\n"), 0o600))
	run, err := rundir.Create(ws.Path("run"), "compare")
	must(t, err)
	must(t, run.Save(rundir.File{Name: "profiles/old-cpu.pprof", Kind: "cpu", Side: rundir.SideOld}, profileOf(t, "shop.Former", source)))
	must(t, run.Save(rundir.File{Name: "profiles/new-cpu.pprof", Kind: "cpu", Side: rundir.SideNew}, profileOf(t, "shop.Current", source)))
	must(t, run.KeepSource(rundir.SideNew, "shop.go", source, func() []byte { return []byte("func Current() {\n\tasItRan()\n}\n") }))
	must(t, run.Save(rundir.File{Name: "result.json", Kind: rundir.KindResult}, []byte("{}")))
	return ws
}

func TestReports(t *testing.T) {
	ws := withRun(t)
	for name, c := range map[string]struct {
		Options
		want string // in the output, or in the error
	}{
		"the new side comes first":      {Options{Tool: Top}, "shop.Current"},
		"--profile chooses a side":      {Options{Tool: Top, Profile: "old"}, "shop.Former"},
		"a function chooses a profile":  {Options{Tool: List, Functions: "Former"}, "shop.Former"},
		"the source is as it ran":       {Options{Tool: List, Functions: "Current"}, "asItRan()"},
		"files":                         {Options{Tool: Files}, "cpu         profiles/old-cpu.pprof"},
		"no such profile":               {Options{Tool: Top, Profile: "heap"}, `no profile of that run matches "heap"`},
		"no such function":              {Options{Tool: List, Functions: "Absent"}, "no function in the run's profiles"},
		"a bad pattern":                 {Options{Tool: Top, Profile: "("}, "--profile: "},
		"no trace":                      {Options{Tool: Trace}, "that run has no trace"},
		"no coverage":                   {Options{Tool: Coverage}, "no coverage"},
		"no binary":                     {Options{Tool: Disasm, Functions: "Current"}, "has no binary"},
		"a binary is in the workspace":  {Options{Tool: Top, Binary: "absent"}, ws.Path("absent")},
		"a folder that is not of a run": {Options{Dir: filepath.Join("run", "profiles")}, "has no run.json"},
	} {
		var out strings.Builder
		c.Out, c.Say = &out, func(string) {}
		if c.Dir == "" {
			c.Dir = "run"
		}
		if err := Run(t.Context(), ws, c.Options); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: %q lacks %q", name, &out, c.want)
		}
	}
}

func TestThePageIsServedOnlyUnderALoopbackName(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ready, done := make(chan string, 1), make(chan error, 1)
	ws := withRun(t)
	go func() {
		done <- Run(ctx, ws, Options{Dir: "run", Out: io.Discard, Say: func(string) {}, Ready: func(url string) { ready <- url }})
	}()
	var url string
	select {
	case url = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	for host, want := range map[string]int{"localhost:1": http.StatusOK, "shop.example:1": http.StatusForbidden} {
		request, err := http.NewRequest("GET", url+"/ui/flamegraph", nil)
		must(t, err)
		request.Host = host
		reply, err := new(http.Transport).RoundTrip(request)
		must(t, err)
		reply.Body.Close()
		if reply.StatusCode != want {
			t.Errorf("as %s: status %d, want %d", host, reply.StatusCode, want)
		}
	}
	stop()
	must(t, <-done)
}

func TestALineRanOnlyIfAllOfItsStatementsDid(t *testing.T) {
	at := func(file string, line int, ran bool) result.Statement {
		return result.Statement{Position: result.Position{File: file, Line: line}, Ran: ran}
	}
	statements := []result.Statement{at("a.go", 1, true), at("a.go", 3, true), at("a.go", 3, false), at("b.go", 2, true)}
	got := blocks("a.go", []string{"f()", "", "g(); h()"}, statements)
	if want := "./a.go:1.1,1.4 1 1\n./a.go:3.1,3.9 1 0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
