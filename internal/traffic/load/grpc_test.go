package load

import (
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/rpc"
	"github.com/hotline/hotline/internal/traffic/rpc/rpctest"
	"github.com/hotline/hotline/internal/traffic/vary"
)

func grpcLoad(t *testing.T, scheme string, bodies ...string) (*rpctest.Server, Options) {
	o := Options{Connections: 4, Count: 40, Timeout: time.Minute, Methods: new(rpc.Methods)}
	var options []grpc.ServerOption
	if scheme == "grpcs" {
		server, client := testTLS()
		options, o.TLS = append(options, grpc.Creds(credentials.NewTLS(server))), client
	}
	server, err := rpctest.Start(true, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	u, _ := traffic.ParseTarget(scheme + "://" + server.Address + rpctest.Path)
	var requests traffic.ListBuilder
	for _, body := range bodies {
		requests.Add(traffic.Request{Method: "POST", URL: u, Body: []byte(body)})
	}
	o.Requests = requests.List()
	return server, o
}

func TestGRPCCallsAreCountedByStatus(t *testing.T) {
	for _, scheme := range []string{"grpc", "grpcs"} {
		server, o := grpcLoad(t, scheme, `{"response_size": 6}`, ``, `{"response_status": {"code": 5}}`, `{"response_status": {"code": 14, "message": "busy"}}`)
		l := send(t, o)
		if !maps.Equal(l.StatusCodes, map[string]int64{"OK": 20, "NotFound": 10, "Unavailable": 10}) || l.Succeeded != 20 || server.Calls.Load() != 40 || !slices.Contains(l.Errors, "NotFound") {
			t.Errorf("%s: got %v and %q; the server has %d", scheme, l.StatusCodes, l.Errors, server.Calls.Load())
		}
		if l.BytesIn.Total != 10*(10+2) || l.Connections != 1 || l.ByTarget[0].Name != "POST "+scheme+"://"+server.Address+rpctest.Path {
			t.Errorf("%s: got %d bytes, %d connections and the rows %v", scheme, l.BytesIn.Total, l.Connections, l.ByTarget)
		}
	}
}

func TestGRPCCallsThatGetNoStatus(t *testing.T) {
	server, o := grpcLoad(t, "grpc", `{"response_size": -1}`)
	if _, err := Prepare(t.Context(), o); err != nil { // which learns the method, with time to spare
		t.Fatal(err)
	}
	o.Count, o.Timeout = 4, 200*time.Millisecond
	if l := send(t, o); l.Failures[result.Timeout] != 4 {
		t.Errorf("a server that hangs: got %v", l.ByStatus)
	}
	server.Stop()
	if o.Timeout = time.Minute; send(t, o).Failures[result.Refused] != 4 {
		t.Errorf("a server that is gone: got %v", send(t, o).Errors)
	}
}

func TestGRPCCallsVary(t *testing.T) {
	_, o := grpcLoad(t, "grpc", `{"response_status": {"code": {{counter:0}}}}`)
	o.Varying, _ = vary.New(o.Requests, nil, 1)
	o.Count = 2
	if l := send(t, *o.After(4)); !maps.Equal(l.StatusCodes, map[string]int64{"DeadlineExceeded": 1, "NotFound": 1}) {
		t.Errorf("got %v", l.StatusCodes)
	}
}
