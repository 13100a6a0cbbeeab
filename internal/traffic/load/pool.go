package load

import (
	"io"
	"sync"
)

// A pool holds idle connections by origin. The last one in is the first out,
// so a light load stays on a few warm connections.
type pool[Key comparable, Conn io.Closer] struct {
	mu   sync.Mutex
	idle map[Key][]Conn
}

func (p *pool[Key, Conn]) get(key Key) (conn Conn, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[key]
	if len(conns) == 0 {
		return conn, false
	}
	p.idle[key] = conns[:len(conns)-1]
	return conns[len(conns)-1], true
}

func (p *pool[Key, Conn]) put(key Key, conn Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[Key][]Conn{}
	}
	p.idle[key] = append(p.idle[key], conn)
}

func (p *pool[Key, Conn]) closeIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, conns := range p.idle {
		if len(conns) == 0 {
			delete(p.idle, key)
			continue
		}
		p.idle[key] = conns[1:]
		conns[0].Close()
		return true
	}
	return false
}
