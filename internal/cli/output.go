package cli

import (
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
	if !f.json {
		options := textOptions()
		options.Top, options.Rerun = int(f.top), rerun(cmd, args)
		return text(options)
	}
	content, err := result.JSON(r)
	if err == nil {
		_, err = os.Stdout.Write(content)
	}
	return err
}

func textOptions() report.Options {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	return report.Options{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func newMeter() *progress.Meter {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		width = 0
	}
	return progress.New(os.Stderr, width)
}
