package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

// outputFlags choose the form of a result.
type outputFlags struct {
	json bool
	top  uint
}

func (f *outputFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
}

func (f *outputFlags) addTop(cmd *cobra.Command, initial uint) {
	cmd.Flags().UintVar(&f.top, "top", initial, "show this many findings; 0 for all")
}

// print writes a result as JSON, or else as text.
func (f *outputFlags) print(cmd *cobra.Command, args []string, r result.Report, text func(report.Options) error) error {
	return f.printTo(os.Stdout, cmd, args, r, text)
}

func (f *outputFlags) printTo(out *os.File, cmd *cobra.Command, args []string, r result.Report, text func(report.Options) error) error {
	if !f.json {
		options := textOptions(out)
		options.TriedUpgrades = cmd.Flags().Changed("deps")
		options.Top, options.Rerun = int(f.top), rerun(cmd, args)
		return text(options)
	}
	content, err := result.JSON(r)
	if err == nil {
		_, err = out.Write(content)
	}
	return err
}

func textOptions(out *os.File) report.Options {
	terminal := term.IsTerminal(int(out.Fd()))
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
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		for _, input := range inputs {
			if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
				return nil, fmt.Errorf("%s %s would replace a file that this run uses\nname another", flag, path)
			}
		}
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
