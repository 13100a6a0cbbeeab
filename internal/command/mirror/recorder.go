package mirror

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
)

// A recorder writes requests to a GoReplay file, each as soon as it can, so that a crash loses next to nothing.
type recorder struct {
	file    *os.File
	zipped  *gzip.Writer
	queue   *queue
	written int64
	missed  atomic.Int64
	masked  []string // the first names whose values were masked, though they are not those of credentials
	record  []byte
	err     error
}

func startRecorder(path string, keepCredentials bool) (*recorder, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || info.IsDir()) {
		return nil, fmt.Errorf("--record %s exists, and would be lost\nremove it, or name another file", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 { // it was there, and empty
		if err := file.Chmod(0o600); err != nil && !errors.Is(err, fs.ErrInvalid) {
			return nil, errors.Join(fmt.Errorf("--record: %w", err), file.Close())
		}
	}
	r := &recorder{file: file}
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		r.zipped = gzip.NewWriter(file)
	}
	r.queue = startQueue(1, func(e exchange) {
		if !keepCredentials {
			e.request = traffic.MaskedNoting(e.request, r.noteMasked)
		}
		r.write(e.request)
	})
	return r, nil
}

func (r *recorder) noteMasked(name string) {
	const most = 12
	if len(r.masked) < most && !slices.Contains(r.masked, name) {
		r.masked = append(r.masked, strings.Clone(name))
	}
}

func (r *recorder) add(request traffic.Request) {
	if !r.queue.offer(exchange{request: request}) {
		r.missed.Add(1)
	}
}

func (r *recorder) write(request traffic.Request) {
	if r.err != nil {
		r.missed.Add(1)
		return
	}
	if r.record = files.AppendGor(r.record[:0], request, r.written+1); r.zipped == nil {
		_, r.err = r.file.Write(r.record)
	} else if _, r.err = r.zipped.Write(r.record); r.err == nil && len(r.queue.items) == 0 {
		r.err = r.zipped.Flush()
	}
	if r.err == nil {
		r.written++
	} else {
		r.missed.Add(1)
	}
}

// close books what was recorded. A disk that fills ends the recording, not the proxy.
func (r *recorder) close(j *Judge) error {
	if r.queue.close(); r.zipped != nil && r.err == nil {
		r.err = r.zipped.Close()
	}
	j.Count(func(m *result.Mirror) { m.Recorded = r.written })
	if len(r.masked) > 0 {
		j.Warn(fmt.Sprintf("Besides credentials, the recording has %s for values that may be secrets, as in: %s. --keep-credentials records every value.", traffic.Mask, strings.Join(r.masked, ", ")))
	}
	if missed := r.missed.Load(); missed > 0 {
		j.Warn(fmt.Sprintf("The disk did not take %s, so the recording lacks them.", result.Count(int(missed), "request")))
	}
	if err := cmp.Or(r.err, r.file.Close()); err != nil {
		return fmt.Errorf("the recording ends early: %w", err)
	}
	return nil
}
