package corpus

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workload/recorded"
)

// The limits of Near.
const (
	nearFile   = 64 << 10
	nearTotal  = 2 << 20
	nearInputs = 300
	nearListed = 20_000 // files to choose from, in one folder of test data
)

// Near returns a sample of the small files in a package's folders testdata and _test*, with the entries
// of fuzz corpora parsed. The same files give the same sample. What cannot be read is left out.
func Near(dir string) []Input {
	var inputs []Input
	room := int64(nearTotal)
	for _, f := range spread(smallTestFiles(dir)) {
		if len(inputs) == nearInputs {
			break
		}
		if f.size > room {
			continue
		}
		content, err := readAtMost(f.path, f.size)
		if err != nil || recorded.IsFile(content) { // whose benchmark makes the calls
			continue
		}
		if input, err := inputOf(f.path, content); err == nil {
			inputs = append(inputs, input)
			room -= f.size
		}
	}
	return inputs
}

func smallTestFiles(dir string) (small []file) {
	entries, _ := os.ReadDir(dir) // those that could be read
	for _, entry := range entries {
		isTestData := entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), "_test")
		if !isTestData || entry.Type().IsRegular() {
			continue
		}
		listed := 0
		for f, err := range filesBelow(filepath.Join(dir, entry.Name())) {
			if err == nil && f.size <= nearFile {
				small = append(small, f)
			}
			if listed++; listed == nearListed {
				break
			}
		}
	}
	return small
}

// spread puts the first file of every folder before the second of any, so that one large folder cannot fill the sample.
func spread(all []file) []file {
	taken := make(map[string]int) // by folder
	round := make(map[string]int) // by file
	for _, f := range all {
		folder := filepath.Dir(f.path)
		round[f.path] = taken[folder]
		taken[folder]++
	}
	slices.SortStableFunc(all, func(a, b file) int { return cmp.Compare(round[a.path], round[b.path]) })
	return all
}
