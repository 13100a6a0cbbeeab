package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/optimize"
	"github.com/hotline/hotline/internal/report"
)

func newDiagnose() *cobra.Command {
	var (
		work   workloadFlags
		causes optimize.Causes
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "diagnose [PACKAGES]",
		Short: "Rank the hot lines, with their causes and remedies",
		Long: `Diagnose runs the packages' benchmarks under the CPU, allocation, block and
mutex profilers, charges each sample to a line of yours, and says why the
costliest lines cost so much.`,
		Example: "  hotline diagnose ./...\n  hotline diagnose encoding/csv --bench 'Read$' --time 10s",
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := work.options(cmd, args)
			if err != nil {
				return err
			}
			options.Progress = newMeter()
			diagnosis, err := optimize.Diagnose(cmd.Context(), options, causes)
			options.Progress.Close()
			if err != nil {
				return err
			}
			return output.print(cmd, args, diagnosis, func(o report.Options) error { return report.Diagnosis(os.Stdout, diagnosis, o) })
		},
	}
	work.add(cmd)
	work.addProfiling(cmd)
	addCauseFlags(cmd, &causes)
	output.addTop(cmd, 8)
	output.add(cmd)
	return cmd
}
