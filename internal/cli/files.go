package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/cli/guard"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
)

// outputKinds are the flags that write a file, in whichever command has them.
var outputKinds = map[string]guard.Kind{
	"html": guard.Page, "markdown": guard.Comment, "sarif": guard.SARIF,
	"output": guard.Results, "percentiles": guard.Percentiles, "gnuplot": guard.Timings, "record": guard.Recording,
}

// neverFiles are the flags whose text names no file. That of any other may name an input.
var neverFiles = []string{"agent", "func", "name", "method", "format", "base", "tags", "ignore", "settings", "header", "cookie", "auth", "content-type", "proxy-auth"}

// guardFiles runs before every command. It refuses one that would destroy a file that matters.
func guardFiles(cmd *cobra.Command, _ []string) error {
	// Mirror opens its file only after it has replaced the earlier run.
	replay, _ := cmd.Flags().GetString("replay")
	if info, err := os.Stat(replay); err == nil && info.Mode().IsRegular() {
		if file, err := files.Open(replay, files.FormatAny); err == nil { // or else mirror says what is wrong
			defer file.Close()
			if !file.IsRecording() {
				targets, _, _ := file.ReadAll() // which Open has done
				return guardRequests(cmd, targets)
			}
		}
	}
	return guardRequests(cmd, traffic.List{})
}

// guardRequests is guardFiles for a command that has read its requests, whose bodies are inputs too.
func guardRequests(cmd *cobra.Command, requests traffic.List) error {
	run, err := filesOf(cmd)
	if err != nil {
		return err
	}
	run.Inputs = append(run.Inputs, requests.BodyFiles()...)
	rundir.Hold("/dev/stdin")
	for _, input := range run.Inputs {
		rundir.Hold(workspaceOf(cmd).Path(input))
	}
	for _, o := range run.Outputs {
		rundir.Hold(filepath.Dir(workspaceOf(cmd).Path(o.Path)))
	}
	return run.Check(cmd.Context())
}

// filesOf returns what a command line reads and writes.
func filesOf(cmd *cobra.Command) (run guard.Run, err error) {
	run = guard.Run{Command: cmd.Name(), Stdin: os.Stdin, Stdout: os.Stdout}
	targets, forProgram := splitArgs(cmd, cmd.Flags().Args())
	named := slices.Clone(targets)
	if cmd.Name() == "load" && len(targets) == 0 && !cmd.Flags().Changed("targets") {
		named = append(named, "-")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		kind, isOutput := outputKinds[flag.Name]
		switch value := flag.Value.String(); {
		case value == "":
		case flag.Name == "out" && cmd.Name() != "view": // which only reads it
			run.Folder = value
		case flag.Name == "output" && cmd.Name() == "record": // a directory, in which it replaces nothing unasked
		case isOutput:
			o := guard.Output{Flag: "--" + flag.Name, Path: value, Kind: kind}
			if flag.Shorthand != "" {
				o.Flag = "-" + flag.Shorthand
			}
			if o.Flag == "-o" {
				o.Kind = guard.Patch
			}
			if namesStdout(o) {
				return
			} else if run.Outputs = append(run.Outputs, o); value[0] == '-' && value != "-" {
				err = fmt.Errorf("%s needs the name of a file, and %s looks like a flag", o.Flag, value)
			}
		case flag.Name == "with" || flag.Name == "ldflags":
			forProgram = append(slices.Clip(forProgram), value)
		case strings.HasPrefix(flag.Value.Type(), "string") && !slices.Contains(neverFiles, flag.Name):
			named = append(named, valuesOf(flag)...)
			// The bodies that these targets name cannot be known beforehand.
			run.HasUnseenInputs = run.HasUnseenInputs || flag.Name == "replay" && value == "-" || flag.Name == "targets" && cmd.Flags().Changed("lazy")
		}
	})
	for _, name := range named {
		run.Inputs, run.HasUnseenInputs = append(run.Inputs, expand(name)...), run.HasUnseenInputs || isPipe(name)
	}
	if corpus := cmd.Flags().Lookup("corpus"); corpus != nil {
		run.InputDirs = slices.DeleteFunc(valuesOf(corpus), func(path string) bool { return !isDir(path) })
	}
	for _, arg := range forProgram {
		for _, name := range namesIn(arg) {
			for _, path := range expand(name) {
				if run.Inputs = append(run.Inputs, path); isDir(path) {
					run.InputDirs = append(run.InputDirs, path)
				}
			}
		}
	}
	return run, err
}

func namesStdout(o guard.Output) bool {
	if o.Kind == guard.Results && o.Path == "stdout" { // as vegeta calls it
		return true
	}
	return o.Path == "-" && o.Kind != guard.Patch && o.Kind != guard.Recording
}

// valuesOf returns each value that a flag was given.
func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// namesIn returns what may name a file in an argument of someone else's program: -in=a,b or @a or -fa.
func namesIn(arg string) []string {
	_, value, _ := strings.Cut(arg, "=")
	names := append(strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n=,:;@?<>|&'\"", r) }), arg, value)
	if len(arg) > 2 && arg[0] == '-' {
		names = append(names, arg[2:])
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// expand returns a name, and the files that it matches if it is a pattern.
func expand(name string) []string {
	matches, _ := filepath.Glob(name)
	return append(slices.DeleteFunc(matches, func(match string) bool { return match == name }), name)
}

func isPipe(name string) bool {
	info, err := os.Stat(name)
	if name == "-" || name == "stdin" {
		info, err = os.Stdin.Stat()
	}
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
