package differential

import (
	"go/types"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// supplied describes one of the values that the driver makes.
func (g *generator) supplied(kind string, t types.Type, seed *driver.Value, depth int) driver.Value {
	v := driver.Value{Kind: driver.Supplied, Name: kind}
	rarely := func(p float64) uint64 {
		if g.chance(p) {
			return 1
		}
		return 0
	}
	switch kind {
	case driver.Reader, driver.SeekReader, driver.BufioReader:
		if seed != nil && seed.Text == "" {
			seed = nil
		}
		v.Text, v.Bits = g.text(seed).Text, rarely(0.2)
	case driver.Writer, driver.Context:
		v.Bits = rarely(0.04)
	case driver.Buffer, driver.Builder, driver.InnerHandler:
		v.Text = g.text(seed).Text
	case driver.Error:
		if v.Text = g.text(nil).Text; g.chance(0.5) {
			return driver.Value{}
		}
	case driver.Time:
		if v.Bits = uint64(g.random.Int64N(int64(70 * 365 * 24 * time.Hour))); seed != nil && seed.Name == driver.Time {
			v.Bits = seed.Bits
		}
	case driver.URL:
		v.Text = "http://example.com" + g.requestTarget()
	case driver.Regexp:
		v.Text = pick(g.random, []string{`\w+`, `^a`, `,\s*`, ``})
	case driver.Request:
		v.Items = g.request(seed)
	case driver.Callback:
		const answers = 4
		for range answers {
			answer := driver.Value{Kind: driver.List}
			for result := range t.Underlying().(*types.Signature).Results().Variables() {
				answer.Items = append(answer.Items, g.value(result.Type(), nil, max(depth+1, 3)))
			}
			v.Items = append(v.Items, answer)
		}
	}
	return v
}

var (
	headerName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	plainPath  = regexp.MustCompile(`^/[\w./-]*$`)
)

// request returns the method, target, body and headers of an HTTP request.
func (g *generator) request(seed *driver.Value) []driver.Value {
	method := pick(g.random, []string{"GET", "GET", "GET", "POST", "POST", "PUT", "DELETE", "HEAD"})
	texts := []string{method, g.requestTarget(), ""}
	switch {
	case seed != nil && seed.Name == driver.Request:
		target := texts[1]
		texts = nil
		for _, part := range seed.Items {
			texts = append(texts, part.Text)
		}
		if texts[2] = g.text(&seed.Items[2]).Text; g.chance(g.mutation) {
			path, _, _ := strings.Cut(texts[1], "?")
			_, query, _ := strings.Cut(target, "?")
			texts[1] = path + "?" + query
		}
	case method[0] == 'P' && g.chance(0.3):
		texts = append(texts[:2], g.query(), "Content-Type", "application/x-www-form-urlencoded")
	case method[0] == 'P':
		texts = append(texts[:2], g.text(nil).Text, "Content-Type", "application/json")
	}
	for _, key := range g.keys {
		if headerName.MatchString(key) && g.chance(0.5) && (key[0] <= 'Z' || strings.Contains(key, "-")) {
			texts = append(texts, key, g.text(nil).Text)
		}
	}
	values := make([]driver.Value, len(texts))
	for i, text := range texts {
		values[i] = driver.Value{Kind: driver.Text, Text: text}
	}
	return values
}

func (g *generator) requestTarget() string {
	paths := slices.DeleteFunc(slices.Concat(g.code, g.examples, []string{"/"}), func(word string) bool { return !plainPath.MatchString(word) })
	target := pick(g.random, paths)
	if g.chance(0.25) {
		target += url.PathEscape(g.text(nil).Text)
	}
	return strings.TrimSuffix(target+"?"+g.query(), "?")
}

func (g *generator) query() string {
	values := make(url.Values)
	for _, key := range g.keys {
		for p := 0.8; g.chance(p); p = 0.05 {
			values.Add(key, g.text(nil).Text)
		}
	}
	if g.chance(0.1) {
		values.Add(g.text(nil).Text, g.text(nil).Text)
	}
	return values.Encode()
}
