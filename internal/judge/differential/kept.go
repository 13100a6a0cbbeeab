package differential

// This file keeps counterexamples, so that a second try at a function begins with those to the first.

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/hotline/hotline/internal/rt/value"
)

// keptVersion is that of a keptFile. It changes with the meaning of a history.
const keptVersion = 1

// A keptFile has the latest counterexamples to changes of one package, as a gob.
type keptFile struct {
	Version   int
	Histories []value.History
}

func keptPath(dir, importPath string) string {
	return filepath.Join(dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(importPath))))
}

// readKept returns none if the file is missing, damaged or of another version. It is only a cache.
func readKept(dir, importPath string) []value.History {
	content, err := os.ReadFile(keptPath(dir, importPath))
	var file keptFile
	if dir == "" || err != nil || gob.NewDecoder(bytes.NewReader(content)).Decode(&file) != nil || file.Version != keptVersion {
		return nil
	}
	return file.Histories
}

// keep adds a history, if it can. Only the user can read the file, since a history may quote the corpus.
func keep(dir, importPath string, h value.History) {
	const most = 100
	histories := slices.DeleteFunc(readKept(dir, importPath), func(other value.History) bool { return reflect.DeepEqual(other, h) })
	histories = slices.Insert(histories, 0, h)
	if dir == "" || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	if err := gob.NewEncoder(file).Encode(keptFile{keptVersion, histories[:min(len(histories), most)]}); file.Close() == nil && err == nil {
		_ = os.Rename(file.Name(), keptPath(dir, importPath))
	}
}
