package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/fleet"
	"github.com/hotline/hotline/internal/optimize"
)

// fleetFlags are for the profiles of many processes.
type fleetFlags struct {
	query, from, to string
	parallel        int
}

func (f *fleetFlags) addQuery(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.query, "query", "", "the URL is Pyroscope's; ask it for these `labels`, such as '{service_name=\"shop\"}'")
	cmd.Flags().StringVar(&f.from, "from", "1h", "from this `time`, or this long ago")
	cmd.Flags().StringVar(&f.to, "to", "now", "up to this `time`, or this long ago")
}

func (f *fleetFlags) addScrape(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.parallel, "parallel", 16, "how many of several URLs to profile at a time")
}

var firstEntry = regexp.MustCompile(`(?m)^[ \t"']*([^#\s"',]+)`)

// isURLList tells a file of URLs from a profile.
func isURLList(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := edit.ReadText(path, 8<<20)
	first := firstEntry.FindSubmatch(text)
	return err == nil && first != nil && !slices.Contains(text, 0) && (strings.HasPrefix(strings.ToLower(string(first[1])), "http") || hostAndPort.Match(first[1]))
}

// applyScrape sets the fleet in o, if the targets are one.
func (f *fleetFlags) applyScrape(cmd *cobra.Command, o *optimize.Options, p *programFlags) (isFleet bool, err error) {
	if cmd.Flags().Lookup("parallel") == nil || !slices.ContainsFunc(o.Targets, isURLList) && (len(o.Targets) == 1 || !slices.ContainsFunc(o.Targets, isURL)) {
		return false, nil
	}
	if misplaced := firstGiven(cmd, "url", "targets", "rate", "concurrency", "stdin", "race", "bench", "run"); misplaced != "" || cmd.ArgsLenAtDash() >= 0 {
		return true, fmt.Errorf("%s is not for several URLs, which are profiled under the traffic that they have", cmp.Or(misplaced, "--"))
	} else if f.parallel < 1 || f.parallel > 1000 {
		return true, errors.New("--parallel takes a number from 1 to 1000")
	}
	o.Fleet = &fleet.Scrape{Parallel: f.parallel}
	for _, target := range o.Targets {
		urls := make([]*url.URL, 1)
		switch {
		case isURL(target):
			urls[0], err = parseURLArgument(target)
		case isURLList(target):
			urls, err = fleet.ReadURLs(target, parseURLArgument)
		default:
			err = fmt.Errorf("%s is neither a URL nor a file of them, as the other targets are\nto name their source, use --source", target)
		}
		if o.Fleet.URLs = append(o.Fleet.URLs, urls...); err != nil {
			return true, err
		}
	}
	if cmd.Flags().Changed("time") {
		o.Window = o.Time
	}
	if o.Fleet.Header, err = p.requests.header(); err == nil {
		o.Fleet.TLS, err = p.tls.config()
	}
	return true, err
}

// applyQuery takes Pyroscope's URL out of places, which are diagnose's targets or fix's profiles.
func (f *fleetFlags) applyQuery(cmd *cobra.Command, o *optimize.Options, p *programFlags, places *[]string) (err error) {
	i := slices.IndexFunc(*places, isURL)
	switch {
	case f.query == "" && firstGiven(cmd, "query", "from", "to") != "":
		return errors.New(`a range in Pyroscope needs --query, such as '{service_name="shop"}'`)
	case f.query == "" && i >= 0 && cmd.Name() == "fix":
		return errors.New("--profile takes a file or, with --query, the URL of Pyroscope\nto get the files of a running process, use hotline diagnose URL --out DIR")
	case f.query == "":
		return nil
	case i < 0 || slices.ContainsFunc((*places)[i+1:], isURL):
		return errors.New("--query needs one URL, that of Pyroscope: as diagnose's target, or as fix's --profile")
	case p.hasLoad() && firstGiven(cmd, "header", "auth") != "":
		return errors.New("-H and -A would go both to Pyroscope and to the service\nput Pyroscope's user and password in its URL, and the service's headers in --targets")
	}
	q, now := &fleet.Query{Text: f.query}, time.Now()
	var errs [5]error
	q.URL, errs[0] = parseURLArgument((*places)[i])
	q.From, errs[1] = parseMoment("--from", f.from, now)
	q.To, errs[2] = parseMoment("--to", f.to, now)
	q.Header, errs[3] = p.requests.header()
	q.TLS, errs[4] = p.tls.config()
	o.Query, *places = q, slices.Delete(slices.Clone(*places), i, i+1)
	return errors.Join(errs[:]...)
}

// parseMoment reads "now", "90m", "now-2d", Unix milliseconds as Grafana's URLs have them, or a date and time.
func parseMoment(flag, text string, now time.Time) (time.Time, error) {
	ago := strings.TrimLeft(strings.TrimPrefix(strings.ToLower(text), "now"), "-")
	if days, err := strconv.ParseFloat(strings.TrimSuffix(ago, "d"), 64); err == nil && strings.HasSuffix(ago, "d") {
		ago = fmt.Sprintf("%fh", 24*days)
	}
	if d, err := time.ParseDuration(cmp.Or(ago, "0")); err == nil {
		return now.Add(-d), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) == len("1700000000000") {
		return time.UnixMilli(n), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return now, fmt.Errorf("%s takes how long ago, such as 90m or 2d, or a time such as 2026-03-14T15:04:05Z", flag)
}
