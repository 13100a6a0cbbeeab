package traffic

import (
	"bytes"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func TestAListGivesBackWhatWasAdded(t *testing.T) {
	text := rapid.OneOf(rapid.SampledFrom([]string{"", "a", "?", "@", "="}), rapid.String())
	shared := []byte("{}")
	requests := rapid.Custom(func(t *rapid.T) Request {
		r := Request{Method: text.Draw(t, "method"), URL: &url.URL{
			Scheme: text.Draw(t, "scheme"), Host: text.Draw(t, "host"), Path: text.Draw(t, "path"), RawPath: text.Draw(t, "raw"), RawQuery: text.Draw(t, "query"),
			User: rapid.SampledFrom([]*url.Userinfo{nil, url.User(text.Draw(t, "user")), url.UserPassword("u", text.Draw(t, "password"))}).Draw(t, "which"),
		}}
		r.URL.ForceQuery = r.URL.RawQuery == "" && rapid.Bool().Draw(t, "force")
		r.Body = rapid.SampledFrom([][]byte{nil, {}, []byte("@1"), bytes.Repeat([]byte("x"), 5000)}).Draw(t, "body")
		if rapid.Bool().Draw(t, "recorded") {
			r.At, r.Body, r.BodyFile = time.Unix(0, rapid.Int64().Draw(t, "at")), shared, "body.json"
		}
		for range rapid.IntRange(0, 3).Draw(t, "fields") {
			r.Header = append(r.Header, Field{text.Draw(t, "name"), text.Draw(t, "value")})
		}
		return r
	})
	property.Check(t, func(t *rapid.T) {
		want := slices.Repeat(rapid.SliceOfN(requests, 1, 7).Draw(t, "requests"), rapid.IntRange(1, 50).Draw(t, "times"))
		if got := slices.Collect(ListOf(want...).All()); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestAListIsSortedFilteredAndRotated(t *testing.T) {
	var b ListBuilder
	for _, n := range []int64{3, 1, 4, 2, 5} {
		b.Add(Request{Method: fmt.Sprint(n), URL: new(url.URL), At: time.Unix(n, 0)})
	}
	got := ""
	for r := range b.List().SortedByTime().Filter(func(r Request) bool { return r.Method != "4" }).StartingAt(1).Map(Defaults{Body: []byte("b")}.Apply).All() {
		got += r.Method + string(r.Body)
	}
	if got != "2b3b5b1b" {
		t.Errorf("got %s", got)
	}
}

func TestAListIsSmallerThanItsText(t *testing.T) {
	var b ListBuilder
	size := 0
	for n := range 10_000 {
		u, _ := ParseURL(fmt.Sprint("http://localhost:8080/item/", n))
		b.Add(Request{Method: "GET", URL: u})
		size += len("GET \n") + len(u.String())
	}
	if b.Size() > size {
		t.Errorf("%d bytes of text take %d", size, b.Size())
	}
}
