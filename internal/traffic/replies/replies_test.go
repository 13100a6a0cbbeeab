package replies

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func body(text string) Reply {
	return Reply{Texts: map[string][]byte{"body": []byte(text)}, Took: time.Second}
}

func fieldsOf(c *Comparer) string {
	var fields []string
	for _, d := range c.Differences() {
		fields = append(fields, d.Field)
	}
	return strings.Join(fields, ", ")
}

func TestWhatDiffersAndWhatIsMasked(t *testing.T) {
	for _, c := range []struct{ name, old, again, new, ignore, want string }{
		{name: "members in any order", old: `{"a": 1, "b": "\u0041"}`, new: `{"b":"A","a":1}`},
		{name: "a large number", old: `{"id": 9007199254740993}`, new: `{"id": 9007199254740992}`, want: "body.id"},
		{name: "null is not empty", old: `{"a": null, "b": 1}`, new: `{"a": []}`, want: "body.a, body.b"},
		{name: "beside noise", old: `{"at": 1, "v": [{"p": 1}]}`, again: `{"at": 2, "v": [{"p": 1}]}`, new: `{"at": 3, "v": [{"p": 2}]}`, want: "body.v[].p"},
		{name: "fewer items", old: `[1, 2]`, new: `[1]`, want: "body"},
		{name: "another order", old: `[1, 2, 3]`, new: `[3, 2, 1]`, want: "body order"},
		{name: "any order", old: `[1, 2, 3]`, again: `[2, 1, 3]`, new: `[3, 2, 1]`},
		{name: "any order, other items", old: "a\nb\nc", again: "b\na\nc", new: "d\nb\na", want: "body:3:1"},
		{name: "a word beside noise", old: "at 10:00:01 sum=5", again: "at 10:00:02 sum=5", new: "at 10:00:03 sum=6", want: "body:1:3"},
		{name: "beside a nonce with marks", old: `<i n="a+b/c==">5</i>`, again: `<i n="+xyz">5</i>`, new: `<i n="q//=">6</i>`, want: "body:1:4"},
		{name: "lines of JSON", old: "{\"n\":1,\"p\":5}\n{}", again: "{\"n\":2,\"p\":5}\n{}", new: "{\"n\":3,\"p\":6}\n{}", want: "body:1.p"},
		{
			name: "any order, with noise in the items", old: `[{"at":1,"k":"a","p":5},{"at":2,"k":"b","p":6}]`, again: `[{"at":3,"k":"b","p":6},{"at":4,"k":"a","p":5}]`,
			new: `[{"at":5,"k":"b","p":7},{"at":6,"k":"a","p":5}]`, want: "body[].p",
		},
		{name: "two values that change places", old: `[{"a":1,"k":"x"},{"a":2,"k":"y"}]`, again: `[{"a":2,"k":"y"},{"a":1,"k":"x"}]`, new: `[{"a":2,"k":"x"},{"a":1,"k":"y"}]`, want: "body[].a"},
		{name: "a time taken", old: "took 1.2s", new: "took 35ms"},
		{name: "a time taken, in words", old: "took 0.2 seconds", new: "took 0.1 seconds"},
		{name: "a time longer than the run", old: "median latency 12s", new: "median latency 35ms", want: "body:1:3"},
		{name: "a time beside one taken", old: "took 1s, mean time 9s", again: "took 2s, mean time 9s", new: "took 1ms, mean time 8s", want: "body:1:5"},
		{name: "a computed time", old: "lease 1.2s", new: "lease 35ms", want: "body:1:2"},
		{name: "a space", old: "a b", new: "a  b", want: "body:1"},
		{name: "bytes", old: "\x00\x01", new: "\x00\x02", want: "body"},
		{name: "ignored by its end", old: `{"v": [{"p": 1, "q": 1}]}`, new: `{"v": [{"p": 2, "q": 2}]}`, ignore: "V.p", want: "body.v[].q"},
		{name: "ignored from above", old: `{"v": {"p": 1}, "vv": 1}`, new: `{"v": {"p": 2}, "vv": 2}`, ignore: "$.v", want: "body.vv"},
	} {
		comparer := &Comparer{Ignore: strings.Fields(c.ignore)}
		if c.again != "" {
			comparer.Learn(body(c.old), body(c.again))
		}
		if comparer.Compare(nil, body(c.old), body(c.new)); fieldsOf(comparer) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, fieldsOf(comparer), c.want)
		}
	}
}

func TestResponsesAreComparedUnpackedAndWithoutSecrets(t *testing.T) {
	packed := func(level int, header http.Header) Reply {
		var content bytes.Buffer
		w, _ := gzip.NewWriterLevel(&content, level)
		io.WriteString(w, strings.Repeat("hello ", 100))
		w.Close()
		header.Set("Content-Encoding", "gzip")
		return Read(&http.Response{StatusCode: 200, Header: header, Body: io.NopCloser(&content)})
	}
	c := &Comparer{Ignore: []string{"vary"}}
	c.Compare(nil, packed(0, http.Header{"Date": {"1"}}), packed(9, http.Header{"Date": {"2"}, "Vary": {"A"}, "Set-Cookie": {"sesame"}}))
	if fieldsOf(c) != "header.Set-Cookie" || c.Differences()[0].Example.New != "REDACTED" || len(c.Ignored()) != 1 {
		t.Errorf("%+v, ignoring %v", c.Differences(), c.Ignored())
	}
}

func TestAnyTwoTextsThatDifferGiveADifference(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("ab1 .:\né\x00")))
	property.Check(t, func(t *rapid.T) {
		old, new := text.Draw(t, "old"), text.Draw(t, "new")
		var c Comparer
		if c.Compare(nil, body(old), body(new)); (old == new) != (len(c.Differences()) == 0) {
			t.Fatalf("%+v", c.Differences())
		}
	})
}

func TestALongTextIsComparedByItsHash(t *testing.T) {
	var texts [2]Text
	for i := range texts {
		texts[i].Write(make([]byte, MaxBody))
		texts[i].Write([]byte{byte(i)})
	}
	if a, b := texts[0].Bytes(), texts[1].Bytes(); len(a) > 100 || bytes.Equal(a, b) {
		t.Errorf("%.100q and %.100q", a, b)
	}
}

func TestSightLeavesOutWhatIsMasked(t *testing.T) {
	for text, again := range map[string]string{`{"a": [{"b": 1, "c": 2}], "d": 3}`: `{"a": [{"b": 9, "c": 2}], "d": 3}`, "one two\nthree": "one 2\nthree"} {
		var c Comparer
		c.Learn(body(text), body(again))
		if compared, all := c.Sight(body(text)); compared != 2 || all != 3 {
			t.Errorf("%q: %d of %d", text, compared, all)
		}
	}
}
