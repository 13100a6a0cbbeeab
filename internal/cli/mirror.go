package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/mirror"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/program"
)

func newMirror() *cobra.Command {
	var (
		flags  mirrorFlags
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "mirror [PACKAGE [-- ARGS]]",
		Short: "Send the same requests to two builds, and compare the responses",
		Long: `Mirror sends the same requests to an old and a new build of a service, and
compares their responses and their cost. With --listen, it is a reverse proxy:
clients get the old build's responses, and the new build gets a copy of each
request. It can also record requests, and replay a recording or a packet
capture. If you name a main package, it builds and starts both versions itself.

Exit status:
  0  the responses are the same
  1  the responses differ
  3  too few requests could be compared to tell`,
		Example: `  hotline mirror --listen :8080 --old localhost:8081 --new localhost:8082
  hotline mirror --listen :8080 --old localhost:8081 --record today.gor
  hotline mirror ./cmd/server --base main --replay today.gor`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o, err := flags.options(cmd, args)
			if err != nil {
				return err
			}
			output.attach(&o.Output)
			var m *result.Mirror
			if targets, programArgs := splitArgs(cmd, args); len(targets) > 0 {
				flags.source.Patterns, flags.source.Program = targets, &program.Options{Args: programArgs}
				m, err = mirror.RunOnSource(cmd.Context(), workspaceOf(cmd), flags.source, flags.base, o)
			} else {
				m, err = mirror.Run(cmd.Context(), workspaceOf(cmd), o)
			}
			return finish(cmd, args, &output, m, err)
		},
	}
	flags.add(cmd)
	cmd.Flags().UintVar(&output.top, "top", 10, "show this many differences; 0 for all")
	output.add(cmd)
	output.addMarkdown(cmd)
	return cmd
}

type mirrorFlags struct {
	mirror.Options
	source                       command.Target
	base, url                    string
	old, new, oldPprof, newPprof string
	requests                     requestFlags
	tls                          tlsFlags
}

func (f *mirrorFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.Timeout, f.MaxBody = 10*time.Second, 1<<20
	flags.StringVar(&f.Listen, "listen", "", "accept requests from clients at this `address`")
	flags.StringVar(&f.old, "old", "", "the `URL` of the old build, whose responses go to the clients")
	flags.StringVar(&f.new, "new", "", "the `URL` of the new build, which gets a copy of each request")
	flags.Var((*spanValue)(&f.Duration), "duration", "stop after this long (default: on Ctrl-C, or at the end of the file)")
	flags.BoolVar(&f.Writes, "writes", false, "also send requests that may change data, such as POST")
	flags.StringVar(&f.Record, "record", "", "save the requests in this new .gor `file`")
	flags.BoolVar(&f.KeepCredentials, "keep-credentials", false, "do not mask secrets in the --record file")
	flags.StringVar(&f.Replay, "replay", "", "send the requests in `file`: .gor, pcap, pcapng or vegeta's targets")
	flags.StringVar(&f.requests.format, "format", "", "the `format` of the --replay file: gor, pcap, http or json (default: detected)")
	flags.Float64Var(&f.Speed, "speed", 1, "replay at this multiple of the recorded speed; 0 means as fast as possible")
	flags.BoolVar(&f.InOrder, "in-order", false, "send one request at a time, without pauses (the default for a package)")
	flags.StringArrayVarP(&f.requests.headers, "header", "H", nil, "set this header `line` in replayed or copied requests; may be repeated")
	flags.StringVarP(&f.requests.auth, "auth", "A", "", "send `user:password` as basic authentication in replayed or copied requests")
	flags.StringSliceVar(&f.Ignore, "ignore", nil, "allow this `field` of the responses to differ; may be repeated")
	flags.DurationSliceVar(&f.Slow, "slow", []time.Duration{10 * time.Millisecond, 20 * time.Millisecond, 30 * time.Millisecond}, "count the requests that take longer than each of these times")
	flags.IntVarP(&f.Concurrency, "concurrency", "c", 32, "maximum number of copied or replayed requests in flight")
	flags.Var((*durationValue)(&f.Timeout), "timeout", "time limit for each copied or replayed request")
	flags.Var((*sizeValue)(&f.MaxBody), "max-body", "size of the largest body to compare; larger ones are only passed through")
	flags.StringVar(&f.oldPprof, "old-pprof", "", "the `URL` of the old build's /debug/pprof (default: on the port of --old)")
	flags.StringVar(&f.newPprof, "new-pprof", "", "the `URL` of the new build's /debug/pprof (default: on the port of --new)")
	flags.BoolVar(&f.NoProfiles, "no-profiles", false, "do not read profiles from the builds' /debug/pprof")
	f.tls.add(cmd)
	addBaseFlag(cmd, &f.base)
	flags.StringVar(&f.url, "url", "", "the `URL` that the package serves (default: the port that it opens)")
	addBuildFlags(cmd, &f.source.Build)
	addOutFlag(cmd, &f.Out)
	// --writes is the consent that matters here, but people who have read of --yes may pass it.
	flags.BoolP("yes", "y", false, "")
	flags.Lookup("yes").Hidden = true
}

func (f *mirrorFlags) check(cmd *cobra.Command, hasPackage bool) error {
	const usage = "\nuse: --listen ADDR --old URL --new URL; or --replay FILE --old URL --new URL; or PACKAGE --replay FILE"
	forURLs, forPackage := firstGiven(cmd, "listen", "old", "new", "old-pprof", "new-pprof", "record"), firstGiven(cmd, "base", "url", "tags", "ldflags")
	switch forReplay := firstGiven(cmd, "speed", "in-order", "format"); {
	case hasPackage && forURLs != "":
		return errors.New(forURLs + " is for builds that are running already, not for a package" + usage)
	case !hasPackage && (forPackage != "" || cmd.ArgsLenAtDash() >= 0):
		return errors.New(cmp.Or(forPackage, "--") + " needs the main package to build" + usage)
	case (f.Listen == "") == (f.Replay == ""):
		return errors.New("the traffic comes either from --listen or from --replay" + usage)
	case f.Listen != "" && forReplay != "":
		return errors.New(forReplay + " is for --replay")
	case f.Replay != "" && f.Record != "":
		return errors.New("--record is for --listen")
	case f.KeepCredentials && f.Record == "":
		return errors.New("--keep-credentials is for --record")
	case !hasPackage && f.old == "":
		return errors.New("--old is missing" + usage)
	case !hasPackage && f.new == "" && f.Record == "":
		return errors.New("--new is missing; without it, there must be a file to --record" + usage)
	case !(f.Speed >= 0 && f.Speed <= 1e6) || f.Speed > 0 && f.Speed < 1e-3:
		return errors.New("--speed takes a factor such as 2 or 0.5, or 0 for as fast as possible")
	case f.Concurrency < 1 || f.Concurrency > 10_000:
		return errors.New("-c takes a number from 1 to 10000")
	}
	return nil
}

func (f *mirrorFlags) options(cmd *cobra.Command, args []string) (o mirror.Options, err error) {
	targets, _ := splitArgs(cmd, args)
	if len(targets) > 0 && f.Replay != "" && !isDir(targets[0]) && filepath.Ext(targets[0]) != "" && filepath.Ext(targets[0]) == filepath.Ext(f.Replay) {
		return o, errors.New("--replay takes one file\nfor several, give a pattern in quotes, such as --replay 'requests_*.gor'")
	}
	if err := f.check(cmd, len(targets) > 0); err != nil {
		return o, err
	}
	o, given := f.Options, cmd.Flags().Changed
	if o.InOrder = o.InOrder || len(targets) > 0 && !given("speed") && !given("in-order") && !given("concurrency"); o.InOrder && !given("speed") {
		o.Speed = 0
	}
	for _, flag := range []struct {
		name, text string
		to         **url.URL
	}{{"old", f.old, &o.Old}, {"url", f.url, &o.Old}, {"new", f.new, &o.New}, {"old-pprof", f.oldPprof, &o.OldPprof}, {"new-pprof", f.newPprof, &o.NewPprof}} {
		if flag.text == "" {
			continue
		}
		if *flag.to, err = parseURLArgument(flag.text); err != nil {
			return o, fmt.Errorf("--%s: %w", flag.name, err)
		}
	}
	if o.Writes && o.New != nil && mirror.MayBeOne(cmd.Context(), o.Old, o.New) {
		return o, errors.New("--old and --new are the same server, so with --writes it would get each write twice\ngive each build a port of its own")
	}
	if o.Format, err = f.requests.parseFormat(); err != nil {
		return o, err
	}
	if o.Header, err = f.requests.header(); err != nil {
		return o, err
	}
	o.TLS, err = f.tls.config()
	return o, err
}
