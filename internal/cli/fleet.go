package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/diagnose"
	"github.com/hotline/hotline/internal/profile/fleet"
	"github.com/hotline/hotline/internal/textfile"
)

// fleetFlags are for the profiles of many processes.
type fleetFlags struct {
	query, from, to string
	parallel        int
}

func (f *fleetFlags) addQuery(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.query, "query", "", "read the profiles with these `labels` from the Pyroscope server at the URL, such as '{service_name=\"shop\"}'")
	cmd.Flags().StringVar(&f.from, "from", "1h", "start of the --query range: a `time`, or how long ago")
	cmd.Flags().StringVar(&f.to, "to", "now", "end of the --query range: a `time`, or how long ago")
}

func (f *fleetFlags) addScrape(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.parallel, "parallel", 16, "how many URLs to profile at the same time")
}

// readURLList returns nothing for a target that is not a list of URLs, such as a profile.
func readURLList(target string) ([]*url.URL, error) {
	const largest = 8 << 20
	info, err := os.Stat(target)
	isStream := target == "-" || err == nil && info.Mode()&os.ModeNamedPipe != 0
	if !isStream && (err != nil || !info.Mode().IsRegular() || info.Size() > largest) {
		return nil, nil
	}
	text, err := textfile.ReadText(target, largest)
	if err != nil {
		return nil, err
	}
	isAddress := func(word string) bool { return isURL(word) && utf8.ValidString(word) || net.ParseIP(word) != nil }
	urls, err := fleet.ParseURLs(text, isAddress, func(word string) (*url.URL, error) {
		if net.ParseIP(word) != nil {
			return nil, fmt.Errorf("%s lacks its port, as in %s", word, net.JoinHostPort(word, "6060"))
		}
		return parseURLArgument(word)
	})
	if err != nil {
		return nil, fmt.Errorf("%s, %w", target, err)
	} else if urls == nil && isStream {
		return nil, fmt.Errorf("%s does not start with a URL, such as http://10.0.0.7:6060\na profile must be in a file", target)
	}
	return urls, nil
}

// scrapeTargets returns the URLs that the targets name, unless they are one URL or have none.
func scrapeTargets(targets []string) (all []*url.URL, err error) {
	if len(targets) == 1 && isURL(targets[0]) {
		return nil, nil
	}
	var other string
	for _, target := range targets {
		urls := make([]*url.URL, 1)
		if isURL(target) {
			urls[0], err = parseURLArgument(target)
		} else if urls, err = readURLList(target); urls == nil {
			other = target
		}
		if all = append(all, urls...); err != nil {
			return nil, err
		}
	}
	if all != nil && other != "" {
		return nil, fmt.Errorf("%s is neither a URL nor a file of them, as the other targets are\nto name their source, use --source", other)
	}
	return all, nil
}

// applyScrape sets the fleet in o, if the targets are one.
func (f *fleetFlags) applyScrape(cmd *cobra.Command, o *diagnose.Options, p *programFlags) (isFleet bool, err error) {
	if cmd.Flags().Lookup("parallel") == nil {
		return false, nil
	}
	urls, err := interruptible(cmd.Context(), func() ([]*url.URL, error) { return scrapeTargets(o.Patterns) })
	if urls == nil {
		return err != nil, err
	}
	if misplaced := firstGiven(cmd, "url", "targets", "rate", "concurrency", "stdin", "race", "bench", "run"); misplaced != "" || cmd.ArgsLenAtDash() >= 0 {
		return true, fmt.Errorf("%s is not for several URLs, which are profiled under the traffic that they have", cmp.Or(misplaced, "--"))
	} else if f.parallel < 1 || f.parallel > 1000 {
		return true, errors.New("--parallel takes a number from 1 to 1000")
	}
	o.Fleet = &fleet.Scrape{URLs: urls, Parallel: f.parallel}
	if cmd.Flags().Changed("time") {
		o.Window = o.Time
	}
	if o.Fleet.Header, err = p.requests.header(); err == nil {
		o.Fleet.TLS, err = p.tls.config()
	}
	return true, err
}

// applyQuery takes Pyroscope's URL out of places, which are diagnose's targets or fix's profiles.
func (f *fleetFlags) applyQuery(cmd *cobra.Command, o *diagnose.Options, p *programFlags, places *[]string) (err error) {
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
	case cmd.Name() == "diagnose" && len(*places) > 1:
		return errors.New("with --query, the URL must be the only target\nto name the source, use --source")
	case cmd.Name() == "diagnose" && firstGiven(cmd, "time", "parallel", "url", "targets", "race", "bench", "run") != "":
		return errors.New("with --query, nothing is run or scraped\nto choose the range, use --from and --to")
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
	if errs[1] == nil && errs[2] == nil && !q.From.Before(q.To) {
		return fmt.Errorf("--from %s is not before --to %s", f.from, f.to)
	}
	o.Query, *places = q, slices.Delete(slices.Clone(*places), i, i+1)
	return errors.Join(errs[:]...)
}

var daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)

// parseMoment reads "now", "90m", "now-2d", Unix time in seconds or milliseconds, or a date and time.
func parseMoment(flag, text string, now time.Time) (time.Time, error) {
	ago := daysOrWeeks.ReplaceAllStringFunc(strings.TrimLeft(strings.TrimPrefix(strings.ToLower(text), "now"), "-"), func(part string) string {
		if n, err := strconv.ParseFloat(part[:len(part)-1], 64); err == nil {
			return fmt.Sprintf("%fh", n*map[byte]float64{'d': 24, 'w': 7 * 24}[part[len(part)-1]])
		}
		return part
	})
	if d, err := time.ParseDuration(cmp.Or(ago, "0")); err == nil {
		return now.Add(-d), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) == len("1700000000000") {
		return time.UnixMilli(n), nil
	} else if err == nil && len(text) == len("1700000000") {
		return time.Unix(n, 0), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return now, fmt.Errorf("%s takes how long ago, such as 90m or 2d, or a time such as 2026-03-14T15:04:05Z", flag)
}
