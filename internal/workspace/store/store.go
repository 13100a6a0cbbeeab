// Package store keeps the results of slow work on disk between runs. It is only a cache: an entry
// that is missing, damaged or cannot be written is worked out again. Several processes may share it.
package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

// A Store is a folder of entries, each named by a digest of all that it depends on. The nil Store keeps nothing.
type Store struct {
	dir     string
	limit   int64
	version string
	written atomic.Int64 // since the last trim
}

// New returns the store in dir, which holds about limit bytes. It sees only the entries that were written with the same version.
func New(dir string, limit int64, version string) *Store {
	return &Store{dir: dir, limit: limit, version: version}
}

// Default returns the user's store for this build of hotline, or nil if there is no place for one.
func Default() *Store {
	const limit = 2 << 30
	cache, err := os.UserCacheDir()
	executable, _ := os.Executable()
	info, statErr := os.Stat(executable)
	if err != nil || statErr != nil {
		return nil
	}
	return New(filepath.Join(cache, "hotline", "work"), limit, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
}

// A Key lists all that an entry depends on. The nil Key is for what cannot be kept.
type Key []string

// With returns a longer key, or nil if k is nil.
func (k Key) With(more ...string) Key {
	if k == nil {
		return nil
	}
	return slices.Concat(k, more)
}

func (s *Store) path(key Key) string {
	return filepath.Join(s.dir, fmt.Sprintf("%.20x", sha256.Sum256(fmt.Appendf(nil, "%q %q", s.version, key))))
}

// checksum covers an entry's name too, so that it cannot pass for another.
func checksum(path string, content []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE([]byte(filepath.Base(path))), crc32.IEEETable, content))
}

// Read returns an entry, if there is a whole one.
func (s *Store) Read(key Key) (content []byte, ok bool) {
	if s == nil || key == nil {
		return nil, false
	}
	path := s.path(key)
	entry, err := os.ReadFile(path)
	end := len(entry) - crc32.Size
	if err != nil || end < 0 || !bytes.Equal(entry[end:], checksum(path, entry[:end])) {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // or it is trimmed sooner
	return entry[:end], true
}

// Write adds an entry, if it can. Only the user can read it.
func (s *Store) Write(key Key, content []byte) {
	if s == nil || key == nil || int64(len(content)) > s.limit/8 || os.MkdirAll(s.dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(s.dir, "new-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	path := s.path(key)
	_, _ = file.Write(content) // the checksum shows a short write
	_, _ = file.Write(checksum(path, content))
	if file.Close() == nil && os.Rename(file.Name(), path) != nil && os.RemoveAll(path) == nil { // something else was in the way
		_ = os.Rename(file.Name(), path)
	}
	if s.written.Add(int64(len(content))+1) > s.limit/8 {
		s.Trim()
	}
}

// Trim removes the entries that were used longest ago, until the rest are within the limit.
func (s *Store) Trim() {
	const block = 4 << 10
	if s == nil || s.written.Swap(0) == 0 {
		return
	}
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // or another process has removed it
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	total := int64(0)
	for _, file := range files {
		if total += max(file.Size(), block); total > s.limit {
			os.Remove(filepath.Join(s.dir, file.Name()))
		}
	}
}

// Load returns the value that Save has kept.
func Load[V any](s *Store, key Key) (value V, ok bool) {
	content, ok := s.Read(key)
	return value, ok && gob.NewDecoder(bytes.NewReader(content)).Decode(&value) == nil
}

// Save keeps the exported fields of a value.
func Save[V any](s *Store, key Key, value V) {
	var content bytes.Buffer
	if gob.NewEncoder(&content).Encode(value) == nil {
		s.Write(key, content.Bytes())
	}
}

// Get returns the value for a key, and computes it if it is not kept. It keeps no error.
func Get[V any](s *Store, key Key, compute func() (V, error)) (V, error) {
	if value, ok := Load[V](s, key); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		Save(s, key, value)
	}
	return value, err
}
