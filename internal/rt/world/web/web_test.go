package web

import (
	"io"
	"net/http"
	"testing"
)

func TestARequestCarriesFilesAndEarlierCookies(t *testing.T) {
	first := NewResponse(0)
	http.SetCookie(first, &http.Cookie{Name: "id", Value: "7"})
	r := Request{Method: "POST", Path: "up?a=1", Query: []Pair{{"b", "&"}}, Form: []Pair{{"c", "3"}}, Files: []Pair{{"doc", "text"}}, After: first}.Build()
	file, _, err := r.FormFile("doc")
	if err != nil {
		t.Fatal(err)
	}
	content, _ := io.ReadAll(file)
	if got := r.URL.Path + r.FormValue("a") + r.FormValue("b") + r.FormValue("c") + string(content) + r.Header.Get("Cookie"); got != "/up1&3textid=7" {
		t.Errorf("got %s", got)
	}
}

func TestATranscriptIsWhatAClientGets(t *testing.T) {
	plain, explicit := NewResponse(0), NewResponse(0)
	Respond(plain, 0, nil, []string{"he", "llo"}, false)
	plain.Header().Set("Too-Late", "1")
	Respond(explicit, 200, []Pair{{"Content-Length", "5"}, {"Content-Type", "text/plain; charset=utf-8"}}, []string{"hello"}, false)
	if got, want := plain.Transcript(), explicit.Transcript(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
