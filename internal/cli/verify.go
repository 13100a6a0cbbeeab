package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/verify"
)

func newVerify() *cobra.Command {
	var (
		work    workloadFlags
		options verify.Options
		output  outputFlags
	)
	cmd := &cobra.Command{
		Use:   "verify [PACKAGES | PACKAGE -- ARGS]",
		Short: "Check that a change behaves the same and is faster",
		Long: `Verify checks that a change behaves the same as the old code, and measures
whether it is faster. The change is your uncommitted edits, everything since
--base, or a patch. Verify runs the old version's tests and the race detector,
and calls the old and the new code with the same generated inputs. Then it
measures the packages' benchmarks on both versions.

Exit status:
  0  verified: the change passed the checks and is an improvement
  1  broken, differs, slower or no-gain
  3  unverified: a part was not checked, the timings are too noisy, or the budget ran out`,
		Example: "  hotline verify ./...\n  hotline verify ./parser --base main\n  git diff main feature | hotline verify ./... --patch -\n  hotline verify ./cmd/server --targets targets.txt -- -port 8080",
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen, err := work.options(cmd, args)
			switch flags := cmd.Flags(); {
			case err != nil:
				return err
			case flags.Changed("patch") && flags.Changed("base"):
				return errors.New("--patch and --base each name a change\npass only one of them")
			case flags.Changed("patch") && options.Patch == "":
				return errors.New("--patch is empty\nname a file, or - for standard input")
			}
			options.Output, options.Target = chosen.Output, chosen.Target
			output.attach(&options.Output)
			v, err := verify.Run(cmd.Context(), workspaceOf(cmd), options)
			return finish(cmd, args, &output, v, err)
		},
	}
	cmd.Flags().StringVar(&options.Patch, "patch", "", "verify the unified diff in `file`; - is standard input")
	addBaseFlag(cmd, &options.Base)
	work.add(cmd)
	work.program.addConsent(cmd)
	addTimeFlag(cmd, &options.TimePerBenchmark, verify.DefaultTime)
	addBudgetFlag(cmd, &options.Budget)
	addGoalFlags(cmd, &options.Goal)
	addCheckFlags(cmd, &options.CheckOptions)
	output.add(cmd)
	output.addBrief(cmd)
	output.addMarkdown(cmd)
	return cmd
}
