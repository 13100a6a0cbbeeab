package mcp

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace"
)

func TestJobsRunOneAtATimeWhateverBecomesOfThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{newQueue(t.Context(), nil), DefaultPatience}
		var events []string
		add := func(name string) *job {
			return s.add(task{name, t.TempDir(), func(ctx context.Context, _ *workspace.Workspace, _ command.Output) (result.Report, error) {
				events = append(events, name+" starts")
				defer func() { events = append(events, name+" ends") }()
				if name == "faulty" {
					panic("oops")
				}
				select {
				case <-time.After(time.Minute):
				case <-ctx.Done():
				}
				return new(result.Diagnosis), nil
			}})
		}
		first, dropped, faulty, abandoned := add("first"), add("dropped"), add("faulty"), add("abandoned")
		dropped.stop()
		if r := s.await(t.Context(), dropped); r.Status != failed {
			t.Errorf("a job that is cancelled while it waits: %+v", r)
		}
		if early, late := s.await(t.Context(), first), s.await(t.Context(), first); early.Status != running || late.Status != done {
			t.Errorf("a long job: %+v, then %+v", early, late)
		}
		if r := s.await(t.Context(), faulty); !strings.Contains(r.Error, "oops") {
			t.Errorf("a job that panics: %+v", r)
		}
		call, giveUp := context.WithTimeout(t.Context(), time.Second)
		defer giveUp()
		s.await(call, abandoned)
		s.close()
		want := []string{"first starts", "first ends", "faulty starts", "faulty ends", "abandoned starts", "abandoned ends"}
		if !slices.Equal(events, want) || abandoned.err != errCancelled {
			t.Errorf("%q, %v", events, abandoned.err)
		}
	})
}
