package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/rules"
)

func newExplain() *cobra.Command {
	return &cobra.Command{
		Use:               "explain [CAUSE]",
		Short:             "Explain a cause of slowness, with an example and its pitfalls",
		Example:           "  hotline explain\n  hotline explain slice-growth",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(causeNames(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return printText(os.Stdout, report.Causes(rules.All()))
			}
			rule, err := lookUpCause(args[0])
			if err != nil {
				return err
			}
			return printText(os.Stdout, report.Explanation(rule))
		},
	}
}
