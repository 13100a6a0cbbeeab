package shard

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
)

var plan = Plan{Pods: 3, Start: time.Date(2026, 3, 14, 15, 0, 0, 0, time.UTC)}

func TestSharesAddUp(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		p := Plan{Pods: rapid.IntRange(1, MaxPods).Draw(t, "pods")}
		whole := load.Options{Count: rapid.Int64Range(int64(p.Pods), 1e9).Draw(t, "n"), Connections: rapid.IntRange(p.Pods, 1e5).Draw(t, "c"), Requests: traffic.ListOf(slices.Repeat([]traffic.Request{{URL: new(url.URL)}}, 7)...)}
		count, connections := whole.Count, whole.Connections
		for index := range p.Pods {
			part := p.share(whole, index)
			if count, connections = count-part.Turn.Part(part.Count), connections-part.Connections; part.Connections == 0 || part.Requests.Len() != 7 {
				t.Fatalf("shard %d gets %+v", index, part)
			}
		}
		if count != 0 || connections != 0 {
			t.Fatalf("%d requests and %d connections are left over", count, connections)
		}
	})
}

const stoppedAfter = 7 // a shard with so many requests was evicted

// logOf returns the log of a shard whose requests took from least to twice that. It has several lines.
func logOf(t testing.TB, p Plan, index int, requests int64, least time.Duration) string {
	all, random := new(stats.Series), rand.New(rand.NewPCG(1, 2))
	for range requests {
		all.Add(least+time.Duration(random.Int64N(int64(least))), 1)
	}
	l := &result.Load{Requests: requests, Succeeded: requests}
	l.Interrupted, l.Earliest, l.Latest, l.End = requests == stoppedAfter, p.Start, p.Start.Add(time.Second), p.Start.Add(time.Second)
	var log strings.Builder
	if err := write(&log, record{p, "", index, load.Part{Load: l, Start: p.Start, All: all, Service: all}}); err != nil {
		t.Fatal(err)
	}
	return log.String()
}

func merge(t testing.TB, log string) (*result.Load, error) {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(log), 0o666); err != nil {
		t.Fatal(err)
	}
	return Merge([]string{path}, load.Thresholds{MinSuccess: 0.9})
}

func TestPercentilesAreOfAllRequests(t *testing.T) {
	// The slow shard has 0.5% of the requests: a mean of the shards' p99 would be over half a second.
	whole := logOf(t, plan, 0, 99_500, time.Millisecond) + logOf(t, plan, 1, 99_500, time.Millisecond) + logOf(t, plan, 2, 1000, time.Second)
	lines := strings.SplitAfter(whole, "\n")
	if len(lines) < 6 {
		t.Fatal("no record takes several lines")
	}
	slices.Reverse(lines)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	for name, log := range map[string]string{
		"plain": whole, "twice": whole + whole, "out of order": strings.Join(lines, ""), "PowerShell": utf16,
		"CRLF":      "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"),
		"prefixed":  strings.Join(lines, "[pod/hotline-0-x/load] 2026-03-14T15:00:01Z "),
		"JSON":      strings.ReplaceAll(whole, "\n", `\n","stream":"stdout"}`+"\n"+`{"log":"`),
		"long line": strings.Repeat("x", 1<<20) + "\n" + whole,
	} {
		l, err := merge(t, log)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if l.Requests != 200_000 || l.Latencies.P99 > 2010*time.Microsecond || l.Latencies.P999 < time.Second || l.Status() != result.GatePassed {
			t.Errorf("%s: %d requests, %+v, %v", name, l.Requests, l.Latencies, l.Warnings)
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	cut, _, _ := strings.Cut(logOf(t, plan, 2, 99_500, time.Millisecond), "\n")
	l, err := merge(t, logOf(t, plan, 1, 10, time.Millisecond)+cut)
	if err != nil || !slices.Equal(l.Shards.Missing, []int{0, 2}) || l.Status() != result.GateUnsure || !strings.Contains(l.Warnings[0], "shards 0, 2, of 3") || !strings.Contains(l.Warnings[0], "1 result cut") {
		t.Errorf("got %+v, %v", l, err)
	}
	first := logOf(t, plan, 0, 10, time.Millisecond)
	for want, log := range map[string]string{
		"no whole result":                cut,
		"A pod ended with: no such host": "[pod/x] hotline: no such host\r\n",
		"two runs":                       first + logOf(t, Plan{3, plan.Start.Add(time.Hour)}, 1, 10, time.Millisecond),
		"a newer hotline":                strings.Replace(first, "shard 1", "shard 2", 1),
	} {
		if _, err := merge(t, log); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALesserLoadMeetsNoThreshold(t *testing.T) {
	l, err := merge(t, logOf(t, plan, 0, 10, time.Millisecond)+logOf(t, plan, 1, 10, time.Millisecond)+logOf(t, plan, 2, stoppedAfter, time.Millisecond))
	if err != nil || l.Status() != result.GateUnsure || l.Warnings[0] != "In shard 2: It was stopped early." {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestTooLittleOfARecordingMeetsNoThreshold(t *testing.T) {
	const shortfall = "Much of it was not sent."
	if args := loadArgs(load.Options{Thresholds: load.Thresholds{Shortfall: shortfall}}); !slices.Contains(args, "--partial-targets") {
		t.Errorf("the pods are not told: %v", args)
	}
	all := new(stats.Series)
	all.Add(time.Millisecond, 10)
	part := load.Part{Load: &result.Load{Requests: 10, Succeeded: 10}, Start: plan.Start, All: all, Service: all, Shortfall: shortfall}
	var log strings.Builder
	if err := write(&log, record{Plan{1, plan.Start}, "", 0, part}); err != nil {
		t.Fatal(err)
	}
	if l, err := merge(t, log.String()); err != nil || l.Status() != result.GateUnsure || !slices.Contains(l.Warnings, shortfall) {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestDamageNeverChangesAFigure(t *testing.T) {
	whole := []byte(logOf(t, plan, 0, 99_500, time.Millisecond))
	property.Check(t, func(t *rapid.T) {
		log := property.Damage(t, whole)
		reader := logReader{waiting: map[string]map[int][]byte{}, found: func(r record) error {
			if r.Part.All.Count != 99_500 || r.Part.Load.Requests != 99_500 || r.Index != 0 {
				t.Fatalf("read as %+v", r)
			}
			return nil
		}}
		_ = reader.read(bytes.NewReader(log)) // a refusal is right too
	})
}

// The file was written by the first release that had pods.
func TestFormat1StillOpens(t *testing.T) {
	l, err := Merge([]string{"testdata/format1.txt"}, load.Thresholds{})
	if err != nil || l.Requests != 101 || l.StatusCodes["200"] != 101 || l.Latencies.P50 == 0 || len(l.ByTarget) != 1 || len(l.Shards.Missing) != 0 {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestLogsOfTooManyBrokenRecordsAreRefused(t *testing.T) {
	var log strings.Builder
	for n := range mostOpen + 1 {
		fmt.Fprintf(&log, "hotline-shard 1 %08x 2/2 A\n", n)
	}
	reader := &logReader{waiting: map[string]map[int][]byte{}}
	if err := reader.read(strings.NewReader(log.String())); err == nil || !strings.Contains(err.Error(), "over 10,000") {
		t.Errorf("got %v", err)
	}
}
