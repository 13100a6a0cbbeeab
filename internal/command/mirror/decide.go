package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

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

// decide gives the verdict. "Same" needs all of a file to have been used, and at least half of the requests to have been compared in earnest.
func decide(m *result.Mirror, d doubts) (result.MirrorVerdict, string) {
	responses := result.Grouped(m.Compared) + strings.TrimLeft(result.Count(int(m.Compared), "response"), "0123456789")
	all, told := m.Requests+m.Damaged, m.Compared-m.Refused-d.blind
	switch {
	case len(m.Differences) > d.opaque:
		return result.MirrorDiffers, fmt.Sprintf("in %s, over the %s compared", result.Count(len(m.Differences), "way"), responses)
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
