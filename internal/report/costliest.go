package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// costliestFunctions shows where the cost goes: the functions that take most by themselves, and then those that take most with their callees.
func (l *layout) costliestFunctions(all []result.Function, benchmarks int) Group {
	const bySelf, byTotal, leastSelf, leastTotal = 7, 3, 0.02, 0.25
	if len(all) == 0 {
		return nil
	}
	shown := all
	if l.Top > 0 && l.form != Page {
		shown = filter(first(all, bySelf), func(f result.Function) bool { return f.Self >= leastSelf })
		above := filter(all[len(shown):], func(f result.Function) bool { return f.Total >= leastTotal })
		slices.SortStableFunc(above, func(a, b result.Function) int { return cmp.Compare(b.Total, a.Total) })
		shown = append(shown, first(above, byTotal)...)
	}
	measure := strings.Replace(all[0].Measure, "cpu", "CPU", 1)
	t := Table{Align: "lrrl", Head: []string{"function", "own " + measure, "total", "called by"}}
	for _, f := range first(shown, l.room(len(shown))) {
		name := f.Function
		if slices.ContainsFunc(shown, func(other result.Function) bool { return other.Function == name && other.Package != f.Package }) {
			name = path.Base(f.Package) + "." + name
		}
		t.Add(shortenPath(name, l.room(30)), percent(f.Self), percent(f.Total), l.callersOf(f))
	}
	return group(t, when(benchmarks > 1, aside(fmt.Sprintf("These shares are the mean of %d benchmarks.", benchmarks))))
}

// callersOf names the main callers. One that has all of the cost needs no share.
func (l *layout) callersOf(f result.Function) string {
	const nearlyAll, minor, room = 0.95, 0.1, 32
	text := ""
	for i, caller := range f.Callers {
		next := caller.Function
		if caller.Share < nearlyAll {
			next = fmt.Sprintf("%s %s", shortenPath(next, l.room(room-4)), percent(caller.Share))
		}
		switch {
		case i == 0:
			text = shortenPath(next, l.room(room))
		case caller.Share >= minor && len(text)+len(next)+2 <= l.room(room):
			text += ", " + next
		}
	}
	return text
}
