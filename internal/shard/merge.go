package shard

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/load"
	"github.com/hotline/hotline/internal/result"
)

type merger struct {
	plan   Plan
	sum    load.Sum
	starts map[int]time.Time // of the shards so far
	notes  map[string][]int  // the shards that each is true of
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
	if len(m.starts) == 0 {
		return nil, fmt.Errorf("the logs have no whole result of a pod, and %d that are cut or damaged\nwait until the Job has ended, and give kubectl logs --tail=-1", broken)
	}
	out := m.sum.Result(thresholds)
	out.Shards = &result.Shards{Of: m.plan.Pods}
	for index := range m.plan.Pods {
		if _, ok := m.starts[index]; !ok {
			out.Shards.Missing = append(out.Shards.Missing, index)
		}
	}
	if missing := out.Shards.Missing; len(missing) > 0 {
		text := fmt.Sprintf("Missing: %s, of %d. The figures are of the others alone.", name(missing), m.plan.Pods)
		if broken > 0 {
			text += fmt.Sprintf(" The logs have %s cut or damaged; kubectl logs needs --tail=-1.", result.Count(broken, "result"))
		}
		out.Warnings = append(out.Warnings, text)
	}
	const mostNotes = 12
	for i, note := range slices.Sorted(maps.Keys(m.notes)) {
		if i < mostNotes {
			out.Warnings = append(out.Warnings, "In "+name(m.notes[note])+": "+note)
		}
	}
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
	note := func(text string) { m.notes[text] = append(m.notes[text], r.Index) }
	switch earlier, isKnown := m.starts[r.Index]; {
	case len(m.starts) > 0 && (r.Plan.Pods != m.plan.Pods || !r.Plan.Start.Equal(m.plan.Start)):
		return errors.New("the logs are of two runs, which were to start at " + m.plan.Start.Format(time.RFC3339) + " and at " + r.Plan.Start.Format(time.RFC3339))
	case isKnown && earlier.Equal(r.Part.Start):
		return nil // the same log twice
	case isKnown:
		note("It ran twice, and only one run is counted.")
		return nil
	}
	m.plan, m.starts[r.Index] = r.Plan, r.Part.Start
	m.sum.Add(r.Part, r.Plan.Start)
	rate := load.Rate{From: r.Part.Load.Plan.RateFrom * float64(r.Plan.Pods)}
	if late := r.Part.Start.Sub(r.Plan.startOf(rate, r.Index)); late > time.Second {
		note(fmt.Sprintf("It started %v late, so the whole rate was not reached for all of the time. Raise --start-in.", late.Round(time.Second)))
	}
	if r.Part.Load.Interrupted {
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
