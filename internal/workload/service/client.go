package service

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/traffic/rpc"
)

// A client asks one request at a time. It reaches what a load does, and neither unpacks bodies nor follows redirects.
type client struct {
	load    *load.Options
	http    *http.Client
	rpc     map[string]*rpc.Client // by server
	methods *rpc.Methods
}

func newClient(o *load.Options) *client {
	c := &client{load: o, rpc: map[string]*rpc.Client{}, methods: o.Methods.Anew()} // each version may describe them differently
	transport := &http.Transport{TLSClientConfig: o.TLS.Clone(), DisableCompression: true, DialContext: c.dial}
	c.http = &http.Client{Transport: transport, Timeout: o.Timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c
}

func (c *client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.load.UnixSocket != "" {
		network, address = "unix", c.load.UnixSocket
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (c *client) close() {
	c.http.CloseIdleConnections()
	for _, server := range c.rpc {
		server.Close()
	}
}

var timedOut, notConnected = replies.Failed("it timed out"), replies.Failed("the connection failed")

// ask returns an error only for a request that cannot be encoded.
func (c *client) ask(ctx context.Context, request traffic.Request) (replies.Reply, error) {
	if request.IsGRPC() {
		return c.call(ctx, request)
	}
	response, err := c.http.Do(request.Spell(request.Standard(ctx)))
	if failed, ok := errors.AsType[*url.Error](err); ok && failed.Timeout() {
		return timedOut, nil
	} else if err != nil {
		return notConnected, nil
	}
	defer response.Body.Close()
	return replies.Read(response), nil
}

func (c *client) call(ctx context.Context, request traffic.Request) (_ replies.Reply, err error) {
	address := traffic.Address(request.URL)
	if c.rpc[address] == nil {
		dial := func(ctx context.Context) (net.Conn, error) { return c.dial(ctx, "tcp", address) }
		server, err := rpc.NewClient(rpc.Server{URL: request.URL, TLS: c.load.TLS, Dial: dial, Timeout: c.load.Timeout}, c.methods, 1)
		if err != nil {
			return notConnected, err
		}
		c.rpc[address] = server
	}
	call, err := c.rpc[address].Encode(ctx, request)
	if err != nil {
		return notConnected, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.load.Timeout)
	defer cancel()
	reply, err := c.rpc[address].Ask(ctx, call)
	if errors.Is(err, context.DeadlineExceeded) {
		return timedOut, nil
	} else if err != nil {
		return notConnected, nil
	}
	return reply, nil
}

// isReady reports whether a request gets past any proxy or gate in front of the handlers.
func (c *client) isReady(ctx context.Context, request traffic.Request) bool {
	reply, _ := c.ask(ctx, request) // the load says what is wrong with it
	return !slices.Contains([]string{"502", "503", "Unavailable"}, reply.Values["status"])
}
