package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func TestAValueIsComputedOnceForItsKeyAndVersion(t *testing.T) {
	dir, computed := t.TempDir(), 0
	get := func(version string, key Key) int {
		value, _ := Get(New(dir, 1<<20, version), key, func() (int, error) { computed++; return computed, nil })
		return value
	}
	got := []int{get("1", Key{"a", "b"}), get("1", Key{"a", "b"}), get("1", Key{"a b"}), get("2", Key{"a", "b"}), get("1", nil), get("1", Key(nil).With("a"))}
	if want := "[1 1 2 3 4 5]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAnErrorIsNotKept(t *testing.T) {
	s := New(t.TempDir(), 1<<20, "")
	_, _ = Get(s, Key{"k"}, func() (int, error) { return 1, errors.New("no") })
	if value, ok := Load[int](s, Key{"k"}); ok {
		t.Errorf("it kept %d", value)
	}
}

func TestADamagedEntryIsMissingAndIsWrittenAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	s, key, content := New(t.TempDir(), 1<<20, ""), Key{"k"}, []byte("the quick brown fox")
	s.Write(Key{"other"}, []byte("the lazy dog"))
	for i := range 200 {
		s.Write(key, content)
		if got, ok := s.Read(key); !ok || !bytes.Equal(got, content) {
			t.Fatalf("round %d: got %q", i, got)
		}
		entry, _ := os.ReadFile(s.path(key))
		var err error
		switch i % 4 {
		case 0:
			err = os.WriteFile(s.path(key), entry[:random.IntN(len(entry))], 0o600)
		case 1:
			entry[random.IntN(len(entry))] ^= 1 << random.IntN(8)
			err = os.WriteFile(s.path(key), entry, 0o600)
		case 2:
			entry, _ = os.ReadFile(s.path(Key{"other"}))
			err = os.WriteFile(s.path(key), entry, 0o600)
		case 3:
			err = errors.Join(os.Remove(s.path(key)), os.Mkdir(s.path(key), 0o700))
		}
		if got, ok := s.Read(key); err != nil || ok {
			t.Fatalf("round %d: got %q, %v", i, got, err)
		}
	}
}

func TestWhatWasUsedLongestAgoGoesFirst(t *testing.T) {
	const size, limit = 10 << 10, 100 << 10
	s := New(t.TempDir(), limit, "")
	for i := range 40 {
		key := Key{fmt.Sprint(i)}
		s.Write(key, make([]byte, size))
		if err := os.Chtimes(s.path(key), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Minute)); err != nil {
			t.Fatal(err)
		}
		if _, ok := s.Read(Key{"0"}); !ok {
			t.Fatalf("the entry in use was gone after %d others", i)
		}
	}
	s.Trim()
	files, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	_, hasEarly := s.Read(Key{"1"})
	if _, hasLast := s.Read(Key{"39"}); len(files)*size > limit || hasEarly || !hasLast {
		t.Errorf("%d entries; an early one: %t, the last: %t", len(files), hasEarly, hasLast)
	}
}

func TestSeveralStoresShareAFolder(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			s := New(dir, 64<<10, "")
			for i := range 200 {
				key := Key{fmt.Sprint(i % 20)}
				s.Write(key, bytes.Repeat([]byte{writer}, 5000))
				if got, ok := s.Read(key); ok && bytes.Count(got, got[:1]) != 5000 {
					t.Errorf("an entry is of several writers")
				}
			}
		})
	}
	group.Wait()
}
