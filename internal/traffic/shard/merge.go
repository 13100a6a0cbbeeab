package shard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
)

type merger struct {
	first     record
	isPartial bool // the shards did not all send once, for all of the time
	sum       load.Sum
	starts    map[int]time.Time // of the shards so far
	notes     map[string][]int  // the shards that each is true of
}

// Merge adds up the records in the pods' logs, which are files or "-" for standard input.
func Merge(paths []string, thresholds load.Thresholds) (*result.Load, error) {
	m := &merger{starts: map[int]time.Time{}, notes: map[string][]int{}}
	reader := &logReader{waiting: map[string]map[int][]byte{}, found: m.add}
	for _, path := range paths {
		if err := readFile(reader, path); err != nil {
			return nil, err
		}
	}
	broken := reader.damaged + len(reader.waiting)
	why := ""
	if broken > 0 {
		why = fmt.Sprintf("\nThe logs have %s cut or damaged; kubectl logs needs --tail=-1.", result.Count(broken, "result"))
	}
	for _, complaint := range reader.complaints {
		why += "\nA pod ended with: " + complaint
	}
	if len(m.starts) == 0 {
		return nil, errors.New("the logs have no whole result of a pod" + cmp.Or(why, "\nwait until the Job has ended"))
	}
	pods := m.first.Plan.Pods
	if m.isPartial || len(m.starts) < pods {
		thresholds.Shortfall = "Not every shard sent its share once and on time, so the thresholds were not tested against the requested load. Run the Job again."
	}
	out := m.sum.Result(thresholds)
	doubts := out.Warnings
	out.Warnings = nil
	out.Shards = &result.Shards{Of: pods}
	for index := range pods {
		if _, ok := m.starts[index]; !ok {
			out.Shards.Missing = append(out.Shards.Missing, index)
		}
	}
	if missing := out.Shards.Missing; len(missing) > 0 {
		out.Warnings = append(out.Warnings, fmt.Sprintf("Missing: %s, of %d. The figures cover only the other shards. Without --ignore-errors, kubectl logs stops at the first pod that it cannot read.", name(missing), pods)+why)
	}
	const mostNotes = 12
	for i, note := range slices.Sorted(maps.Keys(m.notes)) {
		if i < mostNotes {
			out.Warnings = append(out.Warnings, "In "+name(m.notes[note])+": "+note)
		}
	}
	out.Warnings = append(out.Warnings, doubts...)
	return out, nil
}

func readFile(reader *logReader, path string) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	if err := reader.read(file); err != nil {
		return fmt.Errorf("cannot merge %s: %w", path, err)
	}
	return nil
}

func (m *merger) add(r record) error {
	note := func(text string) {
		if !slices.Contains(m.notes[text], r.Index) {
			m.notes[text] = append(m.notes[text], r.Index)
		}
	}
	switch earlier, isKnown := m.starts[r.Index]; {
	case len(m.starts) == 0:
		m.first = record{Plan: r.Plan, Load: r.Load}
	case !r.Plan.Start.Equal(m.first.Plan.Start):
		return errors.New("the logs are of two runs, which were to start at " + m.first.Plan.Start.Format(time.RFC3339) + " and at " + r.Plan.Start.Format(time.RFC3339))
	case r.Plan.Pods != m.first.Plan.Pods || r.Load != m.first.Load:
		return errors.New("the logs are of two runs, with different loads")
	case isKnown && earlier.Equal(r.Part.Start):
		return nil // the same log twice
	case isKnown:
		m.isPartial = true
		note("It ran twice, and only one run is counted.")
		return nil
	}
	m.starts[r.Index] = r.Part.Start
	m.sum.Add(r.Part, r.Plan.Start)
	if late := r.Part.Start.Sub(r.Plan.Start); late > max(time.Second, r.Part.Load.Plan.Duration/50) {
		m.isPartial = true
		note(fmt.Sprintf("It started %v late, so the whole rate was not reached for all of the time. Raise --start-in.", late.Round(time.Second)))
	}
	if r.Part.Load.Interrupted {
		m.isPartial = true
		note("It was stopped early.")
	}
	for _, warning := range r.Part.Load.Warnings {
		note(warning)
	}
	return nil
}

func name(shards []int) string {
	slices.Sort(shards)
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(shards), "[]"), " ", ", ")
	if len(shards) == 1 {
		return "shard " + numbers
	}
	return "shards " + numbers
}
