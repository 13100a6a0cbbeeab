package files

// This file reads several recordings as one. GoReplay starts a new file every so often, and its --input-file takes a pattern for them.

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"sort"

	"github.com/hotline/hotline/internal/traffic"
)

// mostParts bounds the files that are open at once.
const mostParts = 1000

func openMatching(pattern string, format Format) (_ *File, err error) {
	paths, err := filepath.Glob(pattern)
	switch {
	case err != nil || len(paths) == 0:
		return nil, fmt.Errorf("no file matches %s", pattern)
	case len(paths) == 1:
		return Open(paths[0], format)
	case len(paths) > mostParts:
		return nil, fmt.Errorf("%s matches %d files, and the limit is %d\njoin some of them with cat", pattern, len(paths), mostParts)
	}
	all := &File{Name: pattern, Format: FormatGor}
	defer func() {
		if err != nil {
			all.Close()
		}
	}()
	for _, path := range paths {
		part, err := OpenLazily(path, format)
		if err != nil {
			return nil, err
		}
		all.parts = append(all.parts, part)
		// The file that is being written may not have its first line yet.
		const firstLine = 64
		if start, err := part.reader.Peek(firstLine); err != nil && (len(start) == 0 || start[0] >= '1' && start[0] <= '3' && !bytes.ContainsRune(start, '\n')) {
			part.Format = FormatGor
		} else if !part.IsRecording() {
			return nil, fmt.Errorf("%s matches %s, which is no recording\nonly recordings and packet captures can be read together", pattern, path)
		}
	}
	return all, nil
}

// readParts yields the requests of all parts in the order of their times.
func (f *File) readParts(yield func(traffic.Request) bool) {
	type head struct {
		request traffic.Request
		next    func() (traffic.Request, bool)
	}
	var heads []head // the earliest first
	advance := func(next func() (traffic.Request, bool)) {
		if r, ok := next(); ok {
			i := sort.Search(len(heads), func(i int) bool { return heads[i].request.At.After(r.At) })
			heads = slices.Insert(heads, i, head{r, next})
		}
	}
	defer f.addUpParts()
	for _, part := range f.parts {
		next, stop := iter.Pull(part.Requests())
		defer stop()
		advance(next)
	}
	for len(heads) > 0 && yield(heads[0].request) {
		next := heads[0].next
		heads = slices.Delete(heads, 0, 1)
		advance(next)
	}
}

func (f *File) addUpParts() {
	for _, part := range f.parts {
		f.Damaged, f.Upgrades = f.Damaged+part.Damaged, f.Upgrades+part.Upgrades
		f.IsMuchLost, f.Hint = f.IsMuchLost || part.IsMuchLost, max(f.Hint, part.Hint)
	}
}
