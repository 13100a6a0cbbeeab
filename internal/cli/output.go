package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/flame"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/web"
)

// outputFlags choose the form of a result.
type outputFlags struct {
	json bool
	top  uint
	// These are files. For the last two, "-" takes the place of the text.
	html, markdown, sarif string
	book                  *flame.Book
}

func (f *outputFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
	cmd.Flags().StringVar(&f.html, "html", "", "also write it as one page, in `file`")
	cobra.CheckErr(cmd.MarkFlagFilename("html", "html"))
	cmd.PreRunE = f.check
}

func (f *outputFlags) addMarkdown(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.markdown, "markdown", "", "print it as a comment for a pull request; --markdown=`FILE` saves that")
	cmd.Flags().Lookup("markdown").NoOptDefVal = "-"
}

func (f *outputFlags) addSARIF(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.sarif, "sarif", "", "print the findings as SARIF; --sarif=`FILE` saves that")
	cmd.Flags().Lookup("sarif").NoOptDefVal = "-"
}

func (f *outputFlags) addTop(cmd *cobra.Command, initial uint) {
	cmd.Flags().UintVar(&f.top, "top", initial, "show this many findings; 0 for all")
}

// check finds out before the long run what would spoil it afterwards.
func (f *outputFlags) check(cmd *cobra.Command, args []string) error {
	var printed []string
	if f.json {
		printed = append(printed, "--json")
	}
	// Any argument, or any other flag's value, may name a file that the run reads or writes.
	taken := slices.Clone(args)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			taken = append(taken, list.GetSlice()...)
		} else if !slices.Contains([]string{"html", "markdown", "sarif"}, flag.Name) {
			taken = append(taken, flag.Value.String())
		}
	})
	for _, flag := range [][2]string{{"--html", f.html}, {"--markdown", f.markdown}, {"--sarif", f.sarif}} {
		name, path := flag[0], flag[1]
		switch {
		case path == "":
			continue
		case path == "-":
			printed = append(printed, name)
			continue
		case strings.HasPrefix(path, "-"):
			return fmt.Errorf("%s needs the name of a file, and %s looks like a flag", name, path)
		case slices.ContainsFunc(taken, func(other string) bool { return isSameFile(path, other) }):
			return fmt.Errorf("%s %s would replace a file that this run uses\nname another", name, path)
		}
		if err := checkOutputFile(name, path); err != nil {
			return err
		}
		taken = append(taken, path)
	}
	if len(printed) > 1 {
		return fmt.Errorf("%s would both go to standard output\ngive one a file, as in %s=FILE", strings.Join(printed[:2], " and "), printed[1])
	}
	if f.html != "" {
		f.book = flame.NewBook()
	}
	return nil
}

// isSameFile also holds for two names of a file that is not there yet, and never for a device.
func isSameFile(path, other string) bool {
	a, err := os.Stat(path)
	if b, otherErr := os.Stat(other); err == nil {
		return otherErr == nil && a.Mode().IsRegular() && os.SameFile(a, b)
	}
	path, _ = filepath.Abs(path)
	other, _ = filepath.Abs(other)
	return path == other
}

func checkOutputFile(flag, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s %s is a directory\nname a file", flag, path)
	} else if err == nil && gotool.IsSource(path) {
		return fmt.Errorf("%s %s would replace source code\nname another file", flag, path)
	} else if err == nil {
		return nil
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("%s %s: there is no directory %s\ncreate it, or name another file", flag, path, filepath.Dir(path))
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".hotline-")
	if err != nil {
		return fmt.Errorf("%s %s cannot be written: %w", flag, path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// print writes a result in each form that was asked for, and as text unless one of those takes standard output.
func (f *outputFlags) print(cmd *cobra.Command, args []string, r result.Report, text func(report.Options) error) error {
	return f.printTo(os.Stdout, cmd, args, r, text)
}

func (f *outputFlags) printTo(out *os.File, cmd *cobra.Command, args []string, r result.Report, text func(report.Options) error) (err error) {
	isPrinted := false
	write := func(path string, render func(result.Report) ([]byte, error)) {
		if path == "" {
			return
		}
		content, failure := render(r)
		if failure == nil && path == "-" {
			_, failure = out.Write(content)
		} else if failure == nil {
			failure = edit.WriteFile(path, content)
		}
		err, isPrinted = errors.Join(err, failure), isPrinted || path == "-"
	}
	if f.json {
		write("-", result.JSON)
	}
	write(f.markdown, func(r result.Report) ([]byte, error) { return []byte(report.Markdown(r)), nil })
	write(f.sarif, report.SARIF)
	write(f.html, func(r result.Report) ([]byte, error) { return web.Page(r, commandLine(cmd, args), f.book) })
	if isPrinted {
		return err
	}
	options := textOptions(out)
	options.Top, options.Rerun, options.TriedUpgrades = int(f.top), rerun(cmd, args), cmd.Flags().Changed("deps")
	options.Patch, _ = cmd.Flags().GetString("patch") // which only verify has
	return errors.Join(err, text(options))
}

func textOptions(out *os.File) report.Options {
	terminal := isTerminal(out)
	return report.Options{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func newMeter() *progress.Meter {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		width = 0
	}
	return progress.New(os.Stderr, width)
}

// An outputFile keeps what it held until there is something to put in its place.
type outputFile struct {
	file      *os.File
	isStarted bool
}

// openOutput returns nil for an empty path. It refuses to write over an input.
func openOutput(flag, path string, inputs []string) (*outputFile, error) {
	if path == "" {
		return nil, nil
	}
	if slices.ContainsFunc(inputs, func(input string) bool { return isSameFile(path, input) }) {
		return nil, fmt.Errorf("%s %s would replace a file that this run uses\nname another", flag, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &outputFile{file: file}, nil
}

func (f *outputFile) Write(p []byte) (int, error) {
	if !f.isStarted {
		f.isStarted = true
		_ = f.file.Truncate(0) // a pipe or a device has no length
	}
	return f.file.Write(p)
}

func (f *outputFile) Close() error {
	if f == nil {
		return nil
	}
	return f.file.Close()
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
