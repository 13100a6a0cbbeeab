package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/capacity"
	"github.com/hotline/hotline/internal/traffic/load"
)

// loadFlags are those of ab, gb and vegeta, as far as they agree with each other.
type loadFlags struct {
	load.Options
	requests    requestFlags
	contents    contentFlags
	findsRate   bool
	tls         tlsFlags
	keepAlive   bool
	proxy       string
	stream, csv string
	out         string
	quiet       bool
	peers       peerFlags
	isLazy      bool
}

func (f *loadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.Timeout = 30 * time.Second
	flags.IntVarP(&f.Connections, "concurrency", "c", 0, "maximum number of connections (default 10, or 200 with --rate)")
	flags.Int64VarP(&f.Count, "requests", "n", 0, "send exactly this many requests")
	flags.VarP((*spanValue)(&f.Duration), "duration", "t", "how long to send requests; 0 means until Ctrl-C (default 10s, unless -n is given)")
	flags.Var((*rateValue)(&f.Rate), "rate", "requests per second, such as 1000, 50/100ms or the ramp 100..5000")
	flags.BoolVar(&f.findsRate, "find-rate", false, "search for the highest rate at which the server keeps up and meets the thresholds")
	flags.VarP((*spanValue)(&f.Timeout), "timeout", "s", "time limit for each request")
	f.requests.add(cmd)
	f.requests.addShortcuts(cmd)
	f.contents.add(cmd)
	flags.BoolVar(&f.isLazy, "lazy", false, "send each target once, as it is read, and end with the last")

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

	f.peers.add(cmd)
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
	notForSearch := firstGiven(cmd, "requests", "lazy", "ab", "output", "gnuplot", "pods", "start-at")
	switch {
	case o.Connections < 0 || o.Connections == 0 && given("concurrency") || o.Connections > load.MaxConnections:
		return o, fmt.Errorf("-c takes a number from 1 to %d", load.MaxConnections)
	case given("requests") && o.Count < 1:
		return o, errors.New("-n takes a number from 1 up")
	case o.Threads < 0 || o.Threads > 1024:
		return o, errors.New("--threads takes a number from 1 to 1024")
	case f.csv == "-" || f.peers.gnuplot == "-":
		return o, errors.New("-e and -g take the name of a file")
	case o.Thresholds.MinSuccess > 1:
		return o, errors.New("--min-success cannot be over 100%")
	case f.findsRate && notForSearch != "":
		return o, fmt.Errorf("%s is for a single run, and --find-rate makes many\nleave it out", notForSearch)
	case f.findsRate && given("duration") && o.Duration < capacity.ShortestStep:
		return o, fmt.Errorf("with --find-rate, -t is the length of each step, which must be at least %v", capacity.ShortestStep)
	case f.isLazy && firstGiven(cmd, "vary", "csv") != "":
		return o, errors.New("--lazy sends each target once as it is, so it cannot be used with --vary or --csv")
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
	f.tls.cert = cmp.Or(f.tls.cert, f.peers.clientCert)
	if o.TLS, err = f.tls.config(); err != nil {
		return o, err
	}
	if err := f.peers.apply(cmd, &o, &f.requests.notes); err != nil {
		return o, err
	}
	if len(urls) == 0 && f.requests.targets == "" {
		if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
			return o, errors.New("there is nothing to load\nname a URL, as in hotline load http://localhost:8080/, or a file with --targets")
		}
		f.requests.targets = "-"
	}
	if f.isLazy && f.requests.isEndless() && !o.ABFigures {
		o.Lazy, err = f.requests.lazyRequests(urls)
		return o, err
	}
	if o.Requests, err = f.requests.requests(urls); err != nil {
		return o, err
	}
	if all := int64(o.Requests.Len()); f.isLazy {
		if o.Count > all {
			f.requests.notes = append(f.requests.notes, fmt.Sprintf("--lazy sends each target once, so -n %d gives only %s.", o.Count, result.Count(int(all), "request")))
		}
		o.Count = min(cmp.Or(o.Count, all), all)
	}
	o.Thresholds.Shortfall, f.peers.ab.Target = f.requests.shortfall, o.Requests.At(0).URL
	if err := f.contents.apply(cmd, &o); err != nil {
		return o, err
	}
	return o, cmp.Or(checkConnectTo(o), guardRequests(cmd, o.Requests))
}

func (f *loadFlags) fillInAmounts(o *load.Options, hasDuration bool) {
	const abTimedRequests = 50_000
	connections := 10
	switch {
	case f.findsRate:
		connections, o.Duration = 1000, cmp.Or(o.Duration, 2*time.Second)
	case o.Rate.IsFixed():
		connections = 200
	case o.ABFigures && hasDuration:
		connections, o.Count = 1, cmp.Or(o.Count, abTimedRequests)
	case o.ABFigures:
		connections, o.Count = 1, cmp.Or(o.Count, 1)
	}
	if o.Connections = cmp.Or(o.Connections, connections); o.Count == 0 && !hasDuration && !f.isLazy && !f.findsRate {
		o.Duration = 10 * time.Second
	}
}
