// Package probe opens a production binary to hotline and to go tool pprof.
//
//	p, err := probe.Start("")
//	if err != nil {
//		log.Fatal(err)
//	}
//	defer p.Close()
//
// Unlike net/http/pprof, it adds nothing to http.DefaultServeMux. It imports only the standard library.
package probe

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"time"
)

// DefaultAddress is where Start listens if it is given no address.
const DefaultAddress = "127.0.0.1:6060"

// These cost too little to measure in most programs.
const (
	blockRate     = 100 * time.Microsecond
	mutexFraction = 100
)

// A Probe is a server of profiles.
type Probe struct {
	server   *http.Server
	listener net.Listener
}

// Start turns block and mutex sampling on, and serves [Handler] in the background.
//
// An address with no host, such as ":6060", is on loopback. Profiles show source
// paths and the command line, so name another host, such as "0.0.0.0:6060", only
// on a network that you trust.
func Start(address string) (*Probe, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, DefaultAddress))
	if err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	runtime.SetBlockProfileRate(int(blockRate))
	if runtime.SetMutexProfileFraction(-1) == 0 {
		runtime.SetMutexProfileFraction(mutexFraction)
	}
	p := &Probe{&http.Server{Handler: Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}, listener}
	go p.server.Serve(listener) // it returns only once closed
	return p, nil
}

// URL returns the target to give hotline.
func (p *Probe) URL() string { return "http://" + p.listener.Addr().String() + prefix }

// Close stops serving. Sampling stays on.
func (p *Probe) Close() error {
	err := p.server.Close()
	if closeErr := p.listener.Close(); !errors.Is(closeErr, net.ErrClosed) { // Serve may not have begun
		err = errors.Join(err, closeErr)
	}
	return err
}
