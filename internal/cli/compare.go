package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/compare"
	"github.com/hotline/hotline/internal/result"
)

func newCompare() *cobra.Command {
	var (
		work     workloadFlags
		options  compare.Options
		failOver float64
		output   outputFlags
	)
	cmd := &cobra.Command{
		Use:   "compare [PACKAGES | PACKAGE -- ARGS | OLD NEW]",
		Short: "Compare the speed of two revisions, or of two files of results",
		Long: `Compare measures whether the working tree is faster or slower than a git
revision. It alternates short runs of the two versions, and stops when the
result is clear. You can also give it two files of "go test -bench" output.

Exit status with --fail-over:
  0  nothing is worse by more than the limit
  1  a measurement is worse by more than the limit
  3  the timings are too noisy to tell, or something could not be compared`,
		Example: "  hotline compare ./... --base main\n  hotline compare ./parser --base origin/main --fail-over 5%\n  hotline compare old.txt new.txt",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("fail-over") {
				options.FailOver = &failOver
			}
			c, err := runCompare(cmd, args, &work, &output, options)
			return finish(cmd, args, &output, c, err)
		},
	}
	addBaseFlag(cmd, &options.Base)
	cmd.Flags().Var((*percentValue)(&failOver), "fail-over", "exit with status 1 if a measurement is worse by more than this")
	cmd.Flags().Lookup("fail-over").DefValue = ""
	work.add(cmd)
	work.program.addConsent(cmd)
	addTimeFlag(cmd, &options.TimePerBenchmark, compare.DefaultTime)
	addBudgetFlag(cmd, &options.Budget)
	addMarginFlag(cmd, &options.Margin)
	output.add(cmd)
	output.addBrief(cmd)
	output.addMarkdown(cmd)
	return cmd
}

func runCompare(cmd *cobra.Command, args []string, work *workloadFlags, output *outputFlags, options compare.Options) (*result.Comparison, error) {
	options.Output = work.Output
	if cmd.ArgsLenAtDash() >= 0 || !slices.ContainsFunc(args, namesResults) {
		chosen, err := work.options(cmd, args)
		if err != nil {
			return nil, err
		}
		options.Target = chosen.Target
		output.attach(&options.Output)
		return compare.Run(cmd.Context(), workspaceOf(cmd), options)
	}
	if len(args) != 2 {
		return nil, errors.New("saved results are compared two files at a time\nuse: hotline compare OLD NEW; a file for --markdown follows an =")
	}
	if misplaced := firstGiven(cmd, "base", "bench", "skip-bench", "run", "args", "budget", "cpu", "short", "tags", "ldflags", "time", "url", "targets", "stdin"); misplaced != "" {
		return nil, fmt.Errorf("%s has no meaning for saved results\nleave it out, or name packages instead of files", misplaced)
	}
	return compare.RunOnFiles(workspaceOf(cmd), args[0], args[1], options)
}

// namesResults tells a file of results, even a missing one, from a package.
func namesResults(arg string) bool {
	if info, err := os.Stat(arg); err == nil {
		return !info.IsDir() && filepath.Ext(arg) != ".go"
	}
	return arg == "-" || slices.Contains([]string{".txt", ".json", ".out", ".log", ".bench"}, filepath.Ext(arg))
}
