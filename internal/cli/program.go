package cli

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/diagnose"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload/program"
)

// programFlags make the workload a program, a service, or a process that is running already.
type programFlags struct {
	stdin       string
	urls        []string
	rate        load.Rate
	connections int
	requests    requestFlags
	contents    contentFlags
	tls         tlsFlags
	yes         bool
}

// The rate for a process that is running already is low, as it may be serving people.
const startedRate, remoteRate = 1000, 100

func (f *programFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.stdin, "stdin", "", "use this `file` as the program's standard input")
	flags.StringArrayVar(&f.urls, "url", nil, "send load to the service at this `URL`; may be repeated")
	flags.Var((*rateValue)(&f.rate), "rate", "requests per second; 0 means as fast as possible (default 1000, or 100 for a running process)")
	flags.IntVarP(&f.connections, "concurrency", "c", 0, "maximum number of connections (default 50, or 8 with --rate 0)")
	f.requests.add(cmd)
	f.contents.add(cmd)
	f.tls.add(cmd)
}

func (f *programFlags) addConsent(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "run the program or the service many times without asking")
}

func isURL(target string) bool {
	if _, err := os.Stat(target); err == nil {
		return false
	}
	return strings.Contains(target, "://") || hostAndPort.MatchString(target)
}

var hostAndPort = regexp.MustCompile(`^(.*@)?([\w.-]*|\[[\w:%]+\]):\d+(/|$)`)

func (f *programFlags) hasLoad() bool { return len(f.urls) > 0 || f.requests.targets != "" }

// apply sets the program or the remote process in o, if the command line names one.
func (f *programFlags) apply(cmd *cobra.Command, o *diagnose.Options, programArgs []string, isProgram bool) error {
	isRemote := slices.ContainsFunc(o.Patterns, isURL)
	isProgram = isProgram || f.stdin != "" || f.hasLoad() && !isRemote
	if err := f.check(cmd, o.Patterns, isProgram, isRemote); err != nil || !isProgram && !isRemote {
		return err
	}
	config, err := f.tls.config()
	if err != nil {
		return err
	}
	if isProgram {
		o.Program = &program.Options{Args: programArgs, Stdin: f.stdin}
		o.Load, err = f.load(cmd, config, startedRate)
		return err
	}
	o.Remote = &command.Remote{TLS: config}
	if o.Remote.URL, err = parseURLArgument(o.Patterns[0]); err != nil {
		return err
	}
	for i, text := range f.urls {
		if strings.HasPrefix(text, "/") { // on the same port as the profiles
			f.urls[i] = (&url.URL{Scheme: o.Remote.URL.Scheme, User: o.Remote.URL.User, Host: o.Remote.URL.Host}).String() + text
		}
	}
	header, err := f.requests.header()
	if err != nil {
		return err
	}
	o.Remote.Header = header.Without("Content-Type", "Accept-Encoding")
	o.Remote.Load, err = f.load(cmd, config, remoteRate)
	return err
}

func firstGiven(cmd *cobra.Command, names ...string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

func (f *programFlags) check(cmd *cobra.Command, targets []string, isProgram, isRemote bool) error {
	forLoad := firstGiven(cmd, "rate", "concurrency", "format", "writes", "method", "body", "content-type", "vary", "csv", "protoset")
	if !isRemote && !cmd.Flags().Changed("query") {
		forLoad = cmp.Or(forLoad, firstGiven(cmd, "header", "auth", "insecure", "root-certs", "cert", "key"))
	}
	forBenchmarks := firstGiven(cmd, "bench", "skip-bench", "run", "cpu", "benchtime")
	switch {
	case isRemote && cmd.Name() != "diagnose" && cmd.Name() != "watch":
		return fmt.Errorf("%s builds and runs code, so it cannot work on a URL\nname the service's main package, as in: hotline %[1]s ./cmd/server --url URL", cmd.Name())
	case isRemote && len(targets) > 1:
		return errors.New("watch follows one process at a time\nto put a service under load, use --url URL; to name its source, --source DIR")
	case isRemote && (isProgram || firstGiven(cmd, "race") != ""):
		return errors.New("a process that is running already takes no arguments, --stdin or --race")
	case forLoad != "" && !f.hasLoad():
		return fmt.Errorf("%s is for the load on a service\nsay what to request with --url or --targets", forLoad)
	case forBenchmarks != "" && (isProgram || isRemote):
		return fmt.Errorf("%s is for benchmarks and tests, and the workload is a program\nleave it out", forBenchmarks)
	case firstGiven(cmd, "ignore") != "" && !isProgram:
		return errors.New("--ignore is for the output of a program or the responses of a service")
	case f.connections < 0 || f.connections > load.MaxConnections:
		return fmt.Errorf("-c takes a number from 1 to %d", load.MaxConnections)
	case f.stdin == "":
		return nil
	}
	if info, err := os.Stat(f.stdin); f.stdin == "-" || err == nil && !info.Mode().IsRegular() {
		return errors.New("--stdin takes a plain file, which can be read again for each run\nsave the input first")
	} else if err != nil {
		return fmt.Errorf("--stdin: %w", err)
	}
	return nil
}

func (f *programFlags) load(cmd *cobra.Command, config *tls.Config, usualRate float64) (o *load.Options, err error) {
	if !f.hasLoad() {
		return nil, nil
	}
	o = &load.Options{Rate: f.rate, Connections: cmp.Or(f.connections, 50), Timeout: 10 * time.Second, Transport: load.Transport{TLS: config}}
	if !cmd.Flags().Changed("rate") {
		o.Rate = load.Rate{From: usualRate, To: usualRate}
	} else if !o.Rate.IsFixed() {
		o.Connections = cmp.Or(f.connections, 8)
	}
	if o.Requests, err = interruptible(cmd.Context(), func() (traffic.List, error) { return f.requests.requests(f.urls) }); err != nil {
		return nil, err
	}
	// Browsers and Go's own client ask for it, and a service's cost is not real without it.
	o.Requests = o.Requests.Map(traffic.Defaults{Header: traffic.Header{{Name: "Accept-Encoding", Value: "gzip"}}}.Apply)
	return o, cmp.Or(f.contents.apply(cmd, o), guardRequests(cmd, o.Requests))
}

// consent asks before a program is run many times.
func (f *programFlags) consent(cmd *cobra.Command, o diagnose.Options) error {
	if o.Program == nil || cmd.Flags().Lookup("yes") == nil {
		return nil
	}
	what := fmt.Sprintf("hotline %s runs %s dozens of times, with its real side effects", cmd.Name(), report.Printable(o.Patterns[0]))
	if o.Load != nil {
		what = fmt.Sprintf("hotline %s starts %s dozens of times and sends it thousands of requests, with their real side effects", cmd.Name(), report.Printable(o.Patterns[0]))
	}
	switch {
	case f.yes:
		fmt.Fprintln(os.Stderr, what+".")
		return nil
	case !isTerminal(os.Stdin) || !isTerminal(os.Stderr):
		return errors.New(strings.TrimPrefix(what, "hotline ") + "\nif that is safe, pass --yes")
	}
	fmt.Fprint(os.Stderr, what+".\nGo on? [y/N] ")
	answer, err := interruptible(cmd.Context(), func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil && err != io.EOF {
		return err
	} else if answer != "y" && answer != "yes" {
		return errors.New("nothing was run")
	}
	return nil
}
