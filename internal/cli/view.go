package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/view"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/report"
)

func newView() *cobra.Command {
	var (
		o         view.Options
		noBrowser bool
	)
	cmd := &cobra.Command{
		Use:   "view [DIR] [web|top|list RE|disasm RE|trace|coverage|files]",
		Short: "Open a run in pprof, the trace viewer or the coverage page",
		Long: `View opens the last run, or the run in DIR, in one of Go's own tools. It uses
the binary and the source as they were during that run.

  web         pprof's web page (the default)
  top         pprof's list of the most expensive functions
  list RE     the source of the matching functions, with each line's cost
  disasm RE   the assembly of the matching functions
  trace       the execution trace, in "go tool trace"
  coverage    the changed lines that the checks ran
  files       a list of the run's files

Web pages are served at 127.0.0.1 until you press Ctrl-C.`,
		Example: "  hotline view\n  hotline view top --profile allocs\n  hotline view list ServeHTTP\n  hotline view ./run trace",
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
			for _, tool := range view.Tools {
				if slices.Contains(args, string(tool)) {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				words = append(words, string(tool))
			}
			return words, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := parseViewArgs(&o, args); err != nil {
				return err
			}
			o.Say = func(text string) { fmt.Fprintln(os.Stderr, report.Printable(text)) }
			o.Ready = func(url string) {
				fmt.Println("Serving at", url, "until Ctrl-C.")
				if !noBrowser && isTerminal(os.Stdout) {
					_ = proc.Browse(url) // the user has the URL
				}
			}
			var text bytes.Buffer
			o.Out = &text
			err := view.Run(cmd.Context(), workspaceOf(cmd), o)
			_, writeErr := os.Stdout.WriteString(report.Printable(text.String()))
			return errors.Join(err, writeErr)
		},
	}
	cmd.Flags().StringVar(&o.Dir, "out", "", "open the run in `dir`; the same as the DIR argument")
	cmd.Flags().StringVar(&o.Profile, "profile", "", "open the first profile or trace whose name matches `RE`")
	cmd.Flags().StringVar(&o.Sample, "sample-index", "", "the `name` of the sample type to show, such as alloc_space")
	cmd.Flags().StringVar(&o.Binary, "binary", "", "the program's executable `file`, if hotline did not build it")
	cmd.Flags().IntVar(&o.Port, "port", 0, "serve on this port (default: any free port)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the URL without opening a browser")
	return cmd
}

func parseViewArgs(o *view.Options, args []string) error {
	const usage = "\nuse: hotline view [DIR] [web | top | list RE | disasm RE | trace | coverage | files]"
	for len(args) > 0 {
		word := args[0]
		switch tool := view.Tool(word); {
		case o.Tool == "" && (tool == view.List || tool == view.Disasm):
			if len(args) == 1 {
				return errors.New(word + " needs a regular expression for the functions to show" + usage)
			}
			o.Tool, o.Functions, args = tool, args[1], args[1:]
		case o.Tool == "" && slices.Contains(view.Tools, tool):
			o.Tool = tool
		case o.Dir == "":
			if _, err := os.Stat(word); err != nil {
				return errors.New(word + " is not a folder, or one of the views below" + usage)
			}
			o.Dir = word
		default:
			return errors.New("unexpected argument " + word + usage)
		}
		args = args[1:]
	}
	return nil
}
