// Package gotool is the only caller of the go command. It builds versions of
// the user's code through overlays or in copies, so their files are never touched.
package gotool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/memo"
	"github.com/hotline/hotline/internal/workspace/store"
)

// Flags are the user's choices that apply to every build.
type Flags struct {
	Tags    string
	LDFlags string
	Args    []string // for each binary of the user's tests, after hotline's own
	// Modules are the directories of more modules, which are built as one workspace with the main one.
	Modules []string
}

// Env is the part of "go env" that hotline needs.
type Env struct {
	GOVERSION, GOROOT, GOMOD, GOWORK, GOMODCACHE, GOFLAGS string
	GOOS, GOARCH, GOHOSTOS, GOEXE, GOTOOLCHAIN, GOTOOLDIR string
	CGOEnabled                                            string `json:"CGO_ENABLED"`
}

// A Tool runs the go command in one directory. It is safe for concurrent use.
type Tool struct {
	Env   Env
	Store *store.Store // may be nil

	path    string
	dir     string
	scratch string
	// childTemp is the TMPDIR of the user's tests.
	childTemp string
	flags     Flags

	environment  string // all of "go env"
	outside      string // see stampOutside
	headerStamps edit.Tree
	joined       []string // the modules of hotline's own workspace, if it needs one

	sites     memo.Map[siteKey, site]
	tools     memo.Map[string, string] // the paths of the toolchain's programs
	workFiles memo.Map[string, string]
	copies    memo.Map[string, string]
	binaries  memo.Map[binaryKey, binary]
	links     memo.Map[binaryKey, linkCommand]
	loaded    memo.Map[string, Loaded]
}

// Open finds the go command and asks it about dir, an absolute path. Close removes all that the
// tool has built.
func Open(ctx context.Context, dir string, flags Flags) (*Tool, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return nil, errors.New("the go command is not on PATH\ninstall Go from https://go.dev/dl/, or add its bin directory to PATH")
	}
	// The go command drops an overlay whose keys reach the files by another
	// path than its working directory does, so only the real path is used.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	t := &Tool{path: path, dir: dir, flags: flags}
	if err := t.makeScratch(); err != nil {
		return nil, fmt.Errorf("cannot make a temporary directory: %w", err)
	}
	if err := t.Refresh(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// gccFlags holds the name of a temporary directory, which is another each time.
var gccFlags = regexp.MustCompile(`(?m)^\s*"GOGCCFLAGS".*$`)

// Refresh reads the go command's environment, which may have changed since the last command.
func (t *Tool) Refresh(ctx context.Context) error {
	t.joined = nil
	out, err := t.run(ctx, "env", "-json")
	if err != nil {
		return err
	}
	t.environment = gccFlags.ReplaceAllString(string(out), "")
	if err := json.Unmarshal(out, &t.Env); err != nil {
		return fmt.Errorf("reading go env: %w", err)
	}
	if t.joined = t.findJoined(); t.IsJoined() {
		t.environment += strings.Join(t.joined, "\n")
	}
	if t.Env.GOOS != t.Env.GOHOSTOS {
		return fmt.Errorf("GOOS is %s, and such programs cannot run on this machine\nunset GOOS", t.Env.GOOS)
	}
	return nil
}

// HasCopies reports whether some version was built in a copy. A copy holds files that no snapshot
// knows, from around the module, and whatever the programs that ran in it have written.
func (t *Tool) HasCopies() bool { return t.copies.Len() > 0 }

// Dir returns the directory that the go command runs in.
func (t *Tool) Dir() string { return t.dir }

// A Loaded is a result that a layer above has worked out from a snapshot, such as its types.
type Loaded interface{ FromSnapshot() }

// Share returns what load gives for a snapshot and a name, and keeps the last few such results.
func (t *Tool) Share(snapshot edit.Snapshot, name string, load func() (Loaded, error)) (Loaded, error) {
	const mostKept = 64
	defer t.loaded.Trim(mostKept, time.Now(), func(Loaded) int64 { return 1 })
	return t.loaded.Get(snapshot.DiskID()+snapshot.ID()+name, load)
}

// HasBuilt reports whether a file is a binary of this tool's that is still there.
func (t *Tool) HasBuilt(path string) bool {
	return exists(path) && t.IsScratch(path)
}

// RunTool runs one of the toolchain's tools, such as objdump, and returns its standard output.
func (t *Tool) RunTool(ctx context.Context, args ...string) ([]byte, error) {
	return t.run(ctx, append([]string{"tool"}, args...)...)
}

// ServeTrace runs the trace viewer at an address until ctx ends, and tells ready its URL.
func (t *Tool) ServeTrace(ctx context.Context, path, address string, ready func(url string)) error {
	outcome, err := proc.Run(ctx, proc.Command{
		// A browser that it started would be ended with it, so it is given one that does nothing.
		Path: t.path, Args: []string{"tool", "trace", "-http=" + address, path}, Dir: t.dir, Env: append(t.goEnv(), "BROWSER=true"),
		Watch: func(line string) bool {
			if _, url, ok := strings.Cut(line, "is listening on "); ok {
				ready(strings.TrimSpace(url))
			}
			return false
		},
	})
	if err != nil {
		return err
	}
	return t.complaint(outcome)
}

// An Error is a complaint of the go command, such as a compile error.
type Error struct{ Output string }

func (e *Error) Error() string { return e.Output }

// FirstLine returns the first line of an error that is not a package's heading.
func FirstLine(err error) string {
	for line := range strings.Lines(err.Error()) {
		if !strings.HasPrefix(line, "#") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// run runs a go command that no version of the code bears on, and returns its standard output.
func (t *Tool) run(ctx context.Context, args ...string) ([]byte, error) {
	workspace, err := t.workspaceAt(site{})
	if err != nil {
		return nil, err
	}
	return t.output(ctx, proc.Command{Path: t.path, Args: args, Dir: t.dir, Env: append(t.goEnv(), workspace...)})
}

func (t *Tool) output(ctx context.Context, cmd proc.Command) ([]byte, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return nil, err
	}
	if !outcome.OK() {
		return nil, t.complaint(outcome)
	}
	return stdout.Bytes(), nil
}

func (t *Tool) complaint(outcome proc.Outcome) error {
	if text := strings.TrimSpace(outcome.Output); text != "" {
		return &Error{t.unmask(text)}
	}
	return &Error{"go: " + outcome.Status}
}

// command returns a go subcommand that sees the version of the code in b.
func (t *Tool) command(subcommand string, b Build, rest ...string) (proc.Command, error) {
	site, err := t.siteOf(b)
	if err != nil {
		return proc.Command{}, err
	}
	// Profiles must name files by their paths, whatever GOFLAGS says.
	args := []string{subcommand, "-trimpath=false"}
	if t.goFlag("mod") == "mod" || t.outgrowsVendor(b.Snapshot.Edits()) {
		args = append(args, "-mod=readonly") // or go might edit go.mod
	}
	if t.flags.Tags != "" {
		args = append(args, "-tags="+t.flags.Tags)
	}
	if site.overlay != "" {
		args = append(args, "-overlay="+site.overlay)
	}
	env, err := t.workspaceAt(site)
	if err != nil {
		return proc.Command{}, err
	}
	env = slices.Concat(t.goEnv(), t.envAt(site), env)
	if os.Getenv("GOGC") == "" { // a quarter of the go command's own time goes to collections
		env = append(env, "GOGC=200")
	}
	return proc.Command{Path: t.path, Args: append(args, rest...), Dir: site.path(t.dir), Env: env}, nil
}

// goFlag returns the value that GOFLAGS gives a flag.
func (t *Tool) goFlag(name string) string {
	value := ""
	for _, field := range quotedFields.FindAllString(t.Env.GOFLAGS, -1) {
		if v, ok := strings.CutPrefix(strings.TrimLeft(strings.Trim(field, `"'`), "-"), name+"="); ok {
			value = v
		}
	}
	return value
}

var quotedFields = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
