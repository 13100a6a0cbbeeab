package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/record"
	"github.com/hotline/hotline/internal/workload/bench"
)

func newRecord() *cobra.Command {
	var (
		work     workloadFlags
		options  record.Options
		output   outputFlags
		function string
		size     int64 = record.DefaultSize
	)
	cmd := &cobra.Command{
		Use:   "record [PACKAGES | PACKAGE -- ARGS]",
		Short: "Write a benchmark from the calls that a real run makes",
		Long: `Record runs your program, your service or your tests, and captures a sample of
the calls to the hottest functions. It turns those into ordinary benchmarks,
and says how closely each one's profile matches the real run's.

It starts a program or a service twice: once to profile it, and once to capture
calls. It replaces passwords and tokens in the data. It writes files only if you
pass -w or -o.

Exit status:
  0  at least one function was recorded
  3  no function's calls can be replayed`,
		Example: "  hotline record ./cmd/tool -w -- input.txt\n  hotline record ./cmd/server --targets requests.txt -w\n  hotline record ./parser --func '^Parse$' -o bench",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.Write && options.Dir != "" {
				return errors.New("-w writes into the packages, and -o elsewhere; choose one")
			} else if cmd.Flags().Changed("output") && options.Dir == "" {
				return errors.New("-o needs the name of a directory")
			} else if options.Force && !options.Write && options.Dir == "" {
				return errors.New("--force is for writing, so it needs -w or -o")
			}
			if cmd.Flags().Changed("func") {
				if options.Func, err = regexp.Compile(function); err != nil {
					return fmt.Errorf("--func: %w\nfor a method, write its type and its name, as in Lexer.Next", err)
				}
			}
			chosen, err := work.options(cmd, args)
			if err != nil {
				return err
			}
			if chosen.Bench.TestsAsFallback { // any benchmarks are what the recording is to improve on
				chosen.Bench.Selection.Run, chosen.Bench.Bench = chosen.Bench.Bench, bench.Pattern{}
			}
			options.Output, options.Target, options.Size = chosen.Output, chosen.Target, int(size)
			output.attach(&options.Output)
			recording, err := record.Run(cmd.Context(), workspaceOf(cmd), options)
			return finish(cmd, args, &output, recording, err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&function, "func", "", "record the functions that match this `regexp`, and not the hottest")
	flags.BoolVarP(&options.Write, "write", "w", false, "write each benchmark and its data into its package")
	flags.StringVarP(&options.Dir, "output", "o", "", "write the files below `dir` instead, laid out as in the module")
	flags.BoolVar(&options.Force, "force", false, "replace files that exist")
	flags.Var((*sizeValue)(&size), "size", "the most data for one benchmark")
	flags.BoolVar(&options.KeepCredentials, "keep-credentials", false, "do not replace passwords and tokens in the data")
	work.add(cmd)
	flags.Var((*durationValue)(&work.Time), "time", "time limit for each run; a service gets 10s unless you set this")
	output.add(cmd)
	return cmd
}
