package load

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load/wire"
	"github.com/hotline/hotline/internal/traffic/rpc"
)

// An origin is a server, and the way to it.
type origin struct {
	index     int
	url       *url.URL // any of its URLs
	transport *Transport
	address   net.Addr    // what to connect to: it, its proxy or a Unix socket
	rpc       *rpc.Client // if it speaks gRPC
	// hasNoRoute tells a missing network from a want of ports, as both give the same error.
	hasNoRoute bool
	// blockedSince is when connections stopped opening, or 0.
	blockedSince atomic.Int64
}

func originKey(u *url.URL) string { return u.Scheme + "://" + traffic.Address(u) }

func (o *origin) isSecure() bool { return traffic.IsSecure(o.url) }

// locate looks the server up once, so that no request waits for a resolver.
func (o *origin) locate(ctx context.Context, timeout time.Duration) error {
	if path := o.transport.UnixSocket; path != "" {
		o.address = &net.UnixAddr{Net: "unix", Name: path}
		if _, err := os.Stat(path); path[0] != '@' && errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("there is no socket %s\nstart the server, or correct --unix-socket", path)
		}
		return nil
	}
	defer o.checkRoute()
	hostPort := traffic.Address(cmp.Or(o.transport.Proxy, o.url))
	hostPort = cmp.Or(o.transport.ConnectTo[strings.ToLower(hostPort)], hostPort)
	if literal, err := netip.ParseAddrPort(hostPort); err == nil {
		o.address = net.TCPAddrFromAddrPort(literal)
		return nil
	}
	host, portText, _ := net.SplitHostPort(hostPort)
	port, _ := strconv.Atoi(portText)
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return fmt.Errorf("cannot find the host %s: %w\ncorrect the URL", host, err)
	}
	ip := found[max(0, slices.IndexFunc(found, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))]
	o.address = net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip.Unmap(), uint16(port)))
	if len(found) > 1 {
		// A server often listens on only one of its name's addresses, as with localhost.
		const patience = 5 * time.Second
		dialer := net.Dialer{Timeout: min(cmp.Or(timeout, patience), patience)}
		if conn, err := dialer.DialContext(ctx, "tcp", hostPort); err == nil {
			o.address = conn.RemoteAddr()
			conn.Close()
		}
	}
	return nil
}

// checkRoute connects a UDP socket, which sends nothing.
func (o *origin) checkRoute() {
	if o.address == nil {
		return
	}
	conn, err := net.Dial("udp", o.address.String())
	if o.hasNoRoute = shortageOf(err) == result.LimitPorts; err == nil {
		conn.Close()
	}
}

// connect opens a bare connection.
func (o *origin) connect(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{KeepAlive: -1, LocalAddr: o.transport.LocalAddress}
	return dialer.DialContext(ctx, o.address.Network(), o.address.String())
}

// secure starts TLS on a bare connection, through the proxy if there is one.
func (o *origin) secure(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if o.transport.Proxy != nil {
		if err := o.tunnel(conn); err != nil {
			return nil, err
		}
	}
	config := cmp.Or(o.transport.TLS, new(tls.Config)).Clone()
	config.ServerName, config.NextProtos = cmp.Or(config.ServerName, o.url.Hostname()), []string{"http/1.1"}
	secured := tls.Client(conn, config)
	return secured, secured.HandshakeContext(ctx)
}

func (o *origin) tunnel(conn net.Conn) error {
	address := traffic.Address(o.url)
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := o.transport.Proxy.User; user != nil {
		request.Header.Set("Proxy-Authorization", traffic.BasicOf(user))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, wire.MaxHead)), request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = proxyError(response.StatusCode)
	}
	return err
}

// A proxyError is the status with which a proxy declined to open a tunnel.
type proxyError int

func (e proxyError) Error() string {
	return fmt.Sprintf("the proxy answered %d %s", int(e), http.StatusText(int(e)))
}
