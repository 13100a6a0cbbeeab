package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/profile/holders"
	"github.com/hotline/hotline/internal/profile/leaks"
	"github.com/hotline/hotline/internal/result"
)

// listLeaks adds the leaks to the result, each with what holds it. A little memory that leaked goroutines hold is no leak of its own.
func (w *watcher) listLeaks(ctx context.Context, p holders.Process) {
	all := w.evidence.Leaks
	chains, wasSearched := w.findHolders(ctx, p)
	holds := func(goroutines leaks.Leak, chain holders.Chain) bool {
		return slices.ContainsFunc(goroutines.Functions, chain.StartsIn)
	}
	for i, leak := range all {
		described, chain := w.describeLeak(leak), chains[i]
		if j := slices.IndexFunc(chains, func(chain holders.Chain) bool { return holds(leak, chain) }); j >= 0 {
			chain = chains[j]
		}
		isTheirs := slices.ContainsFunc(all, func(goroutines leaks.Leak) bool { return holds(goroutines, chain) })
		if leak.MayBeIncidental && isTheirs {
			continue
		}
		if wasSearched && chain == nil && leak.Kind == result.HeapLeak {
			w.Warn(fmt.Sprintf("No variable was found that holds the memory from %s:%d. It may have been dropped since, or wait for a finalizer.", described.File, described.Position.Line))
		}
		described.HeldBy = result.List[string](chain)
		w.result.Leaks = append(w.result.Leaks, described)
	}
}

// findHolders returns a chain, or nil, for each leak. The verdict stands without them, so a failure is only a note.
func (w *watcher) findHolders(ctx context.Context, p holders.Process) (_ []holders.Chain, wasSearched bool) {
	const lead = "What holds the leak is not known: "
	none := make([]holders.Chain, len(w.evidence.Leaks))
	switch {
	case w.crash != nil || !slices.ContainsFunc(w.evidence.Leaks, func(leak leaks.Leak) bool { return leak.Kind == result.HeapLeak }):
		return none, false
	case p.PID == 0:
		w.Warn(lead + "hotline can read the memory only of a process on this machine, and could not find this one there.")
		return none, false
	case !p.IsChild && !w.options.MayPause:
		w.result.CanPause = true
		return none, false
	}
	w.Progress.Step("finding what holds the leak")
	var all []holders.Leak
	for _, leak := range w.evidence.Leaks {
		all = append(all, leak.Stacks)
	}
	chains, err := holders.Find(ctx, p, all)
	if err != nil {
		w.Warn(fmt.Sprintf("%s%v.", lead, err))
		return none, false
	}
	return chains, true
}
