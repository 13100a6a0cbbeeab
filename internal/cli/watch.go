package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/watch"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

func newWatch() *cobra.Command {
	var (
		work    workloadFlags
		options watch.Options
		output  outputFlags
	)
	cmd := &cobra.Command{
		Use:   "watch [PACKAGE [-- ARGS] | URL]",
		Short: "Monitor a process's CPU, memory and GC, and find leaks",
		Long: `Watch shows the CPU, memory and goroutines of a process while it runs. It starts
your program or service, or connects to one that serves /debug/pprof. At the
end, or on Ctrl-C, it summarizes garbage collection, lists the lines that hold
the most memory, and reports any leak with the variable that holds it.

Exit status:
  0  there is no leak
  1  there is a leak
  3  cannot tell: for example, the run was too short, the requests failed, or
     memory grows outside Go's heap`,
		Example: "  hotline watch ./cmd/server --url http://localhost:8080/ --duration 30s\n  hotline watch ./cmd/worker -- -queue jobs\n  hotline watch http://localhost:6060",
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen, err := work.options(cmd, args)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("duration") && !isTerminal(os.Stderr) {
				options.Duration = 15 * time.Second // no one is there to stop it
			}
			options.HasDefaultRate = !cmd.Flags().Changed("rate")
			options.Output, options.Target, options.Remote, options.Source = chosen.Output, chosen.Target, chosen.Remote, chosen.Source
			output.attach(&options.Output)
			options.Show = func(target string, samples []result.Vitals) {
				options.Progress.Panel(append(report.Vitals(target, samples), "Ctrl-C ends it, and gives the verdict."), report.VitalsLine(samples[len(samples)-1]))
			}
			w, err := watch.Run(cmd.Context(), workspaceOf(cmd), options)
			return finish(cmd, args, &output, w, err)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().Var((*spanValue)(&options.Duration), "duration", "how long to watch (default: until Ctrl-C on a terminal, otherwise 15s)")
	cmd.Flags().BoolVar(&options.MayPause, "pause", false, "allow stopping a running process for a moment, to find what holds a leak")
	work.addProcess(cmd)
	work.addSource(cmd)
	output.addTop(cmd, 3)
	output.add(cmd)
	output.addSARIF(cmd)
	return cmd
}
