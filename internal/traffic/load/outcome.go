package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load/wire"
)

// An outcome is what became of one request.
type outcome struct {
	ticket
	wire.Reply
	began, connected, answered, ended time.Duration

	opened   int  // connections
	sent     bool // all of it went
	fellBack bool // to HTTP/1, though HTTP/2 was asked for
	failure  result.Failure
	detail   error // what the kind of failure does not tell
}

// The status codes of gRPC are counted after those of HTTP.
const (
	grpcOK   = 1000
	statuses = grpcOK + int(codes.Unauthenticated) + 1
)

func (o *outcome) succeeded() bool { return o.Status >= 200 && o.Status < 400 || o.Status == grpcOK }

// httpStatus is for the formats that know no other.
func (o *outcome) httpStatus() int {
	switch {
	case o.Status == grpcOK:
		return http.StatusOK
	case o.Status > grpcOK:
		return http.StatusInternalServerError
	}
	return o.Status
}

// kindOfFailure returns "" for a success, and the status for a reply that is none.
func (o *outcome) kindOfFailure() string {
	if o.failure != "" || o.succeeded() {
		return string(o.failure)
	}
	return statusNames[o.Status]
}

var statusNames = func() (names [statuses]string) {
	for status := range names {
		if names[status] = strconv.Itoa(status); status >= grpcOK {
			names[status] = codes.Code(status - grpcOK).String()
		}
	}
	return names
}()

// milestones returns when the request had a connection, and when its reply began. Its end stands in for either.
func (o *outcome) milestones() (connected, answered time.Duration) {
	return cmp.Or(o.connected, o.ended), cmp.Or(o.answered, o.ended)
}

func (o *outcome) timing(start time.Time) result.Timing {
	connected, answered := o.milestones()
	return result.Timing{Start: start.Add(o.began).UnixNano(), Connect: connected - o.began, Waiting: answered - connected, Total: o.ended - o.began}
}

// fail books an error by its kind.
func (o *outcome) fail(err error) {
	o.failure, o.detail = classify(err)
	// Once a reply has begun, it matters more that it is cut than how.
	if (o.failure == result.Reset || o.failure == result.Closed) && (o.Received > 0 || o.Status > 0) {
		o.failure = result.Truncated
	}
	o.Status, o.KeepAlive = 0, false
}

func classify(err error) (kind result.Failure, detail error) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		if kind = errnoFailures[errno]; kind == result.Unreachable {
			return kind, errno
		} else if kind != "" {
			return kind, nil
		}
	}
	if syntax, ok := errors.AsType[wire.SyntaxError](err); ok {
		if syntax == wire.ErrHeadTooLong {
			return result.Oversized, nil
		}
		return result.Malformed, syntax
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded):
		return result.Timeout, nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return result.Closed, nil
	case errors.Is(err, errTooManyRedirects):
		return result.Redirects, nil
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return result.BadTLS, invalid.Err
	}
	if refusal, ok := errors.AsType[proxyError](err); ok {
		return result.Unreachable, refusal
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // its addresses would make each message a new one
	}
	// Neither crypto/tls nor net/http exports these errors.
	switch text := err.Error(); {
	case strings.Contains(text, "tls: "):
		return result.BadTLS, err
	case strings.Contains(text, "Location header"): // which it quotes, secrets and all
		return result.Malformed, wire.SyntaxError("its Location is not a URL")
	case strings.Contains(text, "stream error"):
		return result.Reset, nil
	case strings.Contains(text, "GOAWAY") || strings.Contains(text, "closed"):
		return result.Closed, nil
	case strings.Contains(text, "headers exceeded") || strings.Contains(text, "header list larger"):
		return result.Oversized, nil
	case strings.Contains(text, "malformed") || strings.Contains(text, "http2: frame too large") || strings.Contains(text, "PROTOCOL_ERROR"):
		return result.Malformed, err
	}
	return result.OtherFault, err
}

var failureTexts = map[result.Failure]string{
	result.Timeout:     "timeout: no whole reply came in time",
	result.Refused:     "connection refused",
	result.Unreachable: "cannot reach the server",
	result.BadTLS:      "TLS failed",
	result.Reset:       "connection reset before any reply",
	result.Closed:      "connection closed before any reply",
	result.Truncated:   "the reply was cut short",
	result.Malformed:   "malformed reply",
	result.Oversized:   "oversized reply: " + string(wire.ErrHeadTooLong),
	result.Redirects:   "too many redirects",
	result.OtherFault:  "the request failed",
}

// A fault is what an error message is made from.
type fault struct {
	status  int
	failure result.Failure
	detail  string
}

func (o *outcome) fault() fault {
	f := fault{status: o.Status, failure: o.failure}
	if o.detail != nil {
		f.detail = o.detail.Error()
	}
	return f
}

func (f fault) String() string {
	switch {
	case f.failure == "":
		return strings.TrimSpace(statusNames[f.status] + " " + http.StatusText(f.status))
	case f.detail == "":
		return failureTexts[f.failure]
	}
	return failureTexts[f.failure] + ": " + f.detail
}
