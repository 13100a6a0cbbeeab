package replay

// These tests take calls the whole way: through package capture and package recorded, and then through the loader.

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"flag"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/rt/capture"
	"github.com/hotline/hotline/internal/workload/recorded"
)

const here = "github.com/hotline/hotline/internal/rt/replay"

var (
	socket   string
	messages = make(chan capture.Message, 1<<16)
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "")
	recordedMust(err)
	defer os.RemoveAll(dir)
	socket, recordedDir = filepath.Join(dir, "s"), dir
	listener, err := net.Listen("unix", socket)
	recordedMust(err)
	go func() {
		conn, err := listener.Accept()
		for decoder := gob.NewDecoder(conn); err == nil; {
			var m capture.Message
			if err = decoder.Decode(&m); err == nil {
				messages <- m
			}
		}
	}()
	flag.Parse()
	recordedMust(flag.Set("test.benchtime", "1x"))
	m.Run()
}

// record returns the calls that a program makes of a function with one parameter, x.
func record[T any](plan capture.Plan, program func(call func(x T, body func(T)))) *recorded.Recording {
	const marker = 1
	plan.Socket, plan.Package, plan.Modules, plan.Size, plan.Time = socket, here, []string{here}, 8<<20, time.Hour
	plan.Types = []string{here + ".node", here + ".key"}
	capture.Begin(plan)
	program(func(x T, body func(T)) {
		if draw := capture.Draw(0); draw != 0 {
			defer capture.Call(0, draw, &x)()
		}
		if body != nil {
			body(x)
		}
	})
	plan.Function = marker
	capture.Begin(plan)
	capture.Call(marker, 1)()
	collector := recorded.NewCollector([]string{"x"})
	for m := <-messages; m.Function != marker; m = <-messages {
		collector.Add(m)
	}
	return collector.Finish()
}

var names = recordedNames{
	"*node": new(*node), "key": new(key), "int": new(int), "string": new(string), "[]any": new([]any), "errFull": &errFull, "table": &table,
	"*recordedStream": new(*recordedStream), "*recordedResponse": new(*recordedResponse), "*recordedSink": new(*recordedSink),
}

// replay loads some data in a benchmark, and returns why it cannot.
func replay[T any](data []byte, use func(b *testing.B, r *recordedCalls[struct{ x T }])) (err error) {
	testing.Benchmark(func(b *testing.B) {
		path, r := filepath.Join(recordedDir, "data"), &recordedCalls[struct{ x T }]{recordedLoader: &recordedLoader{names: names, built: map[int]reflect.Value{}}}
		recordedMust(os.WriteFile(path, data, 0o600))
		if err = r.load(b, path, reflect.ValueOf(&r.calls).Elem()); err == nil && use != nil {
			use(b, r)
		}
	})
	return err
}

func encode(r *recorded.Recording) []byte { return r.Encode(recorded.Options{Package: here}).Text }

type failer interface{ Fatal(...any) }

func roundTrip[T any](t failer, x T) (got T) {
	data := encode(record(capture.Plan{}, func(call func(T, func(T))) { call(x, nil) }))
	if err := replay(data, func(b *testing.B, r *recordedCalls[struct{ x T }]) { got = r.next(b).x }); err != nil {
		t.Fatal(err, string(data))
	}
	return got
}

type plain struct {
	Small  int8
	Large  uint64
	Real   float64
	Flag   bool
	Text   string
	Bytes  []byte
	Fixed  [3]byte
	Pairs  [2]struct{ A, B int32 }
	List   []string
	Table  map[string][]int
	ByPair map[[2]int16]*float32
	Twice  **int
	Words  *[]string
}

func TestPlainDataComesBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want := rapid.Make[plain]().Draw(t, "value")
		if got := roundTrip(t, want); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v", got)
		}
	})
}

type key string

type node struct {
	next, part *node
	parts      []node
	count      *int
	n          int
	held       any
	err        error
	wave       complex128
	hits       atomic.Int64
	once       sync.Once
	cache      sync.Map
	ctx        context.Context
	text       strings.Builder
	events     chan int
}

var (
	errFull = errors.New("full")
	table   map[string]int
)

func TestSharingAndSpecialValuesComeBack(t *testing.T) {
	capture.Declare(here+".errFull", &errFull)
	x := &node{parts: make([]node, 2, 5), err: errFull, wave: complex(math.Inf(1), -2), events: make(chan int)}
	x.next, x.part, x.count, x.held = x, &x.parts[1], &x.parts[0].n, []any{&x.parts[1], 0, (*node)(nil)}
	x.ctx = context.WithValue(t.Context(), key("user"), "ann")
	x.hits.Store(7)
	x.once.Do(func() {})
	x.cache.Store("k", 1)
	x.text.WriteString("a")
	r := record(capture.Plan{Variables: []string{here + ".errFull"}}, func(call func(*node, func(*node))) { call(x, nil) })
	if gaps := r.Gaps(); !slices.Equal(gaps, []string{"x.events is a channel"}) {
		t.Errorf("the gaps are %q", gaps)
	}
	err := replay(encode(r), func(b *testing.B, r *recordedCalls[struct{ x *node }]) {
		got := r.next(b).x
		held := got.held.([]any)
		got.once.Do(func() { t.Error("the Once is not done") })
		got.text.WriteString("b")
		cached, _ := got.cache.Load("k")
		for what, holds := range map[string]bool{
			"cycle": got != x && got.next == got, "element": got.part == &got.parts[1] && held[0] == got.part, "field": got.count == &got.parts[0].n,
			"capacity": cap(got.parts) == 5, "zeros": held[1] == 0 && held[2] == (*node)(nil), "sentinel": got.err == errFull, "complex": got.wave == x.wave,
			"atomic": got.hits.Load() == 7, "sync.Map": cached == 1, "context": got.ctx.Value(key("user")) == "ann", "builder": got.text.String() == "ab",
		} {
			if !holds {
				t.Errorf("the %s is lost", what)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

type counter struct {
	mu     sync.Mutex
	counts map[int]int
	others map[int]int
}

// The runtime ends a process that reads a map while it is written, and the race detector sees the rest.
func TestPrivateKeysAreLeftOut(t *testing.T) {
	type signer struct {
		edwards ed25519.PrivateKey
		curve   *ecdsa.PrivateKey
		other   crypto.Signer
		public  ed25519.PublicKey
	}
	public, edwards, _ := ed25519.GenerateKey(nil)
	curve, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if got := roundTrip(t, signer{edwards, curve, curve, public}); !reflect.DeepEqual(got, signer{public: public}) {
		t.Errorf("got %+v", got)
	}
}

func TestAFileOfFormat1Loads(t *testing.T) {
	const stored = `{"format": 1, "objects": [{"$map": ["a", 1]}], "calls": [{"x": [{"$ref": 0}, {"$ref": 0}]}]}`
	err := replay([]byte(stored), func(b *testing.B, r *recordedCalls[struct{ x []map[string]int }]) {
		both := r.next(b).x
		if both[0]["a"]++; both[1]["a"] != 2 {
			t.Errorf("got %v", both)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestCapturingAddsNoRace(t *testing.T) {
	c := &counter{counts: map[int]int{}, others: map[int]int{}}
	r := record(capture.Plan{Unread: []string{here + ".counter.others"}}, func(call func(*counter, func(*counter))) {
		var group sync.WaitGroup
		for worker := range 4 {
			group.Go(func() {
				for i := range 400 {
					if worker == 0 {
						c.others[i%50]++
					}
					call(c, func(c *counter) {
						c.mu.Lock()
						defer c.mu.Unlock()
						c.counts[i%50]++
					})
				}
			})
		}
		group.Wait()
	})
	if len(r.Calls) < 1000 || c.counts[0] != 32 || bytes.Contains(encode(r), []byte(`"others":`)) {
		t.Errorf("%d calls were captured, and the count is %d", len(r.Calls), c.counts[0])
	}
}

func TestALockThatTheCallerHoldsEndsTheCapture(t *testing.T) {
	c := new(counter)
	c.mu.Lock()
	defer c.mu.Unlock()
	r := record(capture.Plan{}, func(call func(*counter, func(*counter))) {
		for range 1000 {
			call(c, nil)
		}
	})
	if len(r.Calls) > 0 || !strings.Contains(r.Failure, "lock") {
		t.Errorf("got %d calls, and %q", len(r.Calls), r.Failure)
	}
}

func TestTheSampleIsEvenOverTheRun(t *testing.T) {
	const calls = 200_000
	r := record(capture.Plan{}, func(call func(int, func(int))) {
		for i := range calls {
			call(i, nil)
		}
	})
	var quarters [4]int
	for _, call := range r.Calls {
		quarters[4*call.Args[0].Bits/calls]++
	}
	if slices.Min(quarters[:]) < 300 || slices.Max(quarters[:]) > 450 {
		t.Errorf("the quarters of the run have %v calls", quarters)
	}
}

type job struct {
	index map[int]string
	list  []int
	seen  map[int]bool
}

func TestCallsShareWhatTheyReadAndGetBackWhatTheyChange(t *testing.T) {
	j := &job{index: map[int]string{}, list: make([]int, 2), seen: map[int]bool{}}
	for i := range 5000 {
		j.index[i] = "entry"
	}
	capture.Declare(here+".table", &table)
	work := func(j *job) {
		if j.list[0] != 2 || len(j.seen) > 0 || table["set"] != 1 {
			t.Errorf("a call got %v, %v and %v", j.list, j.seen, table)
		}
		slices.Sort(j.list)
		j.seen[1] = true
	}
	r := record(capture.Plan{Variables: []string{here + ".table"}}, func(call func(*job, func(*job))) {
		table = map[string]int{"set": 1}
		for range 30 {
			j.list[0], j.list[1] = 2, 1
			clear(j.seen)
			call(j, work)
		}
		table = nil
	})
	options := recorded.Options{Package: here, ListsAll: true, IsChanged: map[int]bool{}}
	file := r.Encode(options)
	recordedMust(replay(file.Text, func(b *testing.B, r *recordedCalls[struct{ x *job }]) {
		r.calls = r.calls[:1]
		for _, object := range hotlineTry(b, r, func(i int) { work(r.calls[i].x) }).Changed {
			options.IsChanged[file.Listed[object]] = true
		}
	}))
	options.ListsAll = false
	file = r.Encode(options)
	recordedMust(replay(file.Text, func(b *testing.B, r *recordedCalls[struct{ x *job }]) {
		for range 100 {
			work(r.next(b).x)
		}
	}))
	if n := bytes.Count(file.Text, []byte("entry")); n != len(j.index) || table != nil {
		t.Errorf("the file has %d entries, and the variable is left as %v", n, table)
	}
}

type exchange struct {
	w http.ResponseWriter
	r *http.Request
}

func TestARequestIsCapturedAsItIsRead(t *testing.T) {
	handle := func(x exchange) {
		x.w.Header().Set("Item", x.r.PathValue("id"))
		_, _ = io.Copy(x.w, x.r.Body)
	}
	r := record(capture.Plan{}, func(call func(exchange, func(exchange))) {
		mux := http.NewServeMux()
		mux.HandleFunc("/items/{id}", func(w http.ResponseWriter, r *http.Request) { call(exchange{w, r}, handle) })
		server := httptest.NewServer(mux)
		defer server.Close()
		response, err := http.Post(server.URL+"/items/7", "text/plain", strings.NewReader("a body"))
		recordedMust(err)
		defer response.Body.Close()
		if echo, _ := io.ReadAll(response.Body); string(echo) != "a body" {
			t.Errorf("the program answered %q", echo)
		}
	})
	recordedMust(replay(encode(r), func(b *testing.B, r *recordedCalls[struct{ x exchange }]) {
		for range 3 {
			x := r.next(b).x
			handle(x)
			if got := x.w.(*recordedResponse); got.Status != http.StatusOK || got.Headers.Get("Item") != "7" || got.Body.Written != 6 {
				t.Errorf("got %+v", got)
			}
		}
	}))
}

func TestDataThatDoesNotFitIsRefused(t *testing.T) {
	good := string(encode(record(capture.Plan{}, func(call func(job, func(job))) { call(job{list: []int{1}}, nil) })))
	for data, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"):        "",
		strings.Replace(good, "list []int", "list []int32", 1):   recorded.Misfit + ": the fields of replay.job have changed",
		strings.Replace(good, `"list":[1]`, `"list":["one"]`, 1): recorded.Misfit,
		strings.Replace(good, `"format":1`, `"format":2`, 1):     "it has format 2",
		good[:len(good)/2]: "damaged",
	} {
		if err := replay[job]([]byte(data), nil); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestABenchmarkReadsTheFileOfItsName(t *testing.T) {
	data := encode(record(capture.Plan{}, func(call func(int, func(int))) { call(5, nil) }))
	testing.Benchmark(func(b *testing.B) {
		recordedMust(os.WriteFile(filepath.Join(recordedDir, b.Name()+".json"), data, 0o600))
		r, sum := loadRecorded[struct{ x int }](b, nil), 0
		if report := hotlineRepeat(b, r, time.Millisecond, func(i int) { sum += r.calls[i].x }); sum == 0 || sum%5 != 0 || report.NsPerOp <= 0 {
			t.Errorf("the sum is %d, and the report %+v", sum, report)
		}
	})
}
