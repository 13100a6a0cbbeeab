package replies

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/result"
)

// A mismatch is a field with its two values. Fields are paths such as
// "header.Vary", "body.items[].price" or "stdout:3:2", the second word of the third line.
type mismatch struct {
	Aspect
	old, new           string
	oldShape, newShape shape
}

const absent = "(absent)"

// A differ walks two replies.
type differ struct {
	yield func(mismatch) bool
	// isUnordered reports whether a text's lines or an array's items come in any order.
	isUnordered func(field string) bool
	isLearning  bool // the replies are of one version
	took        [2]time.Duration
	list        string // whose items are being paired
	stopped     bool
}

// orderOf is the field that differs if the same things come in another order.
func orderOf(field string) string { return field + " order" }

func mismatches(old, new Reply, isUnordered func(string) bool, isLearning bool) iter.Seq[mismatch] {
	return func(yield func(mismatch) bool) {
		d := differ{yield: yield, isUnordered: isUnordered, isLearning: isLearning, took: [2]time.Duration{old.Took, new.Took}}
		if before, after := old.Values["status"], new.Values["status"]; before != after {
			d.report("status", before, after) // all else follows from that
			return
		}
		for _, name := range keys(old.Values, new.Values) {
			before, oldShape := old.value(name)
			if after, newShape := new.value(name); before != after {
				d.reportShapes(name, before, after, oldShape, newShape)
			}
		}
		for _, name := range keys(old.Texts, new.Texts) {
			d.texts(name, old.Texts[name], new.Texts[name])
		}
	}
}

func keys[V string | []byte | json.RawMessage | []json.RawMessage](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// report is for values that differ.
func (d *differ) report(field, old, new string) { d.reportShapes(field, old, new, "", "") }

// reportShapes is for values that may also differ in shape.
func (d *differ) reportShapes(field, old, new string, oldShape, newShape shape) {
	m := mismatch{ValueOf(field), old, new, oldShape, newShape}
	if oldShape != newShape {
		m.shapes, m.list = [2]shape{min(oldShape, newShape), max(oldShape, newShape)}, d.list
	}
	d.stopped = d.stopped || !d.yield(m)
}

// pairing notes that the items of a list are compared by their places, until the function that it returns is called.
func (d *differ) pairing(list string) (done func()) {
	outer := d.list
	d.list = list
	return func() { d.list = outer }
}

func textOf(value json.RawMessage) string {
	if len(value) == 0 {
		return absent
	}
	return string(value)
}

func isJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && json.Valid(text)
}

func (d *differ) texts(field string, old, new []byte) {
	isBinary := func(text []byte) bool { return !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 }
	switch {
	case bytes.Equal(old, new):
	case isJSON(old) && isJSON(new):
		d.json(field, old, new, 0)
	case isBinary(old) || isBinary(new):
		at := 0
		for at < min(len(old), len(new)) && old[at] == new[at] {
			at++
		}
		describe := func(text []byte) string {
			return fmt.Sprintf("%d bytes; from byte %d, %.24q", len(text), at, text[at:])
		}
		d.reportShapes(field, describe(old), describe(new), shapeOfText(old), shapeOfText(new))
	case shapeOfText(old) != shapeOfText(new):
		d.reportShapes(field, cmp.Or(string(old), "(empty)"), cmp.Or(string(new), "(empty)"), shapeOfText(old), shapeOfText(new))
	default:
		d.lines(field, strings.Split(string(old), "\n"), strings.Split(string(new), "\n"))
	}
}

// inOrder sorts two lists if their order is of no matter. It reports false if the order is all that differs.
func (d *differ) inOrder(field string, old, new []string) bool {
	if d.isUnordered(field) {
		slices.Sort(old)
		slices.Sort(new)
	} else if !slices.Equal(old, new) && slices.Equal(slices.Sorted(slices.Values(old)), slices.Sorted(slices.Values(new))) {
		i := firstUnequal(old, new)
		d.report(orderOf(field), old[i], new[i])
		return false
	}
	return true
}

func firstUnequal(a, b []string) (i int) {
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return i
}

func (d *differ) lines(field string, old, new []string) {
	if !d.inOrder(field, old, new) {
		return
	}
	if len(old) != len(new) {
		i := firstUnequal(old, new)
		describe := func(lines []string) string {
			count := len(lines)
			if lines[count-1] == "" {
				count--
			}
			return fmt.Sprintf("%s; line %d is %q", result.Count(count, "line"), i+1, slices.Concat(lines, []string{absent})[i])
		}
		d.report(field, describe(old), describe(new))
		return
	}
	defer d.pairing(field)()
	for i := 0; i < len(old) && !d.stopped; i++ {
		switch line := field + ":" + strconv.Itoa(i+1); {
		case old[i] == new[i]:
		case isJSON([]byte(old[i])) && isJSON([]byte(new[i])):
			d.json(line, json.RawMessage(old[i]), json.RawMessage(new[i]), 0)
		default:
			d.words(line, old[i], new[i])
		}
	}
}

// deepestJSON bounds the levels that are told apart, as each reads its text again.
const deepestJSON = 32

// json compares two valid values. The order of an object's members, and the spelling of a string, are of no matter.
func (d *differ) json(field string, old, new json.RawMessage, depth int) {
	old, new = bytes.TrimSpace(old), bytes.TrimSpace(new)
	switch {
	case bytes.Equal(old, new) || d.stopped:
	case shapeOfJSON(old) != shapeOfJSON(new):
		d.reportShapes(field, textOf(old), textOf(new), shapeOfJSON(old), shapeOfJSON(new))
	case old[0] != new[0] || depth == deepestJSON:
		d.report(field, string(old), string(new))
	case old[0] == '{':
		before, after := decode[map[string]json.RawMessage](old), decode[map[string]json.RawMessage](new)
		for _, name := range keys(before, after) {
			d.json(field+"."+name, before[name], after[name], depth+1)
		}
	case old[0] == '[':
		before, after := decode[[]json.RawMessage](old), decode[[]json.RawMessage](new)
		d.itemShapes(field+"[]", before, after, depth+1, d.isLearning && len(before) != len(after))
		d.array(field, textsOf(before), textsOf(after), depth)
	case old[0] != '"' || decode[string](old) != decode[string](new):
		d.report(field, string(old), string(new))
	}
}

func (d *differ) array(field string, old, new []string, depth int) {
	if len(old) != len(new) {
		d.report(field, fmt.Sprint(len(old), " items"), fmt.Sprint(len(new), " items"))
		return
	}
	if aligned := alignByKey(old, new); aligned != nil {
		if i := firstUnequal(aligned, new); i < len(new) && !d.isUnordered(field) {
			d.report(orderOf(field), old[i], new[i])
		}
		new = aligned
	} else if !d.inOrder(field, old, new) {
		return
	}
	defer d.pairing(field)()
	for i := range old {
		d.json(field+"[]", json.RawMessage(old[i]), json.RawMessage(new[i]), depth+1)
	}
}

// alignByKey returns new's objects in the order of old's, or nil if no member tells them all apart
// on both sides. It prefers a member that is in the same order already.
func alignByKey(old, new []string) (aligned []string) {
	var objects [2][]map[string]json.RawMessage
	for side, texts := range [][]string{old, new} {
		for _, text := range texts {
			if text[0] != '{' {
				return nil
			}
			objects[side] = append(objects[side], decode[map[string]json.RawMessage](json.RawMessage(text)))
		}
	}
	if len(old) < 2 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(objects[0][0])) {
		byValue := make(map[string]string)
		for i, object := range objects[1] {
			byValue[string(object[name])] = new[i]
		}
		var found []string
		for _, object := range objects[0] {
			if text, ok := byValue[string(object[name])]; ok {
				found = append(found, text)
				delete(byValue, string(object[name]))
			}
		}
		if len(found) == len(old) && (aligned == nil || slices.Equal(found, new)) {
			aligned = found
		}
	}
	return aligned
}

func textsOf(items []json.RawMessage) (texts []string) {
	for _, item := range items {
		texts = append(texts, string(item))
	}
	return texts
}

func decode[T string | []json.RawMessage | map[string]json.RawMessage](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value) // it is valid, and of that kind
	return value
}
