package mirror

import (
	"context"
	"fmt"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
)

// stoppedEarly is why a part of a file is used if its replay is ended.
const stoppedEarly = "the replay ended before the file did; let it run to the end, with --speed 0 if that takes too long"

func (m *mirror) replay(ctx context.Context) (began bool, err error) {
	file, err := files.Open(m.Replay, m.Format)
	if err != nil {
		return false, err
	}
	defer file.Close()
	ready, stopWeighing := m.weighBoth(ctx)
	defer stopWeighing()
	<-ready
	ctx, stop := m.Limit(ctx)
	defer stop()
	go m.showProgress(ctx)
	asking, cancel := m.outlasting(ctx)
	defer cancel()

	var read int64
	note, isAll := sendAtPace(ctx, m.Options, m.Sendable(m.Options, file.Requests(), &read), func(_ int, request traffic.Request) {
		if old := m.old.Ask(asking, request); old.Failure != "" && asking.Err() != nil {
			m.Count(func(r *result.Mirror) { r.Dropped++ })
		} else if old.Failure != "" {
			m.Judge.Compare(request, old, Answer{}, nil)
		} else {
			m.compare(asking, request, old)
		}
	})
	if read == 0 && ctx.Err() == nil {
		return false, file.Empty()
	}
	if m.NoteFile(file, note); !isAll {
		m.NotePartial(stoppedEarly)
	}
	return true, nil
}

// Sendable completes a file's requests, and counts those that must be held back. It also counts all in read.
func (j *Judge) Sendable(o Options, requests iter.Seq[traffic.Request], read *int64) iter.Seq[traffic.Request] {
	return func(yield func(traffic.Request) bool) {
		isWarned := false
		for request := range requests {
			*read++
			if request.IsGRPC() {
				j.Count(func(r *result.Mirror) { r.NotCopied++ })
				j.NotePartial("mirror sends only HTTP, so it left the gRPC calls out; compare their answers with hotline verify --targets FILE")
				continue
			}
			whole := traffic.Defaults{}.Apply(request.With(o.Header))
			if whole.MayWrite() && !o.Writes {
				j.Count(func(r *result.Mirror) { r.HeldBack++ })
				continue
			}
			if !isWarned && traffic.HasMask(request) {
				isWarned = true
				j.Warn("Some requests have " + traffic.Mask + " in their URL or body, and were compared like that. If the service needs the real values, record with --keep-credentials.")
			}
			if !yield(whole) {
				return
			}
		}
	}
}

// NoteFile books what was left out of a file that has been read, and a note from sendAtPace.
func (j *Judge) NoteFile(file *files.File, note string) {
	j.Count(func(r *result.Mirror) { r.Damaged, r.NotCopied = file.Damaged, r.NotCopied+file.Upgrades })
	if file.Damaged > 0 {
		j.Warn(file.DamageNote())
	}
	if file.IsMuchLost {
		j.NotePartial(file.LossNote())
	}
	if note != "" {
		j.Warn(note)
	}
}

// sendAtPace calls send with each request and its number, when it is due, until ctx ends. It returns
// once all calls have, with a note if they fell behind, and whether the requests ran out.
func sendAtPace(ctx context.Context, o Options, requests iter.Seq[traffic.Request], send func(int, traffic.Request)) (note string, isAll bool) {
	var sending errgroup.Group
	if sending.SetLimit(o.Concurrency); o.InOrder {
		sending.SetLimit(1)
	}
	var first time.Time
	var behind time.Duration
	start, n, isAll := time.Now(), 0, true
	for request := range requests {
		if first.IsZero() {
			first = request.At
		}
		if o.Speed > 0 && !request.At.IsZero() {
			wait := time.Duration(float64(request.At.Sub(first))/o.Speed) - time.Since(start)
			if behind = -wait; wait > 0 {
				select {
				case <-time.After(wait):
				case <-ctx.Done():
				}
			}
		}
		if isAll = ctx.Err() == nil; !isAll {
			break
		}
		number := n
		n++
		sending.Go(func() error { send(number, request); return nil })
	}
	if _ = sending.Wait(); behind > max(time.Second, time.Since(start)/10) {
		return fmt.Sprintf("The replay ended %v behind the recorded pace. If the builds can take more, raise -c.", behind.Round(time.Second)), isAll
	}
	return "", isAll
}
