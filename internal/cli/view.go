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
		Long: `View opens the last run, or the folder that --out made, with the binary and the
source as they ran. web, the default, is pprof's page; top, list and disasm are
its reports; trace is "go tool trace"; coverage shows which changed lines ran.

Pages are served on loopback until Ctrl-C.`,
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
			err := view.Run(cmd.Context(), o)
			_, writeErr := os.Stdout.WriteString(report.Printable(text.String()))
			return errors.Join(err, writeErr)
		},
	}
	cmd.Flags().StringVar(&o.Dir, "out", "", "the run's `dir`, as DIR is")
	cmd.Flags().StringVar(&o.Profile, "profile", "", "the first profile or trace whose name matches `RE`")
	cmd.Flags().StringVar(&o.Sample, "sample-index", "", "which of its values to show, by pprof's `name` for it")
	cmd.Flags().StringVar(&o.Binary, "binary", "", "the `file` of the program, if hotline did not build it")
	cmd.Flags().IntVar(&o.Port, "port", 0, "serve at this port (default: any that is free)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the URL")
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
				return errors.New(word + " is neither a folder nor a way to view one" + usage)
			}
			o.Dir = word
		default:
			return errors.New(word + " is one argument too many" + usage)
		}
		args = args[1:]
	}
	return nil
}
