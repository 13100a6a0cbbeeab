package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/tools/txtar"

	"github.com/hotline/hotline/internal/report/brief"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// fields is the module of testdata/agents/fields.txtar, in a git repository.
type fields struct{ dir, original, wrong, right string }

func newFields(t *testing.T) fields {
	archive, err := txtar.ParseFile("testdata/agents/fields.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := make(map[string]string)
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	m := fields{t.TempDir(), files["m.go"], files["wrong.txt"], files["right.txt"]}
	delete(files, "wrong.txt")
	delete(files, "right.txt")
	testmodule.Write(t, m.dir, files)
	m.git(t, "init", "-q")
	m.git(t, "add", ".")
	m.git(t, "commit", "-qm", "first")
	return m
}

func (m fields) git(t *testing.T, args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", m.dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func (m fields) patchTo(text string) string {
	return udiff.Unified("a/m.go", "b/m.go", m.original, text)
}

// toolArguments has those of every tool.
type toolArguments struct {
	Dir      string   `json:"dir,omitempty"`
	Packages []string `json:"packages,omitempty"`
	Bench    string   `json:"bench,omitempty"`
	Patch    string   `json:"patch,omitempty"`
	Job      string   `json:"job,omitempty"`
	Cause    string   `json:"cause,omitempty"`
}

type answer struct {
	Status, Job, Error string
	brief.Brief
	text string
}

type client struct {
	*testing.T
	session *mcp.ClientSession
	server  *exec.Cmd
	temp    string
}

func connect(t *testing.T) client {
	c := client{T: t, server: exec.Command("hotline", "mcp", "--answer-within", "300ms"), temp: t.TempDir()}
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	c.server.Env = append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir(), "GOCACHE="+strings.TrimSpace(string(cache)), "TMPDIR="+c.temp)
	if c.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: c.server}, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.session.Close() })
	return c
}

func (c client) call(tool string, arguments toolArguments) (a answer) {
	c.Helper()
	got, err := c.session.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.Fatal(err)
	}
	structure, err := json.Marshal(got.StructuredContent)
	if err == nil {
		err = json.Unmarshal(structure, &a)
	}
	if a.text = got.Content[0].(*mcp.TextContent).Text; err != nil || len(structure)+len(a.text) > brief.Limit+100 {
		c.Fatalf("%s gives %d bytes and %d: %v", tool, len(structure), len(a.text), err)
	}
	return a
}

func (c client) await(a answer) answer {
	c.Helper()
	for a.Status == "running" {
		a = c.call("wait", toolArguments{Job: a.Job})
	}
	return a
}

func TestAWrongArgumentSaysHowToCorrectIt(t *testing.T) {
	c, dir := connect(t), t.TempDir()
	for _, wrong := range []struct {
		tool string
		toolArguments
		want string
	}{
		{"diagnose", toolArguments{Dir: "parser"}, "not an absolute path"},
		{"diagnose", toolArguments{}, "dir"},
		{"diagnose", toolArguments{Dir: dir, Bench: "("}, "bench: "},
		{"diagnose", toolArguments{Dir: dir, Packages: []string{"-toolexec=x"}}, "is no package"},
		{"diagnose", toolArguments{Dir: dir}, "go.mod"},
		{"verify", toolArguments{Dir: dir, Patch: "idea.diff"}, "the text of the diff"},
		{"wait", toolArguments{Job: "7"}, `the latest is "diagnose-1"`},
		{"explain", toolArguments{Cause: "slow"}, "slice-growth"},
	} {
		if a := c.await(c.call(wrong.tool, wrong.toolArguments)); a.Status == "done" || !strings.Contains(a.text, wrong.want) {
			t.Errorf("%+v: %s", wrong, a.text)
		}
	}
	if a := c.call("explain", toolArguments{Cause: "Slice-Growth"}); !strings.Contains(a.text, "make([]string, 0, len(users))") {
		t.Error(a.text)
	}
}

func TestAnAgentsLoopThroughTheServer(t *testing.T) {
	testmodule.SkipSlow(t)
	c, m := connect(t), newFields(t)
	here := toolArguments{Dir: m.dir}
	diagnosing, refusing := c.call("diagnose", here), c.call("verify", toolArguments{Dir: m.dir, Patch: m.patchTo(m.wrong)})
	if !strings.Contains(refusing.text, "waiting for an earlier job") {
		t.Errorf("the second job does not wait: %s", refusing.text)
	}
	if a := c.await(diagnosing); len(a.Functions) == 0 || !strings.Contains(a.Functions[0].Source, "strings.Split(text, Comma)") || a.Functions[0].Calls.PerOp != 1 || a.Findings[0].Line != 8 {
		t.Errorf("diagnose: %s", a.text)
	}
	if a := c.await(refusing); a.Verdict != "differs" || !strings.Contains(a.Counterexample.Test, "func Test") || !strings.Contains(a.text, "func Test") {
		t.Errorf("the wrong patch: %s", a.text)
	}
	if status := m.git(t, "status", "--short", "--ignored"); status != "" {
		t.Errorf("the tree has changed:\n%s", status)
	}

	// The server is warm, but sees an edit, and gives no answer from before it.
	testmodule.Write(t, m.dir, map[string]string{"m.go": m.right})
	if a := c.call("wait", toolArguments{Job: diagnosing.Job}); a.Status != "failed" || !strings.Contains(a.Error, "m.go changed") {
		t.Errorf("a stale job: %s", a.text)
	}
	if a := c.await(c.call("verify", here)); a.Verdict != "verified" || !slices.ContainsFunc(a.Rows, func(r brief.Row) bool { return r.Unit == "allocs/op" && r.New == 0 }) {
		t.Errorf("the right edit: %s", a.text)
	}

	profiled := c.await(c.call("diagnose", here))
	testmodule.Write(t, m.dir, map[string]string{"testdata/input.txt": "other"})
	if a := c.call("wait", toolArguments{Job: profiled.Job}); !strings.Contains(a.Error, "testdata/input.txt changed") {
		t.Errorf("a job whose data has changed: %s", a.text)
	}

	if a := c.await(c.call("cancel", toolArguments{Job: c.call("compare", here).Job})); !strings.Contains(a.Error, "cancelled") {
		t.Errorf("cancel: %s", a.text)
	}
	c.call("diagnose", here)
	if err := c.session.Close(); err != nil || !c.server.ProcessState.Success() {
		t.Errorf("with its input closed, the server ends with %v: %v", c.server.ProcessState, err)
	}
	if left, _ := filepath.Glob(filepath.Join(c.temp, "hotline*")); len(left) > 0 {
		t.Errorf("it leaves %v", left)
	}
}
