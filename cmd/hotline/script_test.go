package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/gotooltest"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hotline": main}) }

// TestScripts drives the real program on real modules. The scripts assert on
// allocations and on large gains only, so a noisy machine does not sway them.
// Those that start with "[!e2e] skip" are slow, and run only with -tags e2e.
func TestScripts(t *testing.T) { runScripts(t, "testdata/script", "off") }

var studies = flag.Bool("studies", false, "replay the case studies, which takes minutes and needs the module proxy")

func TestStudies(t *testing.T) {
	if !*studies {
		t.Skip("-studies replays the case studies")
	}
	proxy, err := exec.Command("go", "env", "GOPROXY").Output()
	if err != nil {
		t.Fatal(err)
	}
	runScripts(t, "testdata/studies", strings.TrimSpace(string(proxy)))
}

func TestOnKubernetes(t *testing.T) {
	testmodule.SkipSlow(t)
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		if _, err := exec.LookPath(name); err != nil && os.Getenv("HOTLINE_NEEDS_KUBERNETES") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(name + " is not installed")
		}
	}
	runScripts(t, "testdata/kubernetes", "off")
}

func runScripts(t *testing.T, dir, proxy string) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	params := testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("RELEASE", filepath.Join(examples, "../cmd/hotline/testdata/release"))
			env.Setenv("GOTOOLCHAIN", "local")
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			if env.Setenv("GOPROXY", proxy); proxy != "off" {
				return inheritDownloads(env)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "flatten": flatten, "copydir": copyDir, "crlf": crlf, "snapshot": snapshot, "await": await,
			"serve": serve, "served": served, "freeport": freePort, "publish": publish, "get": get,
			"pyroscope": pyroscope, "now": now, "kubernetes": kubernetes, "kubelet": kubelet,
		},
		Condition: func(name string) (bool, error) {
			if name == "e2e" {
				return testmodule.EndToEnd, nil
			} else if name != "cgo" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			out, err := exec.Command("go", "env", "CGO_ENABLED").Output()
			return strings.TrimSpace(string(out)) == "1", err
		},
	}
	if err := gotooltest.Setup(&params); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}

// inheritDownloads lets a script get modules as the user does.
func inheritDownloads(env *testscript.Env) error {
	names := []string{"GOMODCACHE", "GOSUMDB", "GONOSUMDB", "GOFLAGS"}
	out, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	for i, value := range strings.Split(string(out), "\n") {
		if i < len(names) {
			env.Setenv(names[i], value)
		}
	}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		env.Setenv(name, os.Getenv(name))
	}
	return err
}

// status N PROGRAM ARGS... runs a program, which must exit with status N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// flatten turns the last standard output, a JSON object, into lines such as
// findings.0.cause="hot-line", for the stdout command to match.
func flatten(ts *testscript.TestScript, _ bool, _ []string) {
	var walk func(path string, value json.RawMessage)
	out := new(bytes.Buffer)
	walk = func(path string, value json.RawMessage) {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		switch {
		case json.Unmarshal(value, &object) == nil && len(object) > 0:
			for _, key := range slices.Sorted(maps.Keys(object)) {
				walk(path+"."+key, object[key])
			}
		case json.Unmarshal(value, &list) == nil && len(list) > 0:
			for i, item := range list {
				walk(path+"."+strconv.Itoa(i), item)
			}
		default:
			fmt.Fprintf(out, "%s=%s\n", strings.TrimPrefix(path, "."), value)
		}
	}
	var whole json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &whole))
	walk("", whole)
	_, err := out.WriteTo(ts.Stdout())
	ts.Check(err)
}

// copydir FROM TO copies a directory.
func copyDir(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
}

// crlf FILE... gives files Windows line endings.
func crlf(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(strings.ReplaceAll(ts.ReadFile(name), "\n", "\r\n")), 0o666))
	}
}

// snapshot DIR FILE lists a directory's files and their hashes in FILE.
func snapshot(ts *testscript.TestScript, _ bool, args []string) {
	var list bytes.Buffer
	dir := os.DirFS(ts.MkAbs(args[0]))
	ts.Check(fs.WalkDir(dir, ".", func(path string, _ fs.DirEntry, err error) error {
		content, _ := fs.ReadFile(dir, path) // a directory has none
		fmt.Fprintf(&list, "%s %x\n", path, sha256.Sum256(content))
		return err
	}))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), list.Bytes(), 0o666))
}

// await FILE waits until a background process has made a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}
