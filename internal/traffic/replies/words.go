package replies

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const separators = `\s"'<>,;&(){}\[\]|`

var (
	// A word runs up to a space, a quote, a bracket or a separator, so that a nonce is one word whatever marks it has.
	word       = regexp.MustCompile(`[^` + separators + `]+|[` + separators + `]+`)
	separator  = regexp.MustCompile(`^[` + separators + `]`)
	speaksTime = regexp.MustCompile(`(?i)took|elapsed|\btime\b|duration|latency|(done|finished|completed|processed).* in\b`)
	sourceLine = regexp.MustCompile(`^(.+\.go):\d+:?$`)
	timeUnits  = map[string]string{"s": "s", "sec": "s", "secs": "s", "second": "s", "seconds": "s", "ms": "ms", "milliseconds": "ms", "µs": "µs", "ns": "ns"}
)

// A correct change may differ in these two fields.
const (
	timings     = "the times that it says it took"
	sourceLines = "source line numbers"
)

func isExcused(field string) bool { return field == timings || field == sourceLines }

func isWord(text string) bool { return !separator.MatchString(text) }

func (d *differ) words(field, old, new string) {
	before, after := word.FindAllString(old, -1), word.FindAllString(new, -1)
	if len(before) != len(after) {
		d.reportShapes(field, old, new, shapeOfText([]byte(old)), shapeOfText([]byte(new)))
		return
	}
	defer d.pairing(field)()
	number := 0
	for i := range before {
		if isWord(before[i]) {
			number++
		}
		if before[i] == after[i] {
			continue
		}
		switch a, b := sourceLine.FindStringSubmatch(before[i]), sourceLine.FindStringSubmatch(after[i]); {
		case fitsIn(before[i:], d.took[0]) && fitsIn(after[i:], d.took[1]) && speaksTime.MatchString(old):
			d.report(timings, old, new)
		case a != nil && b != nil && a[1] == b[1] && strings.HasPrefix(field, "stderr"):
			d.report(sourceLines, old, new)
		case isWord(before[i]):
			d.reportShapes(field+":"+strconv.Itoa(number), old, new, shapeOfWord(before[i], after[i]), shapeOfWord(after[i], before[i]))
		default:
			d.report(field, old, new)
		}
	}
}

// fitsIn reports whether words start with a time, such as "1.2s" or "0.2 seconds", that a run so long could have taken.
func fitsIn(words []string, run time.Duration) bool {
	text := strings.TrimRight(words[0][strings.LastIndexAny(words[0], "=:")+1:], ".")
	if len(words) > 2 && words[1] == " " {
		text += timeUnits[strings.TrimRight(words[2], ".")]
	}
	d, err := time.ParseDuration(text)
	const rounding = 2
	return err == nil && strings.ContainsFunc(text, unicode.IsLetter) && run > 0 && d <= rounding*run
}

// eachPart calls f with the field of each word of a text, or of each value if it is JSON.
func eachPart(field string, text []byte, depth int, f func(field string)) {
	switch trimmed := json.RawMessage(strings.TrimSpace(string(text))); {
	case depth > 0 && (depth == deepestJSON || !isJSON(trimmed)):
		f(field)
	case !isJSON(trimmed):
		for i, line := range strings.Split(string(text), "\n") {
			if isJSON([]byte(line)) {
				eachPart(field+":"+strconv.Itoa(i+1), []byte(line), 1, f)
				continue
			}
			number := 0
			for _, w := range word.FindAllString(line, -1) {
				if isWord(w) {
					number++
					f(field + ":" + strconv.Itoa(i+1) + ":" + strconv.Itoa(number))
				}
			}
		}
	case trimmed[0] == '{':
		for name, value := range decode[map[string]json.RawMessage](trimmed) {
			eachPart(field+"."+name, value, depth+1, f)
		}
	default:
		for _, item := range decode[[]json.RawMessage](trimmed) {
			eachPart(field+"[]", item, depth+1, f)
		}
	}
}
