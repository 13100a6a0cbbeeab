package recorded

import (
	"cmp"
	"slices"

	"github.com/hotline/hotline/internal/rt/capture"
	"github.com/hotline/hotline/internal/rt/value"
)

// A Collector takes what one process sends of one function.
type Collector struct {
	Recording
	known     map[int]*known // by the process's id
	threshold uint64
	failures  []uint64    // their draws
	replaced  map[int]int // the early states of lasting objects, each with the last
}

// A known is an object of the process, with its states so far.
type known struct {
	value.Value       // as it was last sent
	states      []int // in Objects
	children    []int // the states that the last of those refers to
	isNew       bool  // it has no state for Value yet
	isLasting   bool
}

func (k *known) state() int { return k.states[len(k.states)-1] }

// NewCollector returns one for a function with some parameters.
func NewCollector(params []string) *Collector {
	return &Collector{Recording: Recording{Params: params, IsLasting: map[int]bool{}, Shapes: map[string][]string{}}, known: map[int]*known{}, replaced: map[int]int{}}
}

// Add takes the next message.
func (c *Collector) Add(m capture.Message) {
	for _, stream := range m.Streams {
		c.Objects[c.known[stream.ID].state()], c.IsCut = stream.Value, c.IsCut || m.IsCut
		delete(c.known, stream.ID)
	}
	if len(m.Streams) > 0 {
		return
	}
	if c.threshold, c.Made = m.Threshold, m.Calls; m.Failure != "" {
		c.failures, c.Failure = append(c.failures, m.Draw), m.Failure
		return
	}
	for _, shape := range m.Shapes {
		c.Shapes[shape.Type] = append(c.Shapes[shape.Type], shape.Fields)
	}
	for _, o := range m.Objects {
		c.known[o.ID] = cmp.Or(c.known[o.ID], new(known))
		c.known[o.ID].Value, c.known[o.ID].isNew = o.Value, true
	}
	for _, id := range m.Lasting {
		k := c.known[id]
		if k.isLasting = true; len(k.states) == 0 {
			k.states, c.Objects = []int{len(c.Objects)}, append(c.Objects, value.Value{})
		}
		for _, state := range k.states {
			c.replaced[state], c.IsLasting[k.state()] = k.state(), true
		}
	}
	roots := value.Value{Items: slices.Concat(m.Args, m.Variables)}
	c.addStates(&roots, m.IsFull || len(m.Lasting) > 0)
	c.link(&roots)
	c.Calls, c.LacksOptional = append(c.Calls, Call{roots.Items[:len(m.Args)], m.Draw}), m.LacksOptional
	if m.IsFull {
		c.Variables = roots.Items[len(m.Args):]
	}
}

// addStates gives a new one to each object that has changed, and to all that lead to those. A lasting object's is replaced instead.
func (c *Collector) addStates(roots *value.Value, entersLasting bool) {
	var found, stale []*known
	parents := make(map[*known][]*known)
	enter := func(from *known) func(*value.Value) {
		n := 0
		return func(ref *value.Value) {
			k := c.known[ref.Step]
			if parents[k] == nil && (entersLasting || !k.isLasting) {
				found = append(found, k)
			}
			parents[k] = append(parents[k], from)
			// Another call may have come to the child by itself.
			if n++; from != nil && !from.isNew && (len(k.states) == 0 || from.children[n-1] != k.state()) {
				from.isNew = true
			}
		}
	}
	eachRef(roots, enter(nil))
	for i := 0; i < len(found); i++ {
		if eachRef(&found[i].Value, enter(found[i])); found[i].isNew {
			stale = append(stale, found[i])
		}
	}
	for i := 0; i < len(stale); i++ {
		if stale[i].isLasting {
			continue
		}
		stale[i].states, c.Objects = append(stale[i].states, len(c.Objects)), append(c.Objects, value.Value{})
		for _, parent := range parents[stale[i]] {
			if parent != nil && !parent.isNew {
				parent.isNew, stale = true, append(stale, parent)
			}
		}
	}
	for _, k := range stale {
		c.Objects[k.state()] = k.Clone()
		k.children, k.isNew = c.link(&c.Objects[k.state()]), false
	}
}

// link makes each Ref in a value count states, and returns those.
func (c *Collector) link(v *value.Value) (states []int) {
	eachRef(v, func(ref *value.Value) {
		ref.Step = c.known[ref.Step].state()
		states = append(states, ref.Step)
	})
	return states
}

// Finish returns the sample.
func (c *Collector) Finish() *Recording {
	r := &c.Recording
	r.Calls = slices.DeleteFunc(r.Calls, func(call Call) bool { return call.draw >= c.threshold })
	slices.SortFunc(r.Calls, func(a, b Call) int { return cmp.Compare(a.draw, b.draw) })
	r.Failed = len(slices.DeleteFunc(c.failures, func(draw uint64) bool { return draw >= c.threshold }))
	lists := [][]value.Value{r.Objects, r.Variables}
	for _, call := range r.Calls {
		lists = append(lists, call.Args)
	}
	for _, list := range lists {
		eachRef(&value.Value{Items: list}, func(ref *value.Value) {
			if last, ok := c.replaced[ref.Step]; ok {
				ref.Step = last
			}
		})
	}
	return r
}
