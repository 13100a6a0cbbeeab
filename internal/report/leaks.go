package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// leaks has a card for each thing that grows. The lines that fill one map or slice are one leak to its owner.
func (l *layout) leaks(w *result.Watch) (cards Group) {
	for i, lines := range byContainer(w.Leaks) {
		leak := lines[0]
		course := Series{Name: position(leak.Position)}
		for _, point := range leak.Course {
			course.add(point.At, float64(point.Amount))
		}
		chart := overTime("What this line holds", inBytes, course)
		if leak.Kind == result.GoroutineLeak {
			chart = overTime("Goroutines stuck there", number, course)
		}
		link := linkToLeak(leak, w.Target)
		facts := Facts{{Name: "growth", Text: link.Note}}
		if stuck := leak.Stuck; stuck != nil {
			facts = append(facts, Fact{Name: "stuck", Text: position(stuck.Position) + "  " + stuck.Function, Source: stuck.Source})
		}
		facts.add("in", leak.State)
		facts.add("held by", chainText(leak.HeldBy))
		var others Block
		if len(lines) > 1 {
			facts.add("in all", growthOfAll(lines))
			others = l.otherLines(lines[1:], w.Target)
		}
		cards = append(cards, Card{
			ID: fmt.Sprint("leak-", i+1), Label: "Leak", Style: Bad, Title: position(leak.Position), Function: leak.Function, Source: leak.Source, Tag: string(leak.Kind),
			Blocks: group(facts, others, charts(chart)), Link: link,
		})
	}
	return cards
}

// byContainer puts together the heap leaks that one map, slice or channel holds, and keeps their order.
func byContainer(leaks []result.Leak) (groups [][]result.Leak) {
	for _, leak := range leaks {
		i := slices.IndexFunc(groups, func(g []result.Leak) bool {
			return containerOf(leak) != nil && slices.Equal(containerOf(leak), containerOf(g[0]))
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], leak)
	}
	return groups
}

// containerOf returns a heap leak's chain up to its first element or key, or nil if it has none.
func containerOf(leak result.Leak) []string {
	i := slices.IndexFunc(leak.HeldBy, func(step string) bool { return step[0] == '[' })
	if i < 0 || leak.Kind != result.HeapLeak {
		return nil
	}
	return leak.HeldBy[:i]
}

func growthOfAll(lines []result.Leak) string {
	var sum float64
	for _, leak := range lines {
		sum += leak.PerSecond
	}
	container := containerOf(lines[0])
	return fmt.Sprintf("%s grows by %s a second, from this line and %d more.", chainText(container), bytesText(sum), len(lines)-1)
}

func (l *layout) otherLines(lines []result.Leak, target string) Table {
	t, shown := Table{Align: "lrl", Head: []string{"line", "a second", "held in"}, Links: map[int]*Link{}}, lines
	if l.Top > 0 {
		shown = first(lines, l.room(5))
	}
	for i, leak := range shown {
		t.Add(shortenPath(position(leak.Position), l.room(30)), bytesText(leak.PerSecond), shortenPath(chainText(leak.HeldBy[len(containerOf(leak)):]), l.room(32)))
		t.Links[i] = linkToLeak(leak, target)
	}
	t.addMore(len(lines) - len(shown))
	return t
}

func linkToLeak(leak result.Leak, target string) *Link {
	link := &Link{Position: leak.Position, Workload: target, Measure: hotspot.MeasureLive}
	link.Note = fmt.Sprintf("The heap grows by %s a second, to %s so far.", bytesText(leak.PerSecond), bytesText(leak.Now))
	if leak.Kind == result.GoroutineLeak {
		link.Measure = hotspot.MeasureGoroutines
		link.Note = fmt.Sprintf("Goroutines started here grow by %s a second, to %s so far.", perSecond(leak.PerSecond), result.Grouped(leak.Now))
	}
	return link
}

// chainText writes a chain as a Go expression, as far as it is one.
func chainText(chain []string) (text string) {
	for i, step := range chain {
		switch {
		case i == 0:
		case step == "…":
			step = " … "
		case chain[i-1] == "…":
			step = strings.TrimPrefix(step, ".")
		case strings.HasPrefix(step, "closure "):
			step = ", a " + step
		case step[0] != '.' && step[0] != '[' || strings.HasPrefix(chain[i-1], "closure "):
			step = ", variable " + strings.TrimPrefix(step, ".")
		}
		text += step
	}
	return text
}
