package report

import (
	"fmt"

	"github.com/hotline/hotline/internal/result"
)

// routes has a row for each of a service's routes, and below it one for each of its hot lines.
func (l *layout) routes(all []result.Route) Group {
	if len(all) == 0 {
		return nil
	}
	t := Table{Align: "lrrr", Head: []string{"route", "CPU", "requests", "CPU each"}}
	shown, rest := all, 1.0
	if l.Top > 0 {
		shown = first(all, l.room(8))
	}
	for _, route := range all {
		rest -= route.Share.CPU
	}
	for _, route := range shown {
		t.Add(Shorten(route.Route, l.room(52)), percent(route.Share.CPU), result.Grouped(route.Requests), timeText(route.CPUPerRequest))
		for _, line := range route.Lines {
			t.Add("\u00a0\u00a0"+Shorten(position(line.Position)+" "+line.Function, l.room(50)), percent(line.Share.CPU))
		}
	}
	t.addMore(len(all) - len(shown))
	return Group{t, aside(fmt.Sprintf("The other %s of the CPU is outside the handlers, as in reading requests and collecting garbage.", percent(max(0, rest))))}
}
