package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command"
	loadcommand "github.com/hotline/hotline/internal/command/load"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
)

func newLoad() *cobra.Command {
	var (
		flags  loadFlags
		pods   podFlags
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "load [URL... | --targets FILE]",
		Short: "Send HTTP or gRPC load to a server, and report latency and failures",
		Long: `Load sends HTTP requests to a server, and reports latency and failures. By
default, each connection sends a request as soon as it has the previous reply.
With --rate, requests follow a fixed schedule, and latency is measured from the
scheduled time. Failed requests are not retried. Ctrl-C stops the run and prints
the report. The common flags of ab and vegeta work here too.

To call a gRPC method, give a URL such as grpc://localhost:9090/shop.Cart/Add
(grpcs:// for TLS), and the request as JSON in --body.

Exit status:
  0  requests succeeded, and any thresholds were met
  1  no request succeeded, or a threshold was missed
  3  cannot tell: for example, hotline itself fell behind, the run was stopped
     early, or a pod's result is missing`,
		Example: `  hotline load http://localhost:8080/ -c 100 -t 30
  hotline load --targets targets.txt --rate 1000 --max-latency p99=50ms
  hotline load http://localhost:8080/ --find-rate --max-latency p99=50ms
  hotline load --vary 'http://localhost:8080/items/{{random:1..5000}}'
  hotline load --ab -k -n 10000 -c 50 http://localhost:8080/
  hotline load http://shop/ --rate 200000 -t 5m --pods 10 --image my/hotline`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if pods.merge {
				l, err := mergeLogs(cmd, &flags, args)
				return finish(cmd, args, &output, l, err)
			}
			options, err := interruptible(cmd.Context(), func() (load.Options, error) { return flags.options(cmd, args) })
			if err != nil {
				return err
			}
			if pods.isGiven(cmd) {
				return pods.run(cmd, &flags, options)
			}
			if flags.stream == "-" || flags.stream == "stdout" {
				output.to, options.Stream, flags.stream = os.Stderr, os.Stdout, ""
			}
			l, err := runLoad(cmd, &flags, options)
			if l != nil && options.ABFigures {
				output.ab = &flags.peers.ab
			}
			return finish(cmd, args, &output, l, err)
		},
	}
	flags.add(cmd)
	pods.add(cmd)
	output.add(cmd)
	return cmd
}

// runLoad opens every file first, so that a bad path does not cost a run.
func runLoad(cmd *cobra.Command, flags *loadFlags, options load.Options) (_ *result.Load, err error) {
	stream, err := openOutput("--output", flags.stream)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	csv, err := openOutput("-e", flags.csv)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, csv.Close()) }()
	timings, err := openOutput("-g", flags.peers.gnuplot)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, timings.Close()) }()
	if stream != nil {
		options.Stream = stream
	}
	output := command.Output{Out: flags.out}
	if !flags.quiet {
		output.Progress = newMeter()
	}
	l, err := loadcommand.Run(cmd.Context(), workspaceOf(cmd), loadcommand.Options{Output: output, Options: options, FindsRate: flags.findsRate, Notes: flags.requests.notes})
	output.Progress.Close()
	if l != nil && csv != nil {
		err = errors.Join(err, text.Percentiles(csv, l))
	}
	if l != nil && timings != nil {
		err = errors.Join(err, text.Timings(timings, l))
	}
	return l, err
}

// loadAsWorkload returns the flags that put a service under the same load, if there are any.
func loadAsWorkload(cmd *cobra.Command, args []string) []string {
	switch {
	// Without these, diagnose would send other requests, or send them elsewhere.
	case firstGiven(cmd, "merge", "post", "put", "head", "cookie", "chunked", "connect-to", "proxy", "unix-socket", "laddr", "lazy", "client-cert") != "":
	case len(args) == 1:
		return slices.Insert(retype(cmd, nil, workloadFlagNames), 0, "--url="+proc.Quote(traffic.RedactText(args[0])))
	case len(args) == 0 && cmd.Flags().Changed("targets"):
		return retype(cmd, nil, workloadFlagNames)
	}
	return nil
}
