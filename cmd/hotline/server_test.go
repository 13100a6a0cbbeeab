package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"
)

// serve starts a server at $URL. It answers /fail with 500, never answers /hang,
// and keeps its last request to /echo in the file "got".
//
// served prints how many requests it has had since it was last asked.
func serve(ts *testscript.TestScript, _ bool, _ []string) {
	var count atomic.Int64
	got, hung := ts.MkAbs("got"), ts.MkAbs("hung")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/count":
			fmt.Fprintln(w, count.Swap(0))
			return
		case "/fail":
			w.WriteHeader(http.StatusInternalServerError)
		case "/hang":
			_ = os.WriteFile(hung, nil, 0o666) // if not, the script fails
			<-r.Context().Done()
		case "/echo":
			text, _ := httputil.DumpRequest(r, true)
			_ = os.WriteFile(got, text, 0o666)
		}
		w.Header().Set("Server", "fixture")
		fmt.Fprint(w, "hello ", count.Add(1))
	}))
	ts.Defer(server.Close)
	ts.Setenv("URL", server.URL)
}

func served(ts *testscript.TestScript, _ bool, _ []string) {
	response, err := http.Get(ts.Getenv("URL") + "/count")
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}
