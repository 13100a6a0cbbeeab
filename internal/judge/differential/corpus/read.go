package corpus

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/workload/recorded"
)

// The limits of Read.
const (
	maxFile   = 4 << 20 // bytes of a plain file or a fuzz entry
	maxTotal  = 64 << 20
	maxInputs = 50_000
)

// Read returns the inputs in the files and below the folders that absolute paths name, in order. A file
// that is named twice is read once. It is an error if a path gives no input, or if a limit is passed.
func Read(paths []string) ([]Input, error) {
	r := reader{seen: make(map[string]bool)}
	for _, path := range paths {
		if err := r.addPath(path); err != nil {
			return nil, err
		}
	}
	return r.inputs, nil
}

type reader struct {
	inputs []Input
	size   int
	seen   map[string]bool // the paths of files
}

func (r *reader) addPath(path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("%q is not an absolute path", path)
	}
	path = filepath.Clean(path)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no file or folder %s", path)
	case err != nil:
		return err
	case info.IsDir():
		return r.addFolder(path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder\nsave its contents in a file, and name that", path)
	}
	return r.addFile(path, true)
}

func (r *reader) addFolder(dir string) error {
	isEmpty := true
	for f, err := range filesBelow(dir) {
		if err != nil {
			return err
		}
		if err := r.addFile(f.path, false); err != nil {
			return err
		}
		isEmpty = false
	}
	if isEmpty {
		return fmt.Errorf("the folder %s has no files, or only hidden ones", dir)
	}
	return nil
}

// addFile adds what a file holds. isNamed means that the user named the file itself, and not its folder.
func (r *reader) addFile(path string, isNamed bool) error {
	if r.seen[path] {
		return nil
	}
	r.seen[path] = true
	content, err := readAtMost(path, maxFile+1)
	if err != nil {
		return err
	}
	if recorded.IsFile(content) {
		return r.addCalls(path)
	}
	if !isFuzzEntry(content) {
		if isPlain, err := r.addRequests(path, content, isNamed); err != nil || !isPlain {
			return err
		}
	}
	if len(content) > maxFile {
		return fmt.Errorf("%s is larger than the limit of %d MB for one input\nleave it out, or name a part of it", path, maxFile>>20)
	}
	input, err := inputOf(path, content)
	if err != nil {
		return err
	}
	return r.add(input, len(content))
}

// addCalls adds each call that "hotline record" has kept: its values in order, and its longest text alone.
func (r *reader) addCalls(path string) error {
	calls, err := recorded.Read(path)
	seen := make(map[string]bool)
	for i := 0; i < len(calls) && err == nil; i++ {
		input, longest, size := Input{Name: path}, "", 0
		for _, v := range calls[i] {
			input.Args = append(input.Args, Arg{Text: v.Text, IsText: v.Kind == value.Text, Bits: v.Bits, IsFloat: v.Of == reflect.Float64})
			if len(v.Text) > len(longest) {
				longest = v.Text
			}
			if !seen[v.Text] { // calls share their large texts
				seen[v.Text], size = true, size+len(v.Text)
			}
		}
		if len(input.Args) > 0 {
			err = r.add(input, size)
		}
		if err == nil && len(input.Args) > 1 && longest != "" && size >= len(longest) {
			err = r.add(Input{Name: path, Data: []byte(longest)}, 0)
		}
	}
	return err
}

func (r *reader) add(input Input, size int) error {
	r.inputs = append(r.inputs, input)
	r.size += size
	return checkLimits(input.Name, len(r.inputs), r.size)
}

// checkLimits returns an error if a corpus has grown too large by the file at path.
func checkLimits(path string, inputs, size int) error {
	const advice = "name fewer files, or a shorter recording"
	switch {
	case inputs > maxInputs:
		return fmt.Errorf("with %s, the corpus is over the limit of %s inputs\n%s", path, result.Grouped(maxInputs), advice)
	case size > maxTotal:
		return fmt.Errorf("with %s, the corpus is over the limit of %d MB\n%s", path, maxTotal>>20, advice)
	}
	return nil
}

// inputOf returns a fuzz entry or a plain file. The latter keeps its line endings and its byte
// order mark, as those may be what it is there to test.
func inputOf(path string, content []byte) (Input, error) {
	if !isFuzzEntry(content) {
		return Input{Name: path, Data: content}, nil
	}
	args, err := parseFuzzEntry(content)
	if err != nil {
		return Input{}, fmt.Errorf("%s, %w", path, err)
	}
	return Input{Name: path, Args: args}, nil
}

// readAtMost returns the first bytes of a file. For an empty one they are not nil.
func readAtMost(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}
