package load

import (
	"context"

	"google.golang.org/grpc/codes"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/rpc"
)

// reach finds a server and, if it speaks gRPC, makes the client that all calls to it share.
func (r *run) reach(ctx context.Context, o *origin) (err error) {
	const callsPerConnection = 50 // many servers allow 100
	if err := o.locate(ctx, r.Timeout); err != nil || !traffic.IsGRPCScheme(o.url.Scheme) {
		return err
	}
	server := rpc.Server{URL: o.url, TLS: r.TLS, Dial: o.connect, Timeout: r.Timeout}
	o.rpc, err = rpc.NewClient(server, r.Methods, (r.Connections+callsPerConnection-1)/callsPerConnection)
	return err
}

func prepareCall(ctx context.Context, request traffic.Request, o *origin) (target, error) {
	call, err := o.rpc.Encode(ctx, request)
	if err == nil {
		request.Body = call.Message
	}
	return target{Request: request, origin: o, call: call}, err
}

// An rpcCarrier makes gRPC calls, and leaves other requests to another carrier.
type rpcCarrier struct {
	carrier
	run *run
}

func (r *run) rpcCarriers(others func() carrier) func() carrier {
	return func() carrier { return rpcCarrier{others(), r} }
}

func (c rpcCarrier) carry(ctx context.Context, t *target, o *outcome) (server []byte, err error) {
	if t.call == nil {
		return c.carrier.carry(ctx, t, o)
	}
	if c.run.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.run.Timeout)
		defer cancel()
	}
	code, size, err := t.origin.rpc.Send(ctx, t.call)
	if o.opened = t.origin.rpc.TakeOpened(); err != nil {
		return nil, err
	}
	if code > codes.Unauthenticated {
		code = codes.Unknown
	}
	o.Status, o.Body, o.sent, o.KeepAlive = grpcOK+int(code), int64(size), true, true
	return nil, nil
}
