package check

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// An outputReader turns the files that runs of a program write into replies.
type outputReader struct {
	// name returns the field that stands for a file, whichever version's copy it lies in.
	name func(path string) string
	// last holds how each file was after the last run that wrote it.
	last map[string]fileState
	// appended holds the fields of the files that the old code adds to, such as logs. Only what a run adds is compared.
	appended map[string]bool
}

type fileState struct {
	size int64
	hash []byte
}

// read returns the files of a run. With learn, the run before was of the same version.
func (o *outputReader) read(files workload.Files, learn bool) (replies.Reply, error) {
	const mostKept = 64 << 20 // past that, files are compared by their hashes
	reply := replies.Reply{Values: map[string]string{}, Texts: map[string][]byte{}}
	kept := 0
	for _, path := range files.Written {
		field := o.name(path)
		whole, added, err := o.readFile(path)
		if err != nil {
			return reply, err
		}
		if o.appended[field] = o.appended[field] || learn && added != nil; o.appended[field] && added != nil {
			whole, reply.Values[field] = added, "(added to)"
		}
		whole = gunzip(whole)
		if kept += len(whole); kept > mostKept {
			whole = fmt.Appendf(nil, "\x00%x", sha256.Sum256(whole))
		}
		reply.Texts[field] = whole
		if len(whole) == 0 { // which must not equal a file that is absent
			reply.Values[field] = "(empty)"
		}
	}
	return reply, nil
}

// gunzip unpacks a gzip file, as two compressors may pack the same data differently. It returns any other as it is.
func gunzip(content []byte) []byte {
	var text replies.Text
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		_, err = io.Copy(&text, reader)
	}
	if err != nil {
		return content
	}
	return text.Bytes()
}

// readFile returns a file's contents and, if it has only grown since the last run, what was added.
func (o *outputReader) readFile(path string) (whole, added []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	var all, rest replies.Text
	hash, last := sha256.New(), o.last[path]
	before, err := io.Copy(io.MultiWriter(&all, hash), io.LimitReader(file, last.size))
	if err != nil {
		return nil, nil, err
	}
	hasGrown := last.size > 0 && bytes.Equal(hash.Sum(nil), last.hash)
	after, err := io.Copy(io.MultiWriter(&all, hash, &rest), file)
	o.last[path] = fileState{before + after, hash.Sum(nil)}
	if hasGrown && after > 0 {
		added = rest.Bytes()
	}
	return all.Bytes(), added, err
}

func (c *Checker) newOutputReader() *outputReader {
	name := func(path string) string {
		if path = c.Project.Original(path); edit.Within(c.observer().Subject().Dir, path) {
			path = edit.Relative(c.observer().Subject().Dir, path)
		}
		return "file " + path
	}
	return &outputReader{name: name, last: map[string]fileState{}, appended: map[string]bool{}}
}

// unseenFiles returns the fields of the files that the first of two runs of the old code wrote, and of which too little was compared.
func unseenFiles(comparer *replies.Comparer, first, second replies.Reply) (fields []string) {
	onlyIgnoring := &replies.Comparer{Ignore: comparer.Ignore}
	for field, text := range first.Texts {
		_, isAgain := second.Texts[field]
		compared, all := comparer.Sight(replies.Reply{Texts: map[string][]byte{field: text}})
		if (!isAgain || replies.SeesTooLittle(compared, all)) && !onlyIgnoring.IsBlind(replies.ValueOf(field)) {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

func fieldsOf(written replies.Reply) []string { return slices.Sorted(maps.Keys(written.Texts)) }

func keepFields(written replies.Reply, fields []string) {
	for field := range written.Texts {
		if _, found := slices.BinarySearch(fields, field); !found {
			delete(written.Texts, field)
			delete(written.Values, field)
		}
	}
}
