package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load/wire"
)

var errTooManyRedirects = errors.New("too many redirects")

// A standardCarrier speaks HTTP/2, and follows redirects, through net/http. It
// keeps its own connections, since a Transport would resend requests unseen.
type standardCarrier struct {
	*run
	*pool[string, *http.ClientConn]
	transport *http.Transport
	client    http.Client

	outcome *outcome
	// held is the connection of the reply that is being read, and heldFor its origin if it can be used again.
	held    *http.ClientConn
	heldFor string
}

func (r *run) standardCarriers() func() carrier {
	conns, transport := new(pool[string, *http.ClientConn]), r.standardTransport()
	return func() carrier {
		c := &standardCarrier{run: r, pool: conns, transport: transport}
		c.client = http.Client{Transport: c, CheckRedirect: c.checkRedirect}
		return c
	}
}

func (r *run) standardTransport() *http.Transport {
	located := map[string]*origin{}
	for _, o := range r.origins {
		located[traffic.Address(o.url)] = o
	}
	transport := &http.Transport{
		TLSClientConfig:        r.TLS.Clone(),
		Proxy:                  http.ProxyURL(r.Proxy),
		Protocols:              new(http.Protocols),
		DisableCompression:     true,
		MaxResponseHeaderBytes: wire.MaxHead,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			switch o := located[address]; {
			case len(r.origins) > 0 && (r.Proxy != nil || r.UnixSocket != ""):
				return r.origins[0].connect(ctx)
			case r.UnixSocket != "":
				return new(net.Dialer).DialContext(ctx, "unix", r.UnixSocket)
			case o != nil:
				return o.connect(ctx)
			}
			return (&net.Dialer{LocalAddr: r.LocalAddress}).DialContext(ctx, network, cmp.Or(r.ConnectTo[strings.ToLower(address)], address))
		},
	}
	transport.Protocols.SetHTTP1(!r.H2C)
	transport.Protocols.SetHTTP2(r.HTTP2 || r.H2C)
	transport.Protocols.SetUnencryptedHTTP2(r.H2C)
	return transport
}

func (c *standardCarrier) checkRedirect(_ *http.Request, via []*http.Request) error {
	switch {
	case c.Redirects <= 0:
		return http.ErrUseLastResponse
	case len(via) > c.Redirects:
		return errTooManyRedirects
	}
	return nil
}

func (c *standardCarrier) carry(ctx context.Context, t *target, o *outcome) (server []byte, err error) {
	ctx, cancel := context.WithDeadline(ctx, c.start.Add(c.deadline(o.began)))
	defer cancel()
	c.outcome = o
	defer func() {
		if err != nil {
			c.heldFor = ""
		}
		if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
		c.release()
	}()
	response, err := c.client.Do(t.Standard(ctx))
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	o.answered, o.sent, o.Status, o.KeepAlive = c.now(), true, response.StatusCode, c.heldFor != ""
	o.fellBack = c.HTTP2 && response.ProtoMajor < 2
	if o.Status < 100 || o.Status > 999 {
		return nil, wire.ErrStatusLine
	}
	if o.Status != http.StatusSwitchingProtocols {
		o.Body, err = io.Copy(io.Discard, response.Body)
	}
	return []byte(response.Header.Get("Server")), err
}

// RoundTrip sends one request of a chain of redirects.
func (c *standardCarrier) RoundTrip(request *http.Request) (*http.Response, error) {
	c.release()
	key := originKey(request.URL)
	for c.held == nil {
		conn, ok := c.get(key)
		if !ok {
			var err error
			if conn, err = c.transport.NewClientConn(request.Context(), request.URL.Scheme, traffic.Address(request.URL)); err != nil {
				// A chain of redirects that has begun cannot be given back, so it waits here.
				if limit := shortageOf(err); limit != "" && c.outcome.connected > 0 && request.Context().Err() == nil {
					if c.ledger.noteShortage(limit); !c.closeIdle() {
						time.Sleep(shortagePause)
					}
					continue
				}
				return nil, err
			}
			c.outcome.opened++
		} else if conn.Reserve() != nil {
			conn.Close()
			continue
		}
		c.held = conn
	}
	if c.outcome.connected == 0 {
		c.outcome.connected = c.now()
	}
	request.Close = c.NoKeepAlive
	response, err := c.held.RoundTrip(c.outcome.target.Spell(request))
	if err == nil && !response.Close && !request.Close && response.StatusCode != http.StatusSwitchingProtocols {
		c.heldFor = key
	}
	if err == nil && c.Redirects > 0 {
		keepLocation(response.Header)
	}
	return response, err
}

// keepLocation rewrites a redirect so that the client, which parses it next, follows it with its escapes.
func keepLocation(header http.Header) {
	if u, err := url.Parse(header.Get("Location")); err == nil && u.RawPath != "" {
		traffic.KeepEscapes(u)
		header.Set("Location", u.String())
	}
}

func (c *standardCarrier) release() {
	if c.heldFor != "" {
		c.put(c.heldFor, c.held)
	} else if c.held != nil {
		c.held.Close()
	}
	c.held, c.heldFor = nil, ""
}
