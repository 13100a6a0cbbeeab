package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// HotLine takes the cost that no other rule claims.
var HotLine = &rule.Rule{
	Cause: "hot-line",
	Title: "A costly line with none of the known causes",
	Why: "The line takes a large share of the time, the allocation or the waiting, and no rule knows " +
		"its pattern. The finding says what the cost beneath the line is made of.",
	Traps: []string{
		"The line may be as fast as it can be, and only run too often: look at its callers.",
	},
	Match: func(s rule.Site) []rule.Match {
		m := rule.Match{Claims: rule.Everything}
		m.Summary, m.Remedy = describeCost(s.Spot.Samples)
		if len(s.Nodes) > 0 {
			m = m.WithCount(s.Nodes[0])
		}
		return []rule.Match{m}
	},
}

// MainCalls returns the lines in other functions that much of a hot-line's cost comes through. To call it less often is one remedy.
func (f *Finding) MainCalls() []Place {
	const most, much = 2, 0.2
	weights := make(map[Place]float64)
	for _, sample := range f.Samples {
		if f.Rule == HotLine && f.file != nil && len(sample.Callers) > 0 {
			from := Place{sample.Callers[0].File, sample.Callers[0].Line}
			if from.File != f.File || f.file.FunctionAt(from.Line) != f.Function {
				weights[from] += sample.Share.Weight()
			}
		}
	}
	calls := slices.DeleteFunc(heaviestFirst(weights), func(at Place) bool { return weights[at] < much*rule.Weigh(f.Samples) })
	return calls[:min(len(calls), most)]
}

// deeperCost says what the time beneath a callee is mostly made of, or returns "".
func deeperCost(samples []hotspot.Sample, activityName func(hotspot.Sample) string, name string) string {
	const much = 0.35
	kinds := map[string][]string{
		"allocation": {"runtime.mallocgc"}, "system calls": {"syscall.", "internal/runtime/syscall"}, "reflection": {"reflect."},
		"map lookups": {"runtime.mapaccess"}, "copying": {"runtime.memmove"}, "building errors": {"fmt.Errorf", "time.newParseError", "strconv.syntaxError"},
	}
	parts, total := make(map[string]float64), 0.0
	for _, s := range samples {
		if len(s.Callees) == 0 || s.Callees.Enters("runtime.", "reflect.") || activityName(s) != name {
			continue
		}
		total += s.Share.CPU
		parts["allocation"] += s.Share.GC
		for kind, prefixes := range kinds {
			if s.Callees[1:].Has(prefixes...) && s.Share.GC == 0 {
				parts[kind] += s.Share.CPU
			}
		}
	}
	if top := rule.Largest(parts); total > leastDescribed && !strings.Contains(name, " within ") && strings.Contains(name, ".") && parts[top[0]] > much*total {
		return fmt.Sprintf("Within %s, %.0f%% of the time is %s.", name, 100*parts[top[0]]/total, top[0])
	}
	return ""
}

const leastDescribed = 0.05

// describeCost says what a line's cost is made of.
func describeCost(samples []hotspot.Sample) (summary, remedy string) {
	times, bytes, waits := map[string]float64{}, map[string]float64{}, map[string]float64{}
	weights, remedies := map[string]float64{}, map[string]string{}
	allocator := newObjects
	for _, a := range allocating {
		if slices.ContainsFunc(samples, func(s hotspot.Sample) bool { return s.Callees.Enters(a.prefixes...) }) {
			allocator = a
		}
	}
	for _, s := range samples {
		a := activityOf(s, allocator)
		times[a.name] += s.Share.CPU
		bytes[a.name] += s.Share.Bytes + s.Share.Live
		waits[a.name] += s.Share.Wait + s.Share.Goroutines
		weights[a.name] += s.Share.Weight()
		remedies[a.name] = a.remedy
	}
	var sentences []string
	if parts := mainParts(waits); parts != "" {
		sentences = append(sentences, "Goroutines block here, in "+parts+".")
	}
	switch time, memory := mainParts(times), mainParts(bytes); {
	case time != "" && time == memory:
		sentences = append(sentences, "The time and the memory go to "+time+".")
	case time != "" && memory != "":
		sentences = append(sentences, "The time goes to "+time+"; the memory to "+memory+".")
	case time != "":
		sentences = append(sentences, "The time goes to "+time+".")
	case len(sentences) == 0:
		sentences = append(sentences, "The memory goes to "+cmp.Or(memory, rule.Largest(weights)[0])+".")
	}
	if deeper := deeperCost(samples, func(s hotspot.Sample) string { return activityOf(s, allocator).name }, rule.Largest(times)[0]); deeper != "" {
		sentences = append(sentences, deeper)
	}
	if slices.ContainsFunc(samples, func(s hotspot.Sample) bool { return s.Share.Goroutines > s.Share.Weight() }) {
		return strings.Join(sentences, " "), "Unless they are idle workers, they may have leaked: check whether their number grows, and that something can still wake or cancel them."
	}
	return strings.Join(sentences, " "), remedies[rule.Largest(weights)[0]]
}

// mainParts lists the largest of totals, or returns "" if they are negligible.
func mainParts(totals map[string]float64) string {
	const negligible, minor, most = 0.005, 0.1, 3
	sum := 0.0
	for _, share := range totals {
		sum += share
	}
	if sum < negligible {
		return ""
	}
	var parts []string
	for i, name := range rule.Largest(totals) {
		part := totals[name] / sum
		if part > 1-minor {
			return name
		}
		if i == 0 || i < most && part >= minor {
			parts = append(parts, fmt.Sprintf("%s (%.0f%%)", name, 100*part))
		}
	}
	return rule.List(parts)
}

// An activity is something that the runtime does for a line.
type activity struct {
	prefixes     []string
	name, remedy string
}

var (
	ownCode    = activity{name: "the line's own code", remedy: "Run the line less often: leave the loop sooner, skip cases that need no work, or keep results."}
	newObjects = activity{
		prefixes: []string{"runtime.newobject", "runtime.mallocgc", "runtime.makeslice", "runtime.makemap", "runtime.makechan", "runtime.newarray"},
		name:     "allocating new objects", remedy: "If the objects are short-lived, reuse one or keep it by value. If they are kept, allocate many at a time.",
	}
	growingBuffer = activity{name: "growing a buffer", remedy: "Call Grow with the expected size before writing, or reuse the buffer."}
	// These allocate, and only CPU samples tell which of them did.
	allocating = []activity{
		{[]string{"runtime.makeslice"}, "making slices", "Make the slice no larger than it mostly needs to be, reuse one, or fill one that the caller passes in."},
		{[]string{"runtime.makemap"}, "making maps", "Make the map only when its first key comes, or clear one map and reuse it."},
		{[]string{"runtime.growslice", "runtime.moveSlice"}, "growing a slice", "Append to a slice that has room: size it beforehand, or reuse one."},
		{[]string{"runtime.concatstring", "runtime.concatbyte"}, "joining strings", "Append the parts to a buffer that is reused, or join them once and keep the result."},
		{[]string{"runtime.slicebytetostring", "runtime.stringtoslice", "runtime.slicerunetostring", "runtime.intstring"}, "converting between strings, bytes and runes", "Each conversion copies. If the copy is not needed, stay with one type, or build the text in a strings.Builder."},
		{[]string{"runtime.convT"}, "boxing values in interfaces", "Pass the concrete type: putting a value in an interface allocates a copy."},
	}
	activities = []activity{
		newObjects,
		{[]string{"runtime.gcWriteBarrier", "runtime.wbBuf", "runtime.wbMove", "runtime.wbZero", "gcWriteBarrier"}, "telling the garbage collector of the pointers that it stores", "Store fewer pointers, or allocate less elsewhere, so that the collector runs less often."},
		{[]string{"runtime.mapaccess"}, "map lookups", "Look up once and keep the result, or use a slice or a switch if the keys are few or small."},
		{[]string{"runtime.mapassign", "runtime.mapdelete"}, "map writes", "Write less often, or use a slice if the keys are few or small."},
		{[]string{"runtime.mapIter", "runtime.mapiter", "internal/runtime/maps.(*Iter)"}, "iterating over a map", "Keep the entries in a slice as well: ranging over one is several times faster."},
		{[]string{"runtime.memmove", "runtime.typedmemmove", "runtime.typedslicecopy", "runtime.duffcopy"}, "copying memory", "Copy less: work in place, or pass a pointer or a slice."},
		{[]string{"runtime.memclr", "runtime.duffzero"}, "clearing memory", "Clear only the part that was used."},
		{[]string{"runtime.memequal", "runtime.cmpstring", "memeqbody", "cmpbody", "runtime.strequal", "runtime.ifaceeq", "runtime.efaceeq"}, "comparing values", "Compare less often: index the values in a map, or compare a cheap key first."},
		{[]string{"runtime.decoderune", "runtime.countrunes"}, "decoding UTF-8", "Work on bytes where only ASCII matters."},
		{[]string{"runtime.chansend", "runtime.chanrecv", "runtime.selectgo", "runtime.selectnb"}, "channel operations", "Send more work at a time, or call the other side directly."},
		{[]string{"runtime.newproc"}, "starting goroutines", "Give each goroutine more to do, or keep a few workers."},
		{[]string{"sync.(*Mutex).Unlock", "sync.(*RWMutex).Unlock", "sync.(*RWMutex).RUnlock"}, "releasing a lock (a deferred Unlock shows at the function's end)", lockingRemedy},
		{[]string{"sync.(*Mutex).", "sync.(*RWMutex)."}, "acquiring a lock", lockingRemedy},
		{[]string{"runtime.typeAssert", "runtime.assertE2I", "runtime.getitab", "runtime.interfaceSwitch"}, "type assertions", "Assert once, outside the hot path."},
		{[]string{"runtime.defer", "runtime.(*_panic)."}, "deferred calls", "A defer is slow in a loop, and in a function with more than 15 returns. Move it to a short function that calls the rest."},
		{[]string{"strings.(*Builder).Grow", "bytes.(*Buffer).Grow"}, "allocating the buffer", "The buffer is sized already. To save its allocation, append to one that the caller passes in and reuses."},
		{[]string{"bufio.New"}, "making a new bufio buffer", "Keep the reader or writer between calls, or in a sync.Pool, and Reset it."},
		{[]string{"regexp.(*Regexp)."}, "matching a regular expression", "For a simple pattern, the strings package or a loop over the bytes is many times faster; else test for a literal part first."},
		{[]string{"reflect."}, "reflection", "Handle the common types in a type switch, or cache what is looked up for each type."},
	}
)

const lockingRemedy = "Even a lock that no one waits for has a price: take it once for a batch of work."

// activityOf names what a sample is of, given why its line allocates.
func activityOf(s hotspot.Sample, allocator activity) activity {
	if rule.AllocatesDirectly(s) {
		return allocator
	}
	grows := s.ObjectSize > 0 || s.Callees.Has("runtime.growslice", "bytes.growSlice")
	if grows && s.Callees.Enters("strings.(*Builder).Write", "bytes.(*Buffer).Write") {
		return growingBuffer
	}
	if len(s.Callees) > 0 && strings.Contains(s.Callees[0].Function, ".Append") && (s.ObjectSize > 0 || s.Callees.Has("runtime.growslice")) {
		return allocating[0]
	}
	if len(s.Callees) == 0 {
		return ownCode
	}
	for _, a := range slices.Concat(allocating, activities) {
		if s.Callees.Enters(a.prefixes...) {
			return a
		}
	}
	if strings.Contains(s.Callees[0].Function, "._Cfunc_") {
		return activity{name: "calls into C", remedy: "If the calls are many and short, do more in each. Otherwise profile the C code with a tool such as perf, as Go's profiler cannot see into it."}
	}
	name := s.Callees[0].ShortName()
	// In a dependency, what it calls in turn is the better clue.
	if i := slices.IndexFunc(s.Callees, func(f hotspot.Frame) bool { return f.Owner == hotspot.Toolchain }); i > 0 && !s.Callees[i].Is("runtime.", "internal/") {
		return activity{name: s.Callees[i].ShortName() + " within " + name, remedy: fmt.Sprintf("Make fewer calls to %s, or check whether a newer version avoids %s.", name, s.Callees[i].ShortName())}
	}
	a := activity{name: name, remedy: fmt.Sprintf("Call %s less often, or give it less to do.", name)}
	if i := slices.IndexFunc(calleeRemedies, func(known activity) bool { return s.Callees.Enters(known.prefixes...) }); i >= 0 {
		a.remedy = calleeRemedies[i].remedy
	}
	return a
}

var calleeRemedies = []activity{
	{prefixes: []string{"strconv.Itoa", "strconv.Format", "strconv.Quote", "time.Time.Format"}, remedy: "If the text goes into a buffer, use the Append form, which writes there directly."},
	{prefixes: []string{"time.Parse", "strconv.Parse", "strconv.Atoi"}, remedy: "Parse each text once and keep the value, or read a fixed format by hand."},
	{prefixes: []string{"regexp.Compile", "regexp.MustCompile"}, remedy: "Cache compiled patterns, or compile each on its first use."},
	{prefixes: []string{"strings.Split", "strings.Fields"}, remedy: "If the pieces are seldom all needed, keep the text and cut them off on demand."},
	{prefixes: []string{"strings.ToLower", "strings.ToUpper"}, remedy: "Store the text in one case, or change the case once where it comes in."},
	{prefixes: []string{"strings.Replace"}, remedy: "Make several replacements in one pass, with a strings.Replacer that is built once."},
	{prefixes: []string{"sort.", "slices.Sort"}, remedy: "Keep the data sorted as it changes, sort once for many uses, or pick only the few that are needed."},
	{prefixes: []string{"encoding/json."}, remedy: "Handle fewer fields, leave parts as json.RawMessage until they are needed, or keep the encoded form."},
	{prefixes: []string{"context.With", "net/http.(*Request).WithContext"}, remedy: "Each layer has a cost: carry the values in one struct, added once and only when it is needed."},
	{prefixes: []string{"os.Open", "os.Stat", "os.ReadFile", "os.Getenv"}, remedy: "Ask the system once, and keep the answer."},
	{prefixes: []string{"runtime.Caller", "runtime/debug.Stack"}, remedy: "Walking the stack is slow: keep the program counters, and resolve them only when they are shown."},
}
