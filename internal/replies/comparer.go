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

	noise       map[string]bool
	differences map[string]*result.Difference
	order       []string
	ignored     map[string]bool
	excused     map[string]bool
}

// Learn takes two replies of one version to the same request, and masks what differs.
func (c *Comparer) Learn(first, second Reply) {
	for m := range mismatches(first, second, c.isUnordered) {
		if len(c.noise) >= c.maxFields() {
			break
		}
		if !isExcused(m.field) {
			c.Mask([]string{m.field})
		}
	}
}

func (c *Comparer) maxFields() int { return cmp.Or(c.MaxFields, 100_000) }

// Mask takes fields for noise.
func (c *Comparer) Mask(fields []string) {
	if c.noise == nil {
		c.noise = make(map[string]bool)
	}
	for _, field := range fields {
		c.noise[field] = true
	}
}

// Unmasked returns the first fields in which two replies differ, and that are not known to be noise.
func (c *Comparer) Unmasked(old, new Reply) (fields []string) {
	const enough = 200
	for m := range mismatches(old, new, c.isUnordered) {
		if !isExcused(m.field) && !c.IsBlind(m.field) && !slices.Contains(fields, m.field) {
			if fields = append(fields, m.field); len(fields) == enough {
				break
			}
		}
	}
	return fields
}

func (c *Comparer) isUnordered(field string) bool {
	return c.noise[orderOf(field)] || c.isIgnored(orderOf(field))
}

// Compare books what differs between two versions' replies to a request.
func (c *Comparer) Compare(request Subject, old, new Reply) { c.CompareExcept(request, old, new, nil) }

// CompareExcept is Compare, less some fields that vary for this request alone.
func (c *Comparer) CompareExcept(request Subject, old, new Reply, except []string) {
	if c.differences == nil {
		c.differences, c.ignored, c.excused = make(map[string]*result.Difference), make(map[string]bool), make(map[string]bool)
	}
	seen := make(map[string]bool)
	for m := range mismatches(old, new, c.isUnordered) {
		switch {
		case c.isNoise(m.field) || seen[m.field] || slices.Contains(except, m.field):
		case isExcused(m.field):
			c.excused[m.field] = true
		case c.isIgnored(m.field):
			if len(c.ignored) < c.maxFields() {
				c.ignored[m.field] = true
			}
		case c.differences[m.field] != nil:
			c.differences[m.field].Count++
		case len(c.order) < c.maxFields():
			c.order = append(c.order, m.field)
			c.differences[m.field] = &result.Difference{Field: m.field, Count: 1, Example: example(request, m)}
		}
		seen[m.field] = true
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
	show := func(value string) string {
		switch {
		case value != absent && traffic.IsSecret(m.field[strings.LastIndex(m.field, ".")+1:], value):
			return traffic.Mask
		case from > longest-lead:
			value = "…" + value[from-lead:]
		}
		if len(value) > longest {
			value = value[:longest] + "…"
		}
		return strings.ToValidUTF8(value, "")
	}
	e.Old, e.New = show(e.Old), show(e.New)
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

func (c *Comparer) isNoise(field string) bool {
	return slices.ContainsFunc(within(field), func(outer string) bool { return c.noise[outer] })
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

// Differences returns those found so far that are not known to be noise, in the order in which they came.
func (c *Comparer) Differences() (found []result.Difference) {
	for _, field := range c.order {
		if !c.isNoise(field) {
			found = append(found, *c.differences[field])
		}
	}
	return found
}

// Forget drops the differences, and keeps what was learnt.
func (c *Comparer) Forget() { c.differences, c.order, c.ignored = nil, nil, nil }

// Noise returns the fields that vary by themselves.
func (c *Comparer) Noise() []string { return slices.Sorted(maps.Keys(c.noise)) }

// Ignored returns the fields that differed with the user's leave.
func (c *Comparer) Ignored() []string { return slices.Sorted(maps.Keys(c.ignored)) }

// Excused returns what differed as it may after any correct change.
func (c *Comparer) Excused() []string { return slices.Sorted(maps.Keys(c.excused)) }

// Sight counts the words and JSON values in a reply's texts, and those of them that are compared.
func (c *Comparer) Sight(r Reply) (compared, all int) {
	for name, text := range r.Texts {
		eachPart(name, text, 0, func(field string) {
			if all++; !c.IsBlind(field) {
				compared++
			}
		})
	}
	return compared, all
}

// SeesTooLittle reports whether so little of the sight is left that an agreement says nothing.
func SeesTooLittle(compared, all int) bool { return 5*compared < all }

// IsOrder reports whether a field is the order of a list.
func IsOrder(field string) bool { return strings.HasSuffix(field, orderOf("")) }

// IsBlind reports whether a whole field, such as "body", is not compared.
func (c *Comparer) IsBlind(field string) bool { return c.isNoise(field) || c.isIgnored(field) }
