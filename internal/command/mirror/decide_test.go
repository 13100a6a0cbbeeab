package mirror

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

func TestSameNeedsEvidence(t *testing.T) {
	for _, c := range []struct {
		counts result.Mirror
		doubts doubts
		want   string // in the reason why it cannot tell
	}{
		{counts: result.Mirror{Requests: 10, Compared: 9, HeldBack: 1, Damaged: 1}},
		{counts: result.Mirror{Requests: 10, Compared: 1, HeldBack: 9}, want: "--writes"},
		{counts: result.Mirror{Requests: 10, Compared: 1, TooLarge: 9}, want: "--max-body"},
		{counts: result.Mirror{Requests: 10, Compared: 1, NotCopied: 9}, want: "not copied"},
		{counts: result.Mirror{Requests: 10, Compared: 1, Dropped: 9}, want: "dropped"},
		{counts: result.Mirror{Requests: 10, Compared: 1, Unanswered: 9}, want: "--timeout"},
		{counts: result.Mirror{Requests: 1, Compared: 1, Damaged: 9}, want: "damaged"},
		{counts: result.Mirror{Requests: 10, Compared: 8, HeldBack: 2, Refused: 2}, doubts: doubts{blind: 2}, want: "only 4 of 10"},
		{counts: result.Mirror{Requests: 10, Compared: 9, TooLarge: 1}, doubts: doubts{unlike: 1}, want: "--max-body"},
		{counts: result.Mirror{Requests: 10, Compared: 10, Unlisted: 2}, want: "2 differences could not be followed"},
		{counts: result.Mirror{Requests: 10, Compared: 10, Partial: stoppedEarly}, want: "to the end"},
	} {
		if verdict, reason := decide(&c.counts, c.doubts); (verdict == result.MirrorSame) != (c.want == "") || !strings.Contains(reason, c.want) {
			t.Errorf("%+v: %s, as %s", c, verdict, reason)
		}
	}
}

// replay sends a file of targets to two handlers.
func replay(ctx context.Context, t *testing.T, targets string, old, new http.HandlerFunc) *result.Mirror {
	o := between(serve(t, old), serve(t, new))
	o.Replay, o.InOrder, o.Writes, o.NoProfiles = filepath.Join(t.TempDir(), "targets"), true, true, true
	if err := os.WriteFile(o.Replay, []byte(targets), 0o666); err != nil {
		t.Fatal(err)
	}
	m, err := runOnURLs(ctx, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestALargeReplyAmongSmallOnesIsStillLookedAt(t *testing.T) {
	ending := func(last, vary string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/large" {
				w.Header().Set("Vary", vary)
				io.WriteString(w, strings.Repeat("x", 100_000)+last)
			}
		}
	}
	for want, new := range map[result.MirrorVerdict]http.HandlerFunc{
		result.MirrorSame: ending("a", "A"), result.MirrorCannotTell: ending("b", "A"), result.MirrorDiffers: ending("a", "B"),
	} {
		if m := replay(t.Context(), t, "http://h/\nhttp://h/\nhttp://h/large", ending("a", "A"), new); m.Verdict != want || m.TooLarge != 1 {
			t.Errorf("%s, as %s; want %s", m.Verdict, m.Reason, want)
		}
	}
}

func TestAReplayThatIsStoppedCannotTell(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	m := replay(ctx, t, strings.Repeat("http://h/\n", 10), func(http.ResponseWriter, *http.Request) {}, func(http.ResponseWriter, *http.Request) { stop() })
	if m.Verdict != result.MirrorCannotTell || m.Partial == "" {
		t.Errorf("%s, as %s", m.Verdict, m.Reason)
	}
}

func TestWhatVariesMustStillBeThere(t *testing.T) {
	answer := func(hasID bool) Answer {
		if !hasID {
			return Answer{Status: 200, Body: []byte(`{"item": "oak"}`)}
		}
		return Answer{Status: 200, Header: http.Header{"X-Id": {rand.Text()}}, Body: fmt.Appendf(nil, `{"item": "oak", "id": %q}`, rand.Text())}
	}
	for name, isGone := range map[string]func(n int) bool{
		"always":            func(int) bool { return true },
		"once it is masked": func(n int) bool { return n == 98 },
		"in a write":        func(n int) bool { return n == 99 },
	} {
		j := newJudge(Options{MaxBody: 100})
		for n := range 100 {
			request := traffic.Request{Method: "GET", URL: &url.URL{Path: fmt.Sprint("/p/", n)}}
			if n == 99 {
				request.Method = "POST"
			}
			j.Compare(request, answer(true), answer(!isGone(n)), func(int) (Answer, bool) { return answer(true), !request.MayWrite() })
		}
		if m := j.Result(); m.Verdict != result.MirrorDiffers || m.Differences[0].Field != "header.X-Id" || m.Differences[1].Field != "body.id" {
			t.Errorf("%s: %s: %+v", name, m.Verdict, m.Differences)
		}
	}
}

func TestRunsWithoutTheWritesDoNotMaskWhatTheWritesDid(t *testing.T) {
	balance := func(n int) Answer {
		return Answer{Status: 200, Body: fmt.Appendf(nil, `{"balance": %d, "nonce": %q}`, n, rand.Text())}
	}
	j := newJudge(Options{MaxBody: 100})
	j.CompareByReads(traffic.Request{Method: "GET", URL: &url.URL{Path: "/"}}, balance(5), balance(6), func(n int) (Answer, bool) { return balance(0), n < 4 })
	if m := j.Result(); len(m.Differences) != 1 || m.Differences[0].Field != "body.balance" || !m.Differences[0].Unconfirmed {
		t.Errorf("%+v", m.Differences)
	}
}
