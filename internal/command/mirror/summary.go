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
		m.Differences = append(m.Differences, replies.ByField(found)...)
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
