package mirror

import (
	"io"
	"sync"
	"time"
)

// A keeper keeps a copy of a body as it passes, up to a limit.
type keeper struct {
	io.ReadCloser
	limit, length int64 // length is -1 if it is not known

	mu   sync.Mutex // net/http may still be sending a request whose reply has ended
	body keptBody
	read int64
}

type keptBody struct {
	data                []byte
	isWhole, isTooLarge bool
	waited              time.Duration // in reading it
	err                 error
}

func (k *keeper) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := k.ReadCloser.Read(p)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.read += int64(n)
	b := &k.body
	if b.isTooLarge = k.read > k.limit; b.isTooLarge {
		b.data = nil
	} else {
		b.data = append(b.data, p[:n]...)
	}
	b.isWhole, b.waited, b.err = b.isWhole || err == io.EOF || k.read == k.length, b.waited+time.Since(start), err
	return n, err
}

// kept returns what has passed. A nil keeper stands for no body.
func (k *keeper) kept() keptBody {
	if k == nil {
		return keptBody{isWhole: true}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.body
}
