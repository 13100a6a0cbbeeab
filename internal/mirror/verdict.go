package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/replies"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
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
		anywhere.Mask(masks[name].Noise())
	}
	var blind int64
	var failures []result.Difference
	doubtful := 0
	for _, name := range names {
		r, noise := routes[name], masks[name].Noise()
		for _, d := range r.Differences() {
			d.Route, d.Unconfirmed = name, !r.isConfirmed(d.Field)
			// Where the old build could not be asked again, as with writes, the values and other routes must tell what varies.
			mayVary := d.Unconfirmed && (isOpaque(d.Example) || strings.HasPrefix(d.Field, "header."))
			switch {
			case masks[name].IsBlind(d.Field):
				continue
			case mayVary && d.Field != "body" && anywhere.IsBlind(d.Field) && !anywhere.IsBlind("body"):
				noise = append(noise, d.Field)
				continue
			case mayVary && isOpaque(d.Example) && 10*int64(d.Count) >= 9*r.compared:
				doubtful++
			}
			m.Differences = append(m.Differences, d)
		}
		for _, d := range r.failures.Differences() {
			d.Route = name
			failures = append(failures, d)
		}
		m.Noise = mask(mask(m.Noise, noise, name, false), r.Ignored(), name, true)
		if checksSight && replies.SeesTooLittle(masks[name].Sight(r.sample)) {
			blind += r.compared
			m.Warnings = append(m.Warnings, "The bodies of "+name+" are nearly all masked, so little of them was compared.")
		}
	}
	// A build that answers nothing is not known to differ: it may not be there.
	if m.Compared > 0 {
		m.Differences = append(m.Differences, failures...)
	}
	slices.SortStableFunc(m.Differences, func(a, b result.Difference) int { return cmp.Compare(b.Count, a.Count) })
	m.Verdict, m.Reason = verdictOn(&m, blind, doubtful, failures)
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

func verdictOn(m *result.Mirror, blind int64, doubtful int, failures []result.Difference) (result.MirrorVerdict, string) {
	compared := result.Grouped(m.Compared)
	responses := compared + strings.TrimLeft(result.Count(int(m.Compared), "response"), "0123456789")
	switch {
	case len(m.Differences) > doubtful:
		return result.MirrorDiffers, fmt.Sprintf("in %s, over the %s compared", result.Count(len(m.Differences), "way"), responses)
	case doubtful > 0:
		return result.MirrorCannotTell, "all that differs looks like times or ids, but the old build could not be asked again to be sure"
	case m.Requests == 0:
		return result.MirrorCannotTell, "no request came"
	case m.Compared == 0 && len(failures) > 0:
		return result.MirrorCannotTell, "the new build gave no answer: " + strings.TrimPrefix(failures[0].Example.New, "none: ")
	case m.Compared == 0 && m.HeldBack > 0:
		return result.MirrorCannotTell, "nothing was compared, as requests that may write are held back; --writes sends them"
	case m.Compared == 0 && m.Dropped > 0:
		return result.MirrorCannotTell, "the new build gave no answer in time"
	case m.Compared == 0:
		return result.MirrorCannotTell, "nothing could be compared"
	case m.Dropped+m.Unanswered > m.Compared:
		return result.MirrorCannotTell, fmt.Sprintf("there was no difference in %s, but most copies were dropped or not answered", responses)
	case 2*m.Refused > m.Compared:
		return result.MirrorCannotTell, fmt.Sprintf("both builds refused %s of %s requests; if they want credentials, which a recording masks, give them with -H", result.Grouped(m.Refused), compared)
	case 2*blind > m.Compared:
		return result.MirrorCannotTell, "most bodies vary so much by themselves, or are so far ignored, that they could not be compared"
	}
	return result.MirrorSame, "no difference in " + responses
}
