package replies

import (
	"net/http"
	"testing"
)

func TestAMaskCoversValuesAndNotShapes(t *testing.T) {
	for _, c := range []struct{ name, old, again, new, want string }{
		{"another value", `{"id": "a"}`, `{"id": "b"}`, `{"id": "c"}`, ""},
		{"gone", `{"id": "a"}`, `{"id": "b"}`, `{}`, "body.id"},
		{"null", `{"id": "a"}`, `{"id": "b"}`, `{"id": null}`, "body.id"},
		{"empty", `{"id": "a"}`, `{"id": "b"}`, `{"id": ""}`, "body.id"},
		{"a time that is not set", `{"at": "2026-03-14T15:04:05Z"}`, `{"at": "2026-03-14T15:04:06Z"}`, `{"at": "0001-01-01T00:00:00Z"}`, "body.at"},
		{"an id that is not set", `{"id": "a"}`, `{"id": "b"}`, `{"id": "00000000-0000-0000-0000-000000000000"}`, "body.id"},
		{"another type", `{"id": 1}`, `{"id": -2}`, `{"id": "3"}`, "body.id"},
		{"it comes and goes", `{"id": 1}`, `{}`, `{}`, ""},
		{"gone, where it may be null", `{"id": 1}`, `{"id": null}`, `{}`, "body.id"},
		{"gone from what may be null", `{"u": {"id": 1}}`, `{"u": null}`, `{"u": {}}`, "body.u.id"},
		{"a list of any length", `[{"id": 1}]`, `[{"id": 2}, {"id": 3}]`, `[{"id": 4}, {"id": 5}, {"id": 6}]`, ""},
		{"gone from its items", `[{"id": 1}]`, `[{"id": 2}, {"id": 3}]`, `[{}, {}, {}]`, "body[].id"},
		{"new in its items", `[{"id": 1}]`, `[{"id": 2}, {"id": 3}]`, `[{"id": 4, "x": 1}]`, "body[].x"},
		{"gone further in", `[{"v": [{"id": 1}]}]`, `[{"v": [{"id": 2}]}, {"v": [{"id": 3}]}]`, `[{"v": [{}, {}]}]`, "body[].v[].id"},
		{"items of several kinds", `[{"a": 1}]`, `[{"a": 1}, {"b": 1}]`, `[{"b": 2}]`, ""},
		{"a rare kind of item", `[{"a": 1}, {"a": 1}]`, `[{"a": 1}]`, `[{"a": 1}, {"a": 1, "c": 1}]`, ""},
		{"the list is emptied", `{"v": [1]}`, `{"v": [1, 2]}`, `{"v": [ ]}`, "body.v"},
		{"a word with no value", "ok id=a1", "ok id=b2", "ok id=", "body:1:2"},
		{"a padded nonce", "ok YQ==", "ok Yg==", "ok YWI=", ""},
		{"a line is emptied", "a\nb c", "a\nb c d", "a\n", "body:2"},
		{"a text is emptied", "a\n", "a\nb\n", "", "body"},
	} {
		var comparer Comparer
		comparer.Learn(body(c.old), body(c.again))
		if comparer.Compare(nil, body(c.old), body(c.new)); fieldsOf(&comparer) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, fieldsOf(&comparer), c.want)
		}
	}
}

func TestCookiesThatVaryKeepTheirNamesAndAttributes(t *testing.T) {
	cookies := func(lines ...string) Reply {
		header := http.Header{}
		for _, line := range lines {
			header.Add("Set-Cookie", line)
		}
		return Read(&http.Response{StatusCode: 200, Header: header, Body: http.NoBody})
	}
	for i, new := range []Reply{cookies("a=3; HttpOnly", "b=3"), cookies(), cookies("a=3; HttpOnly"), cookies("a=3", "b=3"), cookies("a=; HttpOnly", "b=3")} {
		var c Comparer
		old := cookies("a=1; HttpOnly", "b=1")
		c.Learn(old, cookies("a=2; HttpOnly", "b=2"))
		if c.Compare(nil, old, new); (fieldsOf(&c) == "header.Set-Cookie") != (i > 0) {
			t.Errorf("%v: %+v", new.Values, c.Differences())
		}
	}
}

func TestAFieldThatComesAndGoesMustStillCome(t *testing.T) {
	with, without := body(`{"tip": 1}`), body(`{}`)
	for stillComes, want := range map[bool]string{true: "", false: "body.tip"} {
		var c Comparer
		c.Learn(with, without)
		for range 20 {
			c.Compare(nil, with, without)
		}
		if stillComes {
			c.Compare(nil, without, with)
		}
		if fieldsOf(&c) != want {
			t.Errorf("still comes: %v; %+v", stillComes, c.Differences())
		}
	}
}
