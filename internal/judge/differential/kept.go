package differential

// This file keeps what a search has found, so that the search of a second try at a function begins there.

import (
	"reflect"
	"slices"

	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/workspace/store"
)

// keptCounterexamples returns the latest to changes of a package.
func keptCounterexamples(kept *store.Store, importPath string) []value.History {
	histories, _ := store.Load[[]value.History](kept, store.Key{"counterexamples", importPath})
	return histories
}

func keepCounterexample(kept *store.Store, importPath string, h value.History) {
	const most = 100
	histories := slices.DeleteFunc(keptCounterexamples(kept, importPath), func(other value.History) bool { return reflect.DeepEqual(other, h) })
	histories = slices.Insert(histories, 0, h)
	store.Save(kept, store.Key{"counterexamples", importPath}, histories[:min(len(histories), most)])
}

// poolKey names the old code, and the functions of it that are edited.
func (s *scope) poolKey() store.Key {
	var edited []string
	for key, fn := range s.new.changed {
		if fn.Edited != nil && !fn.IsNew {
			edited = append(edited, key)
		}
	}
	if !s.MayResume || len(edited) == 0 {
		return nil
	}
	slices.Sort(edited)
	return store.Key{"pool", s.host.Listed.ImportPath, s.From.SourceID()}.With(edited...)
}

// keepPool saves the histories that have reached most, the smallest first.
func (s *search) keepPool() {
	const mostEach = 300
	var histories []value.History
	seen := make(map[*entry]bool)
	for _, e := range slices.Concat(s.public.cores, spread(s.public.favoured, mostEach), spread(s.public.all, mostEach)) {
		if !seen[e] && e.weight <= 4*light {
			seen[e], histories = true, append(histories, e.history)
		}
	}
	if len(histories) > 0 && s.ctx.Err() == nil {
		store.Save(s.Kept, s.poolKey(), histories)
	}
}
