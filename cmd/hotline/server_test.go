package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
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
	get(ts, false, []string{ts.Getenv("URL") + "/count"})
}

// freeport sets $ADDR and $PORT to an address that nothing listens at.
func freePort(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv("ADDR", listener.Addr().String())
	ts.Setenv("PORT", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	ts.Check(listener.Close())
}

// get URL prints a page, once its server is there.
func get(ts *testscript.TestScript, _ bool, args []string) {
	response, err := http.Get(args[0])
	for deadline := time.Now().Add(3 * time.Minute); err != nil && time.Now().Before(deadline); response, err = http.Get(args[0]) {
		time.Sleep(50 * time.Millisecond)
	}
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}

// publish MODULE VERSION DIR adds a directory to the module proxy in the directory "proxy".
func publish(ts *testscript.TestScript, _ bool, args []string) {
	version, dir := module.Version{Path: args[0], Version: args[1]}, ts.MkAbs(filepath.Join("proxy", args[0], "@v"))
	var archive bytes.Buffer
	ts.Check(zip.CreateFromDir(&archive, version, ts.MkAbs(args[2])))
	ts.Check(os.MkdirAll(dir, 0o777))
	for extension, content := range map[string]string{
		".zip": archive.String(), ".mod": ts.ReadFile(filepath.Join(args[2], "go.mod")), ".info": fmt.Sprintf(`{"Version": %q}`, version.Version),
	} {
		ts.Check(os.WriteFile(filepath.Join(dir, version.Version+extension), []byte(content), 0o666))
	}
}
