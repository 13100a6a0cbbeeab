package replies

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// A Subject fills in the request of an example. It is called only if there is one.
type Subject func(*result.DifferenceExample)

// A Comparer adds up the differences between pairs of replies.
type Comparer struct {
	// Ignore holds the fields that may differ, as the user wrote them.
	Ignore []string
	// MaxFields bounds the fields that are kept as different, and as noise. The default is 100,000.
	MaxFields int

	noise    map[Aspect]bool
	findings map[Aspect]*Finding
	order    []Aspect
	unlisted map[Aspect]bool // the differences past MaxFields, up to ten times as many
	ignored  map[string]bool
	excused  map[string]bool
}

// A Finding is a difference in one aspect of a field.
type Finding struct {
	result.Difference
	Aspect Aspect
	// lost counts the replies in which only the old version had something there, and gained the reverse, masked or not.
	lost, gained int
}

// IsGone reports whether a field that comes and goes in the old version never comes in the new one. No mask covers that.
func (f Finding) IsGone() bool {
	const beyondChance = 12
	return f.lost >= beyondChance && f.gained == 0
}

// Learn takes two replies of one version to the same request, and masks what differs.
func (c *Comparer) Learn(first, second Reply) {
	for m := range mismatches(first, second, c.isUnordered, true) {
		if len(c.noise) >= c.maxFields() {
			break
		}
		if !isExcused(m.Field) {
			c.Mask(m.Aspect, ValueOf(m.Field))
		}
	}
}

func (c *Comparer) maxFields() int { return cmp.Or(c.MaxFields, 100_000) }

// Mask takes aspects for noise.
func (c *Comparer) Mask(aspects ...Aspect) {
	if c.noise == nil {
		c.noise = make(map[Aspect]bool)
	}
	for _, a := range aspects {
		c.noise[a.anywhere()] = true
	}
}

// Unmasked returns the first aspects in which two replies differ, and that are not known to be noise.
func (c *Comparer) Unmasked(old, new Reply) (aspects []Aspect) {
	const enough = 200
	for m := range mismatches(old, new, c.isUnordered, false) {
		if !isExcused(m.Field) && !c.IsBlind(m.Aspect) && !slices.Contains(aspects, m.Aspect) {
			if aspects = append(aspects, m.Aspect); len(aspects) == enough {
				break
			}
		}
	}
	return aspects
}

func (c *Comparer) isUnordered(field string) bool {
	return c.noise[ValueOf(orderOf(field))] || c.isIgnored(orderOf(field))
}

// Compare books what differs between two versions' replies to a request.
func (c *Comparer) Compare(request Subject, old, new Reply) { c.CompareExcept(request, old, new, nil) }

// CompareExcept is Compare, less some aspects that vary for this request alone.
func (c *Comparer) CompareExcept(request Subject, old, new Reply, except []Aspect) {
	if c.findings == nil {
		c.findings, c.ignored, c.excused = make(map[Aspect]*Finding), make(map[string]bool), make(map[string]bool)
	}
	seen := make(map[Aspect]bool)
	for m := range mismatches(old, new, c.isUnordered, false) {
		isMasked := c.isNoise(m.Aspect) || slices.Contains(except, m.Aspect)
		switch {
		case seen[m.anywhere()] || isMasked && !m.IsShape():
		case isExcused(m.Field):
			c.excused[m.Field] = true
		case c.isIgnored(m.Field):
			if len(c.ignored) < c.maxFields() {
				c.ignored[m.Field] = true
			}
		default:
			c.book(request, m, isMasked)
		}
		seen[m.anywhere()] = true
	}
}

func (c *Comparer) book(request Subject, m mismatch, isMasked bool) {
	f := c.findings[m.Aspect]
	if f == nil && len(c.order) >= c.maxFields() {
		if c.unlisted == nil {
			c.unlisted = make(map[Aspect]bool)
		}
		if !isMasked && len(c.unlisted) < 10*c.maxFields() {
			c.unlisted[m.Aspect] = true
		}
		return
	} else if f == nil {
		f = &Finding{Difference: result.Difference{Field: m.Field}, Aspect: m.Aspect}
		c.order, c.findings[m.Aspect] = append(c.order, m.Aspect), f
	}
	if f.Count == 0 && (!isMasked || f.lost == 0) {
		f.Example = example(request, m)
	}
	if !isMasked {
		f.Count++
	}
	if m.IsShape() && m.newShape.isNothing() && !m.oldShape.isNothing() {
		f.lost++
	} else if m.IsShape() && m.oldShape.isNothing() {
		f.gained++
	}
}

func example(request Subject, m mismatch) result.DifferenceExample {
	const longest, lead = 160, 40
	e := result.DifferenceExample{Old: m.old, New: m.new}
	if request != nil {
		request(&e) // before they are cut, as it may mask secrets in them
	}
	e.Old, e.New = traffic.MaskText(e.Old), traffic.MaskText(e.New)
	// The two may be alike for longer than is shown.
	from := 0
	for from < min(len(e.Old), len(e.New)) && e.Old[from] == e.New[from] {
		from++
	}
	show := func(value string, of shape) string {
		switch isSecret := value != absent && traffic.IsSecret(m.Field[strings.LastIndex(m.Field, ".")+1:], value); {
		case isSecret && m.IsShape() && m.oldShape != shapeAbsent && m.newShape != shapeAbsent:
			return traffic.Mask + " (" + string(of) + ")"
		case isSecret:
			return traffic.Mask
		case from > longest-lead:
			value = "…" + value[from-lead:]
		}
		if len(value) > longest {
			value = value[:longest] + "…"
		}
		return strings.ToValidUTF8(value, "")
	}
	e.Old, e.New = show(e.Old, m.oldShape), show(e.New, m.newShape)
	return e
}

// within returns a field and those that hold it: "body.a[].b", "body.a[]", "body.a", "body".
func within(field string) []string {
	fields := []string{field}
	for i := len(field) - 1; i > 0; i-- {
		if strings.IndexByte(".:[ ", field[i]) >= 0 {
			fields = append(fields, field[:i])
		}
	}
	return fields
}

func (c *Comparer) isNoise(a Aspect) bool {
	if a.IsShape() {
		return c.noise[a.anywhere()] || a.list != "" && c.isNoise(ValueOf(a.list))
	}
	return slices.ContainsFunc(within(a.Field), func(outer string) bool { return c.noise[ValueOf(outer)] })
}

var plain = strings.NewReplacer("[]", "", "[*]", "", "$.", "body.", "header:", "header.", "headers.", "header.")

// isIgnored takes a field's whole name, or its end: "Vary", "price" and "items.price" all do.
func (c *Comparer) isIgnored(field string) bool {
	return slices.ContainsFunc(c.Ignore, func(typed string) bool {
		typed = plain.Replace(strings.ToLower(typed))
		return slices.ContainsFunc(within(plain.Replace(strings.ToLower(field))), func(outer string) bool {
			return outer == typed || strings.HasSuffix(outer, "."+typed)
		})
	})
}

// Findings returns those so far that are not known to be noise, in the order in which they came.
func (c *Comparer) Findings() (found []Finding) {
	for _, a := range c.order {
		if f := *c.findings[a]; f.IsGone() {
			f.Count = f.lost
			found = append(found, f)
		} else if f.Count > 0 && !c.isNoise(a) {
			found = append(found, f)
		}
	}
	return found
}

// Differences returns the Findings, one for each field.
func (c *Comparer) Differences() []result.Difference { return ByField(c.Findings()) }

// ByField returns the commonest difference of each field.
func ByField(findings []Finding) (differences []result.Difference) {
	index := make(map[string]int)
	for _, f := range findings {
		if i, known := index[f.Field]; !known {
			index[f.Field], differences = len(differences), append(differences, f.Difference)
		} else if f.Count > differences[i].Count {
			differences[i] = f.Difference
		}
	}
	return differences
}

// IsFull reports whether a difference was left out, as there were more than MaxFields.
func (c *Comparer) IsFull() bool { return len(c.unlisted) > 0 }

// Unlisted returns at least how many were.
func (c *Comparer) Unlisted() int { return len(c.unlisted) }

// Forget drops the differences, and keeps what was learnt.
func (c *Comparer) Forget() { c.findings, c.order, c.ignored, c.unlisted = nil, nil, nil, nil }

// Masks returns the aspects that vary by themselves, in no order.
func (c *Comparer) Masks() []Aspect { return slices.Collect(maps.Keys(c.noise)) }

// Noise returns the fields of those.
func (c *Comparer) Noise() (fields []string) {
	for a := range c.noise {
		fields = append(fields, a.Field)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// Ignored returns the fields that differed with the user's leave.
func (c *Comparer) Ignored() []string { return slices.Sorted(maps.Keys(c.ignored)) }

// Excused returns what differed as it may after any correct change.
func (c *Comparer) Excused() []string { return slices.Sorted(maps.Keys(c.excused)) }

// Sight counts the words and JSON values in a reply's texts, and those of them that are compared.
func (c *Comparer) Sight(r Reply) (compared, all int) {
	for name, text := range r.Texts {
		eachPart(name, text, 0, func(field string) {
			if all++; !c.IsBlind(ValueOf(field)) {
				compared++
			}
		})
	}
	return compared, all
}

// SeesTooLittle reports whether so little of the sight is left that an agreement says nothing.
func SeesTooLittle(compared, all int) bool { return 5*compared < all }

// IsBlind reports whether an aspect is not compared.
func (c *Comparer) IsBlind(a Aspect) bool { return c.isNoise(a) || c.isIgnored(a.Field) }
