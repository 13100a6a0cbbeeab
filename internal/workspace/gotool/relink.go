package gotool

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/proc"
)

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
	link, err := t.links.Get(anyLayout, func() (linkCommand, error) {
		return t.recordLink(ctx, b, key, binary)
	})
	if err != nil {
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
	_, err = t.output(ctx, proc.Command{Path: link.path, Args: args, Dir: link.dir, Env: append(t.ChildEnv(), "GOROOT="+t.Env.GOROOT)})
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
	cmd.Env = append(cmd.Env, "GOTMPDIR="+t.childTemp())
	cmd.Watch = func(line string) bool {
		if dir, ok := strings.CutPrefix(line, "WORK="); ok {
			work = dir
		} else if strings.Contains(line, " -importcfg ") && strings.Contains(line, layoutFlag(key)) {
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
