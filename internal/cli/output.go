package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/brief"
	"github.com/hotline/hotline/internal/report/markdown"
	"github.com/hotline/hotline/internal/report/sarif"
	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/report/web"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
)

// outputFlags choose the form of a result.
type outputFlags struct {
	json, brief bool
	top         uint
	// These are files. For the last two, "-" takes the place of the text.
	html, markdown, sarif string
	book                  *flame.Book

	meter *progress.Meter // of the command that is running
	to    *os.File        // takes the place of standard output
	ab    *text.ABOptions // set if the text of a load is to be ApacheBench's
}

func (f *outputFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
	cmd.Flags().StringVar(&f.html, "html", "", "also write the result to `file` as an HTML page")
	cobra.CheckErr(cmd.MarkFlagFilename("html", "html"))
	cmd.PreRunE = f.check
}

func (f *outputFlags) addBrief(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.brief, "brief", false, "print a short result for a coding agent, with no progress")
}

func (f *outputFlags) addMarkdown(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.markdown, "markdown", "", "print the result as a comment for a pull request; --markdown=`FILE` saves it instead")
	cmd.Flags().Lookup("markdown").NoOptDefVal = "-"
}

func (f *outputFlags) addSARIF(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.sarif, "sarif", "", "print the findings as SARIF; --sarif=`FILE` saves them instead")
	cmd.Flags().Lookup("sarif").NoOptDefVal = "-"
}

func (f *outputFlags) addTop(cmd *cobra.Command, initial uint) {
	cmd.Flags().UintVar(&f.top, "top", initial, "show this many findings; 0 for all")
}

// printed returns the flags whose output goes to standard output.
func (f *outputFlags) printed() (printed []string) {
	if f.json {
		printed = append(printed, "--json")
	}
	if f.brief {
		printed = append(printed, "--brief")
	}
	for _, flag := range [][2]string{{"--html", f.html}, {"--markdown", f.markdown}, {"--sarif", f.sarif}} {
		if flag[1] == "-" {
			printed = append(printed, flag[0])
		}
	}
	return printed
}

// check rejects flags that conflict, before the run rather than after it.
func (f *outputFlags) check(*cobra.Command, []string) error {
	if f.json && f.brief {
		return errors.New("--json and --brief would both go to standard output\nleave out --json: a brief names the file that has the JSON")
	}
	if printed := f.printed(); len(printed) > 1 {
		return fmt.Errorf("%s would both go to standard output\ngive one a file, as in %s=FILE", strings.Join(printed[:2], " and "), printed[1])
	}
	if f.html != "" {
		f.book = flame.NewBook()
	}
	return nil
}

// attach has a command report its progress, and draw its profiles if there is to be a page. It must be followed by finish.
func (f *outputFlags) attach(output *command.Output) {
	if !f.brief {
		f.meter = newMeter()
	}
	output.Progress, output.Book = f.meter, f.book
}

// finish prints a command's result, if there is one. It returns the command's error or else its exit status.
func finish[R interface {
	comparable
	result.Report
}](cmd *cobra.Command, args []string, output *outputFlags, r R, err error) error {
	output.meter.Close()
	var none R
	if r == none {
		return err
	}
	err = errors.Join(err, output.print(cmd, args, r))
	if c, ok := result.Report(r).(interface{ WasCutShort() bool }); ok && c.WasCutShort() {
		err = cmp.Or(err, cmd.Context().Err())
	}
	return cmp.Or(err, error(statusOf(r)))
}

// print writes a result in each form that was asked for, and as text unless one of those takes standard output.
func (f *outputFlags) print(cmd *cobra.Command, args []string, r result.Report) error {
	out := cmp.Or(f.to, os.Stdout)
	var failures []error
	write := func(path string, render func() ([]byte, error)) {
		if path == "" {
			return
		}
		content, err := render()
		if err == nil && path == "-" {
			_, err = out.Write(content)
		} else if err == nil {
			err = textfile.Write(path, content)
		}
		failures = append(failures, err)
	}
	if f.json {
		write("-", func() ([]byte, error) { return result.JSON(r) })
	}
	if f.brief {
		write("-", func() ([]byte, error) { return []byte(brief.Of(r).Text()), nil })
	}
	write(f.markdown, func() ([]byte, error) {
		return markdown.Comment(report.Layout(r, report.Comment, report.Options{})), nil
	})
	write(f.sarif, func() ([]byte, error) { return sarif.Log(r) })
	write(f.html, func() ([]byte, error) {
		return web.Page(report.Layout(r, report.Page, report.Options{}), commandLine(cmd, args), f.book)
	})
	switch {
	case len(f.printed()) > 0:
	case f.ab != nil:
		failures = append(failures, text.AB(out, r.(*result.Load), *f.ab))
	default:
		failures = append(failures, printText(out, report.Layout(r, report.Text, f.layoutOptions(cmd, args))))
	}
	return errors.Join(failures...)
}

// layoutOptions reads the flags that the text refers to. A command that lacks one leaves it empty.
func (f *outputFlags) layoutOptions(cmd *cobra.Command, args []string) report.Options {
	o := report.Options{Top: int(f.top), Dir: workspaceOf(cmd).Dir(), Rerun: reruns(cmd, args), TriedUpgrades: cmd.Flags().Changed("deps")}
	if cmd.Name() == "load" {
		o.Rerun["diagnose"] = loadAsWorkload(cmd, args)
	}
	if given := cmd.Flags().Lookup("time"); given != nil && given.Changed {
		o.Time, _ = time.ParseDuration(given.Value.String()) // it printed that itself
	}
	o.Patch, _ = cmd.Flags().GetString("patch")
	o.SavedAs, _ = cmd.Flags().GetString("output")
	return o
}

func printText(out *os.File, d *report.Document) error {
	terminal := isTerminal(out)
	return text.Write(out, d, text.Options{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"})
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

// openOutput returns nil for an empty path.
func openOutput(flag, path string) (*outputFile, error) {
	if path == "" {
		return nil, nil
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
