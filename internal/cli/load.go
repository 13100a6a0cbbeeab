package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/command"
	loadcommand "github.com/hotline/hotline/internal/command/load"
	"github.com/hotline/hotline/internal/report"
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
		Short: "Send HTTP load to a server, and report latency and failures",
		Long: `Load sends HTTP requests to a server, and reports latency and failures. By
default, each connection sends a request as soon as it has the previous reply.
With --rate, requests follow a fixed schedule, and latency is measured from the
scheduled time. Failed requests are not retried. Ctrl-C stops the run and prints
the report. The common flags of ab and vegeta work here too.

Exit status:
  0  requests succeeded, and any thresholds were met
  1  no request succeeded, or a threshold was missed
  3  cannot tell: for example, hotline itself fell behind, the run was stopped
     early, or a pod's result is missing`,
		Example: `  hotline load http://localhost:8080/ -c 100 -t 30
  hotline load --targets targets.txt --rate 1000 --max-latency p99=50ms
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
				output.ab = &text.ABOptions{Target: options.Requests[0].URL, VaryingLength: flags.varyingLength}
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
	if stream != nil {
		options.Stream = stream
	}
	output := command.Output{Out: flags.out}
	if !flags.quiet {
		output.Progress = newMeter()
	}
	l, err := loadcommand.Run(cmd.Context(), workspaceOf(cmd), loadcommand.Options{Output: output, Options: options, Notes: flags.requests.notes})
	output.Progress.Close()
	if l != nil && csv != nil {
		err = errors.Join(err, text.Percentiles(csv, l))
	}
	return l, err
}

// loadAsWorkload returns the flags that put a service under the same load, or "" if there are none.
func loadAsWorkload(cmd *cobra.Command, args []string) string {
	switch {
	case cmd.Flags().Changed("merge"):
	case len(args) == 1:
		return strings.TrimSpace("--url=" + report.Quote(traffic.RedactText(args[0])) + " " + retype(cmd, nil, workloadFlagNames))
	case len(args) == 0 && cmd.Flags().Changed("targets"):
		return retype(cmd, nil, workloadFlagNames)
	}
	return ""
}

// loadFlags are those of ab, gb and vegeta, as far as they agree with each other.
type loadFlags struct {
	load.Options
	requests      requestFlags
	tls           tlsFlags
	keepAlive     bool
	proxy         string
	stream, csv   string
	out           string
	quiet         bool
	varyingLength bool
}

func (f *loadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.Timeout = 30 * time.Second
	flags.IntVarP(&f.Connections, "concurrency", "c", 0, "maximum number of connections (default 10, or 200 with --rate)")
	flags.Int64VarP(&f.Count, "requests", "n", 0, "send exactly this many requests")
	flags.VarP((*spanValue)(&f.Duration), "duration", "t", "how long to send requests; 0 means until Ctrl-C (default 10s, unless -n is given)")
	flags.Var((*rateValue)(&f.Rate), "rate", "requests per second, such as 1000, 50/100ms or the ramp 100..5000")
	flags.VarP((*spanValue)(&f.Timeout), "timeout", "s", "time limit for each request")
	f.requests.add(cmd)
	f.requests.addShortcuts(cmd)

	flags.BoolVarP(&f.keepAlive, "keepalive", "k", true, "reuse connections; off by default with --ab")
	flags.BoolVar(&f.HTTP2, "http2", false, "use HTTP/2 where the server offers it over TLS")
	flags.BoolVar(&f.H2C, "h2c", false, "use HTTP/2 without TLS")
	flags.IntVar(&f.Redirects, "redirects", 0, "follow up to this many redirects")
	flags.StringVarP(&f.proxy, "proxy", "X", "", "go through the HTTP proxy at `host:port`")
	flags.StringVar(&f.UnixSocket, "unix-socket", "", "connect to the Unix socket at `path` instead of the URL's host")
	f.tls.add(cmd)
	flags.IntVar(&f.Threads, "threads", 0, "how many event loops to run (default: up to half the cores)")
	flags.BoolVar(&f.Portable, "portable", false, "use a goroutine for each connection instead of event loops")

	flags.Var((*latencyLimitsValue)(&f.Thresholds.Latencies), "max-latency", "exit with status 1 if latency is above this, such as p99=50ms; may be repeated")
	flags.Var((*percentValue)(&f.Thresholds.MinSuccess), "min-success", "exit with status 1 if the success rate is below this, such as 99.9%")
	flags.Lookup("min-success").DefValue = ""
	flags.BoolVar(&f.ABFigures, "ab", false, "use ab's defaults, and print the report in ab's format")
	flags.StringVar(&f.stream, "output", "", "write each request's result to `file` in vegeta's format; - is standard output")
	flags.StringVar(&f.Name, "name", "", "the `name` of this run in the --output file")
	flags.StringVarP(&f.csv, "percentiles", "e", "", "write every percentile to a CSV `file`")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress")
	addOutFlag(cmd, &f.out)

	// These are other names for -c, or ask for what hotline does anyway.
	flags.BoolVarP(&f.varyingLength, "varying-length", "l", false, "")
	flags.BoolP("keep-going", "r", false, "")
	for _, name := range []string{"max-workers", "max-connections", "workers", "connections", "max-body"} {
		flags.Int(name, 0, "")
	}
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Usage == "" })
}

// options checks the flags, and fills in the defaults that depend on others.
func (f *loadFlags) options(cmd *cobra.Command, urls []string) (o load.Options, err error) {
	o, given := f.Options, cmd.Flags().Changed
	for _, name := range []string{"max-workers", "max-connections"} {
		if bound, _ := cmd.Flags().GetInt(name); bound != 0 {
			o.Connections = min(cmp.Or(o.Connections, bound), bound)
		}
	}
	switch {
	case o.Connections < 0 || o.Connections == 0 && given("concurrency") || o.Connections > load.MaxConnections:
		return o, fmt.Errorf("-c takes a number from 1 to %d", load.MaxConnections)
	case given("requests") && o.Count < 1:
		return o, errors.New("-n takes a number from 1 up")
	case o.Threads < 0 || o.Threads > 1024:
		return o, errors.New("--threads takes a number from 1 to 1024")
	case f.csv == "-":
		return o, errors.New("-e takes the name of a file")
	case o.Thresholds.MinSuccess > 1:
		return o, errors.New("--min-success cannot be over 100%")
	case f.proxy != "" && (o.UnixSocket != "" || o.H2C):
		return o, errors.New("-X cannot be used with --unix-socket or --h2c")
	}
	o.NoKeepAlive = !f.keepAlive || o.ABFigures && !given("keepalive")
	f.fillInAmounts(&o, given("duration"))
	if f.proxy != "" {
		if o.Proxy, err = parseURLArgument(f.proxy + "/"); err != nil || o.Proxy.Scheme != "http" {
			return o, errors.New("-X takes the host:port of a plain HTTP proxy")
		}
	}
	if o.TLS, err = f.tls.config(); err != nil {
		return o, err
	}
	if len(urls) == 0 && f.requests.targets == "" {
		if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
			return o, errors.New("there is nothing to load\nname a URL, as in hotline load http://localhost:8080/, or a file with --targets")
		}
		f.requests.targets = "-"
	}
	if o.Requests, err = f.requests.requests(urls); err != nil {
		return o, err
	}
	o.Thresholds.Shortfall = f.requests.shortfall
	return o, guardRequests(cmd, o.Requests)
}

func (f *loadFlags) fillInAmounts(o *load.Options, hasDuration bool) {
	const abTimedRequests = 50_000
	connections := 10
	switch {
	case o.Rate.IsFixed():
		connections = 200
	case o.ABFigures && hasDuration:
		connections, o.Count = 1, cmp.Or(o.Count, abTimedRequests)
	case o.ABFigures:
		connections, o.Count = 1, cmp.Or(o.Count, 1)
	}
	if o.Connections = cmp.Or(o.Connections, connections); o.Count == 0 && !hasDuration {
		o.Duration = 10 * time.Second
	}
}
