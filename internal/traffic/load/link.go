package load

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/traffic/load/wire"
)

const (
	readSize = 16 << 10 // a TLS record
	// inlineWrite is the most that a socket's buffer surely takes, whether or not the server reads.
	inlineWrite = 16 << 10
	// briefRest is how long a link may idle before it must be checked.
	briefRest = 200 * time.Microsecond
)

// A link is an HTTP/1 connection, with or without TLS.
type link struct {
	net.Conn
	bare    net.Conn // under any TLS
	peeker  *peeker
	unwatch func() bool
	rested  time.Duration // since when
	parser  wire.Parser
	buffer  [readSize]byte

	// A large request is written beside the reading, since a server may answer before it has all.
	message    *wire.Message
	writeAside func()
	written    chan error
}

// Close does not wait to say goodbye in TLS.
func (l *link) Close() error {
	l.unwatch()
	return l.bare.Close()
}

func (l *link) write() error {
	for _, part := range l.message.Parts {
		if _, err := l.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// A linkCarrier speaks HTTP/1 through package wire.
type linkCarrier struct {
	*run
	*pool[*origin, *link]
	isWary *atomic.Bool // a link has been lost, so each is checked before it is used again
	server []byte
}

func (r *run) linkCarriers() func() carrier {
	links, isWary := new(pool[*origin, *link]), new(atomic.Bool)
	return func() carrier { return &linkCarrier{run: r, pool: links, isWary: isWary} }
}

func (c *linkCarrier) carry(ctx context.Context, t *target, o *outcome) ([]byte, error) {
	deadline := c.start.Add(c.deadline(o.began))
	l := c.reuse(t.origin, o.began)
	if o.connected = o.began; l == nil {
		var err error
		o.connected = 0
		if l, err = c.open(ctx, t.origin, deadline); err != nil {
			return nil, err
		}
		o.connected, o.opened = c.now(), 1
	}
	err := l.SetDeadline(deadline)
	if err == nil {
		err = c.exchange(l, &t.message, o)
	}
	if err != nil {
		c.isWary.Store(true)
	}
	c.server = append(c.server[:0], l.parser.Server...)
	if o.KeepAlive = o.KeepAlive && err == nil && o.sent && !t.message.Last; o.KeepAlive {
		l.rested = c.now()
		c.put(t.origin, l)
	} else {
		l.Close()
	}
	return c.server, err
}

// reuse returns an idle link that the server has not closed meanwhile, or nil.
func (c *linkCarrier) reuse(o *origin, now time.Duration) *link {
	for {
		l, ok := c.get(o)
		if !ok || now-l.rested < briefRest && !c.isWary.Load() || l.peeker.isQuiet(now-l.rested) {
			return l
		}
		l.Close()
	}
}

func (c *linkCarrier) open(ctx context.Context, o *origin, deadline time.Time) (*link, error) {
	dialing, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	bare, err := o.connect(dialing)
	if err != nil {
		return nil, err
	}
	l := &link{Conn: bare, bare: bare, peeker: newPeeker(bare), written: make(chan error, 1)}
	l.unwatch = context.AfterFunc(ctx, func() { bare.Close() })
	l.writeAside = func() { l.written <- l.write() }
	if o.isSecure() {
		if err = bare.SetDeadline(deadline); err == nil {
			l.Conn, err = o.secure(dialing, bare)
		}
		if err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (c *linkCarrier) exchange(l *link, m *wire.Message, o *outcome) error {
	var readErr, writeErr error
	if l.message = m; m.Size <= inlineWrite {
		writeErr = l.write()
		readErr = c.read(l, o) // even so: a reply or an alert may say why
	} else {
		go l.writeAside()
		readErr = c.read(l, o)
		_ = l.bare.SetWriteDeadline(c.start) // it fails only if closed, which also stops the writer
		writeErr = <-l.written
	}
	o.Reply, o.sent = l.parser.Reply, writeErr == nil
	return firstCause(readErr, writeErr)
}

// firstCause prefers a reset that a write met, as the read then finds only the end.
func firstCause(readErr, writeErr error) error {
	if readErr == io.EOF && writeErr != nil {
		if timeout, ok := errors.AsType[net.Error](writeErr); !ok || !timeout.Timeout() {
			return writeErr
		}
	}
	return readErr
}

func (c *linkCarrier) read(l *link, o *outcome) error {
	for l.parser.Begin(l.message); ; {
		n, err := l.Read(l.buffer[:])
		if n > 0 && o.answered == 0 && (c.ABFigures || c.KeepsTimings) {
			o.answered = c.now()
		}
		if err := l.parser.Feed(l.buffer[:n]); err != nil {
			return err
		}
		if l.parser.Done() || err == io.EOF && l.parser.EndsAtClose() {
			l.parser.KeepAlive = l.parser.KeepAlive && err == nil
			return nil
		}
		if err != nil {
			return err
		}
	}
}
