package vary

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/traffic"
)

func request(target, body string, header ...traffic.Field) traffic.Request {
	u, err := traffic.ParseURL("http://shop" + target)
	if err != nil {
		panic(err)
	}
	return traffic.Request{URL: u, Body: []byte(body), Header: header}
}

func typed(contentType string) traffic.Field {
	return traffic.Field{Name: "Content-Type", Value: contentType}
}

func tableOf(t *testing.T, text string) (*Table, error) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadTable(path)
}

func TestARoundSharesItsCounterAndRow(t *testing.T) {
	table, _ := tableOf(t, "First Name,age\nann,30\nbo,40\n")
	r, err := New(traffic.ListOf(request("/a%2Fb/{{counter}}", ""), request("/{{ csv:first name }}?n={{counter:10}}&age={{CSV:age}}", "")), table, 1)
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range []string{"/a%2Fb/1", "/ann?n=10&age=30", "/a%2Fb/2", "/bo?n=11&age=40", "/a%2Fb/3", "/ann?n=12&age=30"} {
		if got := r.At(int64(n)).URL.RequestURI(); got != want {
			t.Errorf("request %d is %s, want %s", n, got, want)
		}
	}
}

func TestLoginsLinesOfJSONAndLiteralBraces(t *testing.T) {
	table, _ := tableOf(t, "v\n\"a\"\"b\"\n")
	r, err := New(traffic.ListOf(request("/", "{\"n\": \"{{csv:v}}\"}\n{\"t\": \"{{literal:name}}\"}", traffic.Field{Name: "Authorization", Value: traffic.Basic("u{{counter}}:{{csv:v}}")})), table, 1)
	if err != nil {
		t.Fatal(err)
	}
	if got := r.At(1); got.Header[0].Value != traffic.Basic(`u2:a"b`) || string(got.Body) != "{\"n\": \"a\\\"b\"}\n{\"t\": \"{{name}}\"}" {
		t.Errorf("got %v and %s", got.Header, got.Body)
	}
}

func TestRandomValuesGoByTheSeed(t *testing.T) {
	bodies := func(seed uint64) (all []string) {
		r, _ := New(traffic.ListOf(request("/", "{{random:-1..1}} {{uuid}} {{text:5}}")), nil, seed)
		for n := range int64(3000) {
			all = append(all, string(r.At(n).Body))
		}
		return all
	}
	first, again, other := bodies(1), bodies(1), bodies(2)
	shape := regexp.MustCompile(`^(-1|0|1) (\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}) [a-z]{5}$`)
	counts := map[string]int{}
	for n, body := range first {
		match := shape.FindStringSubmatch(body)
		if match == nil || body != again[n] || body == other[n] {
			t.Fatalf("request %d is %q, then %q, and with another seed %q", n, body, again[n], other[n])
		}
		counts[match[1]]++
		counts[match[2]]++
	}
	if len(counts) != 3003 || min(counts["-1"], counts["0"], counts["1"]) < 900 {
		t.Errorf("%d distinct values; the numbers came %d, %d and %d times", len(counts), counts["-1"], counts["0"], counts["1"])
	}
}

func TestValuesStayTextWhereverTheyStand(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		value := "x" + rapid.StringOf(rapid.RuneFrom([]rune("a/?&=#%+ \"\\<>'{};,\né."))).Draw(rt, "value")
		var file bytes.Buffer
		csv.NewWriter(&file).WriteAll([][]string{{"v", "w"}, {value, "1"}})
		table, err := tableOf(t, file.String())
		if err != nil {
			rt.Fatal(err)
		}
		r, err := New(traffic.ListOf(
			request("/a/{{csv:v}}/b?q={{csv:v}}&z=1", `{"Q\"": "", "In": "\\{{csv:v}}", "Bare": {{csv:v}}, "N": {{csv:w}}}`),
			request("/", "q={{csv:v}}&z=1", typed("application/x-www-form-urlencoded")),
			request("/", `<a B="{{csv:v}}">{{csv:v}}</a>`, typed("text/xml"), traffic.Field{Name: "Cookie", Value: "c={{csv:v}}; d=1"}),
		), table, 1)
		if err != nil {
			rt.Fatal(err)
		}
		u, _ := url.Parse(r.At(0).URL.String())
		segments := strings.Split(u.EscapedPath(), "/")
		segment, _ := url.PathUnescape(segments[2])
		var object struct {
			In, Bare string
			N        int
		}
		json.Unmarshal(r.At(0).Body, &object)
		form, _ := url.ParseQuery(string(r.At(1).Body))
		var element struct {
			B    string `xml:",attr"`
			Text string `xml:",chardata"`
		}
		xml.Unmarshal(r.At(2).Body, &element)
		for i, got := range []string{segment, u.Query().Get("q"), strings.TrimPrefix(object.In, `\`), object.Bare, form.Get("q"), element.B, element.Text} {
			if got != value {
				rt.Errorf("place %d has %q", i, got)
			}
		}
		if cookies := r.At(2).Standard(t.Context()).Cookies(); len(segments) != 4 || object.N != 1 || len(cookies) != 2 {
			rt.Errorf("got the segments %q, the number %d and the cookies %v", segments, object.N, cookies)
		}
	})
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":                 "id,name\n1,\"Ann, B\"\n2,Bø\n",
		"BOM and CRLF":          "\ufeffid,name\r\n1,\"Ann, B\"\r\n2,Bø",
		"semicolons":            "ID;Name\n1;Ann, B\n2;Bø\n",
		"tabs":                  "id\tname\n1\tAnn, B\n2\tBø\n",
		"a stated separator":    "sep=|\nid|name\n1|Ann, B\n2|Bø\n",
		"empty rows and cells":  "\n;;\nid;name;\n\n1;Ann, B;\n;;\n2;Bø;\n",
		"spaces":                " id , name \n1, \"Ann, B\"\n2, Bø\n",
		"only carriage returns": "id,name\r1,\"Ann, B\"\r2,Bø\r",
		"a quoted name":         "\"id\";\"name\";\"a, b\"\n1;Ann, B;\n2;Bø;\n",
	} {
		table, err := tableOf(t, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		id, _ := table.column("id")
		column, err := table.column("name")
		if got := fmt.Sprint(table.rows(), table.cell(0, column), table.cell(1, column), table.cell(2, id)); got != "2Ann, BBø1" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ table, header, want string }{
		{"", "", "needs a row that names"},
		{"a,b\n", "", "needs a row that names"},
		{"a,b\n1,2\n3\n", "", "line 3 has 1 value, and the first row names 2"},
		{"a,b\n1,2,3\n", "", "line 2 has 3 values"},
		{"a,b;c\n1,2;3\n", "", "both commas and semicolons"},
		{"a\nB\xf8\n", "", "is not in UTF-8"},
		{"a,A\n1,2\n", "{{csv:b}}", `has no column "b"`},
		{"a,a\n1,2\n", "{{csv:a}}", `two columns named "a"`},
		{"a\n1\n\"2\nX-Admin: 1\"\n", "{{csv:a}}", "row 2 after the names: the value of the header X has a line break"},
		{"a\n1\n", "{{count}}", "cannot fill in {{count}}"},
		{"a\n1\n", "{{random:5..1}}", "{{random:1..100}}"},
		{"a\n1\n", "{{text:0}}", "{{text:8}}"},
		{"a\n1\n", "plain", "nothing to fill in"},
	} {
		table, err := tableOf(t, c.table)
		if err == nil {
			_, err = New(traffic.ListOf(request("/", "", traffic.Field{Name: "X", Value: c.header})), table, 1)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %q: got %v, want %s", c.table, c.header, err, c.want)
		}
	}
}
