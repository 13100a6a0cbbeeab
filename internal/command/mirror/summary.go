package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
)

// Status is a line on the run so far.
func (j *Judge) Status() string {
	r := j.summarise(false)
	return fmt.Sprintf("%s requests, %s compared, %s dropped; %s", result.Grouped(r.Requests), result.Grouped(r.Compared), result.Grouped(r.Dropped), result.Count(len(r.Differences), "difference"))
}

// Result returns the counts, the differences and the verdict so far.
func (j *Judge) Result() *result.Mirror { return j.summarise(true) }

func (j *Judge) summarise(checksSight bool) *result.Mirror {
	j.mu.Lock()
	m, routes := j.counts, maps.Clone(j.routes)
	m.Warnings = slices.Clone(m.Warnings)
	doubt := doubts{unlike: j.unlike}
	j.mu.Unlock()
	m.Schema, m.Command = result.Schema, "mirror"
	m.Requests = m.Compared + m.Dropped + m.HeldBack + m.NotCopied + m.TooLarge + m.Unanswered

	names := slices.Sorted(maps.Keys(routes))
	var anywhere replies.Comparer
	masks := make(map[string]*replies.Comparer)
	for _, name := range names {
		r := routes[name]
		r.mu.Lock()
		defer r.mu.Unlock()
		masks[name] = r.noise()
		anywhere.Mask(masks[name].Masks()...)
	}
	var failures []result.Difference
	for _, name := range names {
		r, noise := routes[name], masks[name].Noise()
		var found, doubtful []replies.Finding
		for _, f := range r.Findings() {
			f.Route, f.Unconfirmed = name, !r.isConfirmed(f.Aspect) && !f.IsGone()
			// Where the old build could not be asked again, as with writes, the values and other routes must tell what varies.
			mayVary := f.Unconfirmed && !f.Aspect.IsShape() && (isOpaque(f.Example) || strings.HasPrefix(f.Field, "header."))
			switch {
			case masks[name].IsBlind(f.Aspect) && !f.IsGone():
			case mayVary && f.Field != "body" && anywhere.IsBlind(f.Aspect) && !anywhere.IsBlind(replies.ValueOf("body")):
				noise = append(noise, f.Field)
			case mayVary && isOpaque(f.Example) && 10*int64(f.Count) >= 9*r.compared:
				doubtful = append(doubtful, f)
			default:
				found = append(found, f)
			}
		}
		for _, f := range doubtful {
			if !slices.ContainsFunc(found, func(other replies.Finding) bool { return other.Field == f.Field }) {
				doubt.opaque++
				found = append(found, f)
			}
		}
		m.Differences, m.Unlisted = append(m.Differences, replies.ByField(found)...), m.Unlisted+r.Unlisted()
		for _, d := range r.failures.Differences() {
			d.Route = name
			failures = append(failures, d)
		}
		m.Noise = mask(mask(m.Noise, noise, name, false), r.Ignored(), name, true)
		if !checksSight {
			continue
		}
		if blind := r.blind(masks[name]); blind > 0 {
			doubt.blind += blind
			m.Warnings = append(m.Warnings, "The bodies of "+name+" are nearly all masked, so little of them was compared.")
		}
	}
	// A build that answers nothing is not known to differ: it may not be there.
	if m.Compared+m.TooLarge > 0 {
		m.Differences = append(m.Differences, failures...)
	}
	if len(failures) > 0 {
		doubt.noAnswer = strings.TrimPrefix(failures[0].Example.New, "none: ")
	}
	slices.SortStableFunc(m.Differences, func(a, b result.Difference) int { return cmp.Compare(b.Count, a.Count) })
	m.Verdict, m.Reason = decide(&m, doubt)
	return &m
}

var opaque = regexp.MustCompile(`^"?[\w+/=.: -]{10,}"?$`)

// isOpaque reports whether both values look like times, ids or nonces.
func isOpaque(e result.DifferenceExample) bool {
	return opaque.MatchString(e.Old) && opaque.MatchString(e.New) && strings.ContainsAny(e.Old+e.New, "0123456789") && max(len(e.Old)-len(e.New), len(e.New)-len(e.Old)) <= 3 ||
		e.Old == traffic.Mask && e.New == traffic.Mask
}

func mask(all []result.Masked, fields []string, route string, ignored bool) []result.Masked {
	const mostListed = 200
	for _, field := range fields {
		if i := slices.IndexFunc(all, func(m result.Masked) bool { return m.Field == field && m.Ignored == ignored }); i >= 0 {
			all[i].Routes = append(all[i].Routes, route)
		} else if len(all) < mostListed {
			all = append(all, result.Masked{Field: field, Routes: []string{route}, Ignored: ignored})
		}
	}
	return all
}

// doubts are what the verdict rests on beside a result's counts and differences.
type doubts struct {
	blind    int64  // responses that were compared with nearly all masked
	unlike   int64  // responses that were too large to compare, and are not the same bytes
	opaque   int    // differences that look like times or ids, and could not be confirmed
	noAnswer string // why the new build gave none, if it failed to
}

// A gap is some requests that say nothing of the new build.
type gap struct {
	count        int64
	what, remedy string
}

// gapsOf returns the gaps, the largest first.
func gapsOf(m *result.Mirror, d doubts) []gap {
	gaps := []gap{
		{m.HeldBack, "were held back", "they may write, and --writes sends them"},
		{m.TooLarge, "had a reply over --max-body", "raise --max-body"},
		{m.NotCopied, "were not copied", "raise --max-body if their bodies are over it; upgrades and other protocols cannot be compared"},
		{m.Dropped, "were dropped", "the new build gave no answer in time, so raise -c, or record them and replay that"},
		{m.Unanswered, "got no whole answer, or no steady one", "see that both builds are up, or raise --timeout"},
		{m.Damaged, "were damaged", "record them again"},
		{m.Refused, "were refused by both builds", "if they want credentials, which a recording masks, give them with -H"},
		{d.blind, "had bodies that are nearly all masked", "send requests with steadier answers, or ignore less"},
	}
	slices.SortStableFunc(gaps, func(a, b gap) int { return cmp.Compare(b.count, a.count) })
	return gaps
}

// decide gives the verdict. "Same" needs all of a file to have been used, and at least half of the requests to have been really compared.
func decide(m *result.Mirror, d doubts) (result.MirrorVerdict, string) {
	responses := result.Grouped(m.Compared) + strings.TrimLeft(result.Count(int(m.Compared), "response"), "0123456789")
	all, told := m.Requests+m.Damaged, m.Compared-m.Refused-d.blind
	switch {
	case len(m.Differences) > d.opaque:
		return result.MirrorDiffers, fmt.Sprintf("in %s, over the %s compared", result.Count(len(m.Differences)+m.Unlisted, "way"), responses)
	case m.Unlisted > 0:
		return result.MirrorCannotTell, "so many fields vary that " + result.Count(m.Unlisted, "difference") + " could not be followed; --ignore the object that holds them"
	case d.opaque > 0:
		return result.MirrorCannotTell, "all that differs looks like times or ids, but the old build could not be asked again to be sure; if they are, name them with --ignore"
	case all == 0:
		return result.MirrorCannotTell, "no request came"
	case m.Compared == 0 && d.noAnswer != "":
		return result.MirrorCannotTell, "the new build gave no answer: " + d.noAnswer
	case 2*told < all:
		largest := gapsOf(m, d)[0]
		return result.MirrorCannotTell, fmt.Sprintf("only %s of %s requests could show a difference, as %s %s; %s",
			result.Grouped(told), result.Grouped(all), result.Grouped(largest.count), largest.what, largest.remedy)
	case d.unlike > 0:
		return result.MirrorCannotTell, fmt.Sprintf("there was no difference in %s, but %s over --max-body did not come as the same bytes; raise --max-body", responses, result.Grouped(d.unlike))
	case m.Partial != "":
		return result.MirrorCannotTell, fmt.Sprintf("there was no difference in %s, but %s", responses, m.Partial)
	}
	return result.MirrorSame, "no difference in " + responses
}
