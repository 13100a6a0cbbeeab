package edit

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/hotline/hotline/internal/textfile"
)

// Write makes all the changes on disk or none of them. It refuses if a file
// no longer holds the contents that its change starts from.
func Write(changes []Change) error {
	// Everything that can run out of space happens before the first rename.
	var files []*stagedChange
	defer func() {
		for _, f := range files {
			f.discard()
		}
	}()
	for _, c := range changes {
		f := &stagedChange{Change: c}
		files = append(files, f)
		if err := f.stage(); err != nil {
			return err
		}
	}
	for _, f := range files {
		now, err := ReadDisk(f.target)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, f.Before) {
			return fmt.Errorf("%s has changed since it was measured", f.Path)
		}
	}
	for i, f := range files {
		if err := textfile.Replace(f.target, f.next); err != nil {
			for _, done := range files[:i] {
				err = errors.Join(err, textfile.Replace(done.target, done.previous))
			}
			return err
		}
	}
	return nil
}

// A stagedChange has both versions of a file ready beside it.
type stagedChange struct {
	Change
	target         string // Path after symlinks, which a rename would replace
	previous, next string // temporary files; "" for an absent file
}

func (s *stagedChange) stage() (err error) {
	if s.target, err = textfile.Resolve(s.Path); err != nil {
		return err
	}
	if s.previous, err = textfile.Stage(s.target, s.Before); err != nil {
		return err
	}
	s.next, err = textfile.Stage(s.target, s.After)
	return err
}

func (s *stagedChange) discard() {
	os.Remove(s.previous)
	os.Remove(s.next)
}
