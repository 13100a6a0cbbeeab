//go:build go1.22

package capture

// This file learns what a call reads from a file or a socket. Nothing is read ahead, as the program would then miss it.

import (
	"bytes"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"

	"github.com/hotline/hotline/internal/rt/value"
)

// wrappable are the fields of the standard library whose readers a tee may stand in for.
var wrappable = setOf(strings.Fields("net/http.Request.Body bufio.Reader.rd bufio.Scanner.r encoding/json.Decoder.r"))

type stream struct {
	id int
	// end returns what has been read since the call began, up to a little over the limit.
	end func() []byte
}

// stream returns a stand-in for the reader in an interface. Its data follows when the call has returned.
func (w *walk) stream(v reflect.Value, at place) value.Value {
	if w.isDigest {
		return value.Value{}
	}
	reader, limit := v.Interface().(io.Reader), w.streamLimit()+1
	end := followFile(reader, limit)
	if end == nil {
		end = followMemory(reader, limit)
	}
	if end == nil {
		if _, isByteReader := reader.(io.ByteReader); isByteReader || !at.isWrappable { // some decoders read ahead of any other
			return unknown("a stream")
		}
		t, ok := reader.(*tee)
		if !ok {
			t = &tee{Reader: reader, copies: map[*[]byte]int{}}
			v.Set(reflect.ValueOf(t))
		}
		end = t.follow(limit)
	}
	o := w.add(unknown("a stream that was still being read"))
	w.streams = append(w.streams, stream{o.ID, end})
	return standInRef(Stream, o)
}

func (w *walk) streamLimit() int { return w.Size / 4 }

func (w *walk) endStreams() Message {
	m, size := Message{Function: w.Function}, 0
	for _, s := range w.streams {
		data := s.end()
		if len(data) > w.streamLimit() {
			m.IsCut, data = true, data[:bytes.LastIndexByte(data, '\n')+1]
		}
		text := value.Value{Kind: value.Text, Of: reflect.Slice, Field: "data", Text: string(data)}
		m.Streams = append(m.Streams, Object{s.id, value.Value{Kind: value.Pointer, Items: []value.Value{{Kind: value.Struct, Items: []value.Value{text}}}}})
		size += len(data)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bytes += float64(size) / float64(min(w.captures, 10))
	return m
}

// followFile returns nil unless a reader is a plain file.
func followFile(reader io.Reader, limit int) (end func() []byte) {
	file, ok := reader.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	from, _ := file.Seek(0, io.SeekCurrent) // a plain file has an offset
	return func() []byte {
		to, err := file.Seek(0, io.SeekCurrent)
		if err != nil { // the call has closed it
			if file, err = os.Open(file.Name()); err != nil {
				return nil
			}
			defer file.Close()
			to = info.Size()
		}
		data, _ := io.ReadAll(io.NewSectionReader(file, from, max(0, min(to-from, int64(limit))))) // a part is still an input
		return data
	}
}

// followMemory returns nil unless a reader has a large input in memory, of which a call may need little.
func followMemory(reader any, limit int) (end func() []byte) {
	const large = 16 << 10
	switch r := reader.(type) {
	case *bytes.Reader, *strings.Reader:
		all := r.(interface {
			io.ReaderAt
			Len() int
			Size() int64
		})
		if left := all.Len(); all.Size() > large {
			return func() []byte {
				data, _ := io.ReadAll(io.NewSectionReader(all, all.Size()-int64(left), int64(max(0, min(left-all.Len(), limit))))) // it is in memory
				return data
			}
		}
	case *bytes.Buffer:
		if left := r.Bytes(); len(left) > large {
			return func() []byte { return left[:max(0, min(len(left)-r.Len(), limit))] }
		}
	}
	return nil
}

// A tee copies what is read for the calls that follow it. It stays in place, as a call may have handed it on.
type tee struct {
	io.Reader
	mu     sync.Mutex
	copies map[*[]byte]int // with their limits
}

func (t *tee) follow(limit int) (end func() []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := new([]byte)
	t.copies[data] = limit
	return func() []byte {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.copies, data)
		return *data
	}
}

func (t *tee) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	t.mu.Lock()
	defer t.mu.Unlock()
	for data, limit := range t.copies {
		*data = append(*data, p[:max(0, min(n, limit-len(*data)))]...)
	}
	return n, err
}

func (t *tee) Close() error {
	if closer, ok := t.Reader.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
