// Package rpc makes unary gRPC calls whose requests are written as JSON.
package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for servers that compress their replies
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/traffic"
)

// A Server says how to reach one.
type Server struct {
	URL     *url.URL
	TLS     *tls.Config
	Dial    func(context.Context) (net.Conn, error)
	Timeout time.Duration // for asking it about a method; zero for none
}

// A Client calls one server. It is safe for concurrent use, and repeats no call that a handler may have seen.
type Client struct {
	server  Server
	methods *Methods
	conns   []*grpc.ClientConn

	turn, opened atomic.Int64
	dialError    atomic.Pointer[error]
}

// NewClient returns a client with some connections, which it opens at their first use.
func NewClient(server Server, methods *Methods, connections int) (*Client, error) {
	c := &Client{server: server, methods: cmp.Or(methods, new(Methods))}
	security := insecure.NewCredentials()
	if traffic.IsSecure(server.URL) {
		security = credentials.NewTLS(server.TLS)
	}
	const window = 4 << 20 // a fixed one spares the pings that size it
	for range connections {
		conn, err := grpc.NewClient("passthrough:///"+traffic.Address(server.URL),
			grpc.WithTransportCredentials(security), grpc.WithContextDialer(c.dial), grpc.WithUserAgent("hotline"),
			grpc.WithDisableRetry(), grpc.WithDisableServiceConfig(),
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1}, MinConnectTimeout: time.Minute}),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
		if err != nil {
			return nil, err
		}
		c.conns = append(c.conns, conn)
	}
	return c, nil
}

func (c *Client) dial(ctx context.Context, _ string) (net.Conn, error) {
	conn, err := c.server.Dial(ctx)
	if c.dialError.Store(&err); err == nil {
		c.opened.Add(1)
	}
	return conn, err
}

// TakeOpened returns how many connections have been opened since it was last called.
func (c *Client) TakeOpened() int { return int(c.opened.Swap(0)) }

// Close ends the connections. It may be called again.
func (c *Client) Close() {
	for _, conn := range c.conns {
		conn.Close()
	}
}

// A Call is a request that is ready to send.
type Call struct {
	Message  []byte
	path     string
	method   *method
	metadata metadata.MD
	options  []grpc.CallOption
}

// Encode turns a request's JSON into its method's message, and its header into metadata. It may ask the server about the method.
func (c *Client) Encode(ctx context.Context, r traffic.Request) (*Call, error) {
	call := &Call{path: r.URL.Path, options: []grpc.CallOption{grpc.ForceCodecV2(rawCodec{})}}
	var err error
	if call.metadata, err = metadataOf(r); err != nil {
		return nil, err
	}
	if host, ok := r.Header.Get("Host"); ok {
		call.options = append(call.options, grpc.CallAuthority(host))
	}
	if call.method, err = c.methods.find(metadata.NewOutgoingContext(ctx, call.metadata), c, call.path); err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(call.method.Input())
	if text := textfile.Decode(r.Body); len(strings.TrimSpace(string(text))) > 0 {
		if err := (protojson.UnmarshalOptions{Resolver: call.method.types}).Unmarshal(text, message); err != nil {
			return nil, fmt.Errorf("the body for %s is not a %s in JSON: %s\nits fields are %s", call.path, message.Descriptor().FullName(), withoutValues(err), fieldNames(message.Descriptor()))
		}
	}
	call.Message, err = proto.MarshalOptions{Deterministic: true}.Marshal(message)
	return call, err
}

var quotedValue = regexp.MustCompile(`(invalid value for \S+ (field \S+|type)):.*|(invalid \S*\s?value|unexpected token) .*`)

// withoutValues keeps a body's secrets out of a message.
func withoutValues(err error) string {
	return quotedValue.ReplaceAllString(strings.TrimLeft(strings.TrimPrefix(err.Error(), "proto:"), " \u00a0"), "$1$3")
}

func metadataOf(r traffic.Request) (metadata.MD, error) {
	header := r.Header.Without("Host", "Content-Type", "Content-Length", "Accept-Encoding", "Transfer-Encoding", "Connection")
	if r.URL.User != nil {
		header = header.WithDefaults(traffic.Header{{Name: "Authorization", Value: traffic.BasicOf(r.URL.User)}})
	}
	md := metadata.MD{}
	for _, f := range header {
		if strings.HasSuffix(strings.ToLower(f.Name), "-bin") { // grpc encodes it again
			value, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(f.Value, "="))
			if err != nil {
				return nil, fmt.Errorf("the header %s is binary, so its value must be in base64", f.Name)
			}
			f.Value = string(value)
		} else if strings.ContainsFunc(f.Value, func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, fmt.Errorf("gRPC allows only printable ASCII in the header %s", f.Name)
		}
		md.Append(f.Name, f.Value)
	}
	return md, nil
}

// Send makes a call, and returns the server's status and the size of its reply. The error is for a call that got no status from the server.
func (c *Client) Send(ctx context.Context, call *Call) (_ codes.Code, size int, err error) {
	s, err := c.invoke(ctx, call, &size, call.options)
	return s.Code(), size, err
}

func (c *Client) invoke(ctx context.Context, call *Call, reply any, options []grpc.CallOption) (*status.Status, error) {
	if len(call.metadata) > 0 {
		ctx = metadata.NewOutgoingContext(ctx, call.metadata)
	}
	err := c.conns[c.turn.Add(1)%int64(len(c.conns))].Invoke(ctx, call.path, call.Message, reply, options...)
	if err == nil {
		return nil, nil
	}
	return status.Convert(err), c.ownFailure(ctx, status.Convert(err))
}

// ownFailure returns the cause of a status that the client has made up, and nil for one of the server's. grpc tells them apart only in words.
func (c *Client) ownFailure(ctx context.Context, s *status.Status) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	} else if ctx.Err() != nil || s.Code() != codes.Unavailable {
		return ctx.Err()
	}
	text, dialError := s.Message(), c.dialError.Load()
	switch isOwn := strings.HasPrefix(text, "connection error: desc = "); {
	case isOwn && dialError != nil && *dialError != nil:
		return *dialError
	case isOwn && strings.Contains(text, "does not look like a TLS handshake"):
		return errors.New("tls: the server does not use it; write grpc:// in place of grpcs://")
	case isOwn && strings.Contains(text, "authentication handshake failed"):
		_, cause, _ := strings.Cut(strings.TrimSuffix(text, `"`), "handshake failed: ")
		return errors.New("tls: " + strings.TrimPrefix(cause, "tls: "))
	case isOwn && strings.Contains(text, "server preface"):
		return errors.New("the server does not answer in gRPC; use grpcs:// for TLS, and grpc:// without it")
	case strings.HasPrefix(text, "error reading from server: "), strings.HasPrefix(text, "closing transport due to: "):
		return io.EOF
	}
	return nil
}

// rawCodec sends bytes that are encoded already. It reads a reply into a *[]byte, or only its size into an *int.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, reply any) error {
	switch reply := reply.(type) {
	case *int:
		*reply = data.Len()
	case *[]byte:
		*reply = data.Materialize()
	}
	return nil
}
