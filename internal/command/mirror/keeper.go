package mirror

import (
	"hash/maphash"
	"io"
	"sync"
	"time"
)

// A keeper keeps a copy of a body as it passes, up to a limit, and beyond that its hash.
type keeper struct {
	io.ReadCloser
	limit, length int64 // length is -1 if it is not known

	mu   sync.Mutex // net/http may still be sending a request whose reply has ended
	body keptBody
	read int64
	hash maphash.Hash // of a body over the limit
}

type keptBody struct {
	data                []byte
	isWhole, isTooLarge bool
	digest              uint64        // if it is too large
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
		if k.read-int64(n) <= k.limit {
			k.hash.SetSeed(seed)
			k.hash.Write(b.data)
		}
		k.hash.Write(p[:n])
		b.data, b.digest = nil, k.hash.Sum64()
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
