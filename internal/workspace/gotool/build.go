package gotool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Build names a test binary or, with Main, a program.
type Build struct {
	Package  string
	Snapshot edit.Snapshot
	Race     bool
	Main     bool
	Settings Settings
	// InCopy puts even the Go files on disk, for tests that read those.
	InCopy bool
	// Layout, if positive, shuffles the order of the functions. Snapshots with the same functions get the same order.
	Layout int
	// Debug keeps the debug information, which takes half of the link's time.
	Debug bool
}

// Settings change how code is built or run, and not what it does.
type Settings struct {
	GOGC, GOMEMLIMIT string
	PGO              string // a CPU profile
}

// Env returns the variables to run a binary with.
func (s Settings) Env() (env []string) {
	if s.GOGC != "" {
		env = append(env, "GOGC="+s.GOGC)
	}
	if s.GOMEMLIMIT != "" {
		env = append(env, "GOMEMLIMIT="+s.GOMEMLIMIT)
	}
	return env
}

type binaryKey struct {
	pkg, snapshot, pgo        string
	race, main, inCopy, debug bool
	layout                    int
}

// ErrNoTests is the complaint about a package that has no test files.
var ErrNoTests = &Error{"the package has no tests"}

// Binary builds a package's tests or its program, once, and returns the binary's path.
// If the code does not compile, the error is an *Error.
func (t *Tool) Binary(ctx context.Context, b Build) (string, error) {
	key := binaryKey{pkg: b.Package, snapshot: b.Snapshot.ID(), pgo: t.pgoID(b), race: b.Race, main: b.Main, inCopy: b.InCopy, debug: b.Debug, layout: b.Layout}
	built, err := t.binaries.Get(key, func() (binary, error) {
		t.trimBinaries()
		path, err := t.link(ctx, b, key)
		if err != nil {
			return binary{}, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return binary{}, ErrNoTests
		}
		return binary{path, info.Size()}, nil
	})
	return built.path, err
}

type binary struct {
	path string
	size int64
}

// trimBinaries keeps a long run from filling the disk. One that was asked for lately may be about to start.
func (t *Tool) trimBinaries() {
	const mostBytes, lately = 1 << 30, 5 * time.Minute
	for _, old := range t.binaries.Trim(mostBytes, time.Now().Add(-lately), func(b binary) int64 { return b.size }) {
		os.RemoveAll(filepath.Dir(old.path))
	}
}

// link returns where it has put the binary. A package without tests gives none.
func (t *Tool) link(ctx context.Context, b Build, key binaryKey) (string, error) {
	dir, err := t.tempDir("bin")
	if err != nil {
		return "", err
	}
	// Some tests look for ".test" in the program's name.
	path := filepath.Join(dir, filepath.Base(b.Package)+".test"+t.Env.GOEXE)
	if b.Main {
		path = filepath.Join(dir, filepath.Base(b.Package)+t.Env.GOEXE)
	}
	stored := t.buildKey(b).With("binary", key.pkg, key.pgo, fmt.Sprint(key.race, key.main, key.debug, key.layout))
	if t.restore(stored, path) {
		return path, nil
	}
	// Whatever goes wrong with the short way, the go command does or explains.
	if b.Layout == 0 || t.relink(ctx, b, key, path) != nil {
		cmd, err := t.binaryCommand(b, key, path)
		if err != nil {
			return "", err
		}
		if _, err = t.output(ctx, cmd); err != nil {
			return "", err
		}
	}
	// A file that changed while the compiler ran may have got into the binary.
	if content, err := os.ReadFile(path); err == nil && len(b.Snapshot.Drift()) == 0 {
		t.Store.Write(stored, content)
	}
	return path, nil
}

func (t *Tool) binaryCommand(b Build, key binaryKey, binary string, flags ...string) (proc.Command, error) {
	// Vet is a check of its own: old code often fails it and still works.
	subcommand, args := "test", []string{"-c", "-vet=off"}
	if b.Main {
		subcommand, args = "build", []string{"-buildvcs=false"}
	}
	args = append(args, "-o", binary, "-ldflags="+t.linkerFlags(key))
	if b.Settings.PGO != "" {
		args = append(args, "-pgo="+b.Settings.PGO)
	}
	if b.Race {
		args = append(args, "-race")
	}
	return t.command(subcommand, b, slices.Concat(args, flags, []string{b.Package})...)
}

// TestCommand builds a package's tests, and returns the process that runs them,
// without arguments.
func (t *Tool) TestCommand(ctx context.Context, b Build, pkg *Package) (proc.Command, error) {
	b.Package = pkg.ImportPath
	binary, err := t.Binary(ctx, b)
	if err != nil {
		return proc.Command{}, err
	}
	site, err := t.siteOf(b)
	if err != nil {
		return proc.Command{}, err
	}
	env := slices.Concat(t.ChildEnv(), t.envAt(site), b.Settings.Env())
	if site.overlay != "" { // for tests that run the go command themselves
		env = append(env, "GOFLAGS="+t.Env.GOFLAGS+" '-overlay="+site.overlay+"'")
	}
	return proc.Command{Path: binary, LastArgs: t.flags.Args, Dir: site.path(pkg.Dir), Env: env}, nil
}

// Tags returns the build tags that the user has given.
func (t *Tool) Tags() string { return t.flags.Tags }

func layoutFlag(key binaryKey) string {
	return fmt.Sprint("-randlayout=", key.layout)
}

func (t *Tool) linkerFlags(key binaryKey) string {
	flags := cmp.Or(t.flags.LDFlags, t.goFlag("ldflags"))
	if pattern, rest, ok := strings.Cut(flags, "="); ok && !strings.HasPrefix(pattern, "-") {
		flags = rest // "all=-s": a binary is linked only once anyway
	}
	if key.debug {
		flags += " -s=false -w=false"
	} else {
		flags += " -w"
	}
	if key.main {
		flags += " -checklinkname=0" // for the agent's hooks
	}
	if key.layout > 0 {
		flags += " " + layoutFlag(key)
	}
	return strings.TrimSpace(flags)
}

// A linkCommand is the linker's part of building a test binary. Running it again
// takes half the time that the go command takes for another layout, which
// doubles the layouts that a comparison can afford.
type linkCommand struct {
	path, dir string
	args      []string
}

var errNoLinkCommand = errors.New("the go command showed no link command")

// relink links a build with another layout.
func (t *Tool) relink(ctx context.Context, b Build, key binaryKey, binary string) error {
	anyLayout := key
	anyLayout.layout = 0
	isLinked := false
	link, err := t.links.Get(anyLayout, func() (linkCommand, error) {
		isLinked = true
		return t.recordLink(ctx, b, key, binary)
	})
	if err != nil || isLinked {
		return err
	}
	if link.path == "" {
		return errNoLinkCommand
	}
	args := slices.Clone(link.args)
	for i, arg := range args {
		if strings.HasPrefix(arg, "-randlayout=") {
			args[i] = layoutFlag(key)
		} else if i > 0 && args[i-1] == "-o" {
			args[i] = binary
		}
	}
	if key.layout > 1 { // only the first is ever profiled
		args = slices.Insert(args, 0, "-s")
	}
	_, err = t.output(ctx, proc.Command{Path: link.path, Args: args, Dir: link.dir, Env: append(t.goEnv(), "GOROOT="+t.Env.GOROOT)})
	return err
}

// printedWord is a word of a command as "go build -x" prints it.
var printedWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?:'[^']*'|\S)+`)

// recordLink builds with the go command, keeping its work directory.
func (t *Tool) recordLink(ctx context.Context, b Build, key binaryKey, binary string) (linkCommand, error) {
	cmd, err := t.binaryCommand(b, key, binary, "-x", "-work")
	if err != nil {
		return linkCommand{}, err
	}
	var work string
	var words []string
	cmd.Env = append(cmd.Env, "GOTMPDIR="+t.scratch)
	cmd.Watch = func(line string) bool {
		if dir, ok := strings.CutPrefix(line, "WORK="); ok {
			work = dir
		} else if strings.Contains(line, " -importcfg ") && strings.Contains(line, " -randlayout=") {
			words = printedWord.FindAllString(line, -1)
		}
		return false
	}
	if _, err := t.output(ctx, cmd); err != nil {
		return linkCommand{}, err
	}
	for i, word := range words {
		if unquoted, err := strconv.Unquote(word); err == nil {
			word = unquoted
		}
		words[i] = strings.ReplaceAll(word, "$WORK", work)
	}
	// Settings of the environment come first.
	start := slices.IndexFunc(words, func(word string) bool { return filepath.IsAbs(word) && filepath.Base(word) == "link"+t.Env.GOEXE })
	if start < 0 || start+1 == len(words) || words[start+1] != "-o" {
		return linkCommand{}, nil // asking again would not help
	}
	return linkCommand{words[start], cmd.Dir, words[start+1:]}, nil
}
