// Leaky holds memory in many ways, one for each function whose name starts with "leak". It writes a
// heap profile to the file that its argument names, prints a line, and then echoes its input.
package main

import (
	"container/list"
	"expvar"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

type session struct {
	id      int
	payload []byte
}

type registry struct {
	mu   sync.Mutex
	byID map[int]*session
}

type recorder interface{ record([]byte) }

type journal struct {
	name    string
	entries [][]byte
}

func (j *journal) record(b []byte) { j.entries = append(j.entries, b) }

type node struct {
	next *node
	data []byte
}

type tree struct {
	left, right *tree
	data        []byte
}

type cache[K comparable, V any] struct{ items map[K]V }

var (
	sessions          = &registry{byID: map[int]*session{}}
	small             = map[int]*session{}
	names             = map[string]bool{}
	audit    recorder = &journal{}
	remember          = newMemory()
	method            = new(journal).record
	prefixes [][]byte
	head     *node
	index    *tree
	queue    = make(chan []byte, 1000)
	current  atomic.Pointer[journal]
	shared   sync.Map
	recent   = list.New()
	generic  = cache[int, *session]{map[int]*session{}}
	never    = make(chan int)
	sink     []byte
)

//go:noinline
func newMemory() func([]byte) {
	var history [][]byte
	return func(b []byte) { history = append(history, b) }
}

//go:noinline
func block() []byte { return make([]byte, 4096) }

func leakMap(i int)       { sessions.byID[i] = &session{i, block()} }
func leakSmallMap(i int)  { small[i%4] = &session{i, block()} }
func leakKey(i int)       { names[fmt.Sprintf("%4000d", i)] = true }
func leakInterface(int)   { audit.record(block()) }
func leakClosure(int)     { remember(block()) }
func leakMethodValue(int) { method(block()) }
func leakSubslice(int)    { prefixes = append(prefixes, block()[100:108]) }
func leakList(int)        { head = &node{head, block()} }
func leakChannel(int)     { queue <- block() }
func leakAtomic(int)      { current.Load().record(block()) }
func leakSyncMap(i int)   { shared.Store(i, block()) }
func leakContainer(i int) { recent.PushBack(&session{i, block()}) }
func leakGeneric(i int)   { generic.items[i] = &session{i, block()} }
func leakGoroutine(int)   { go wait(block()) }
func leakGarbage(int)     { sink = block(); sink = nil }

func leakTree(i int) {
	at := &index
	for ; *at != nil; i /= 2 {
		if i%2 == 0 {
			at = &(*at).left
		} else {
			at = &(*at).right
		}
	}
	*at = &tree{data: block()}
}

//go:noinline
func wait(request []byte) {
	<-never
	sink = request
}

func leakInlined(int) { go hold(block()) }

func hold(b []byte) {
	<-never
	sink = b
}

func leakCaptured(int) {
	reply := block()
	go func() {
		<-never
		sink = reply
	}()
}

func leakTimer(int) {
	message := block()
	time.AfterFunc(time.Hour, func() { sink = message })
}

func leakLibrary(i int) {
	text := new(expvar.String)
	text.Set(string(block()))
	expvar.Publish(fmt.Sprint(i), text)
}

//go:noinline
func leakLocal(j *journal) { j.record(block()) }

var ticker = time.NewTicker(time.Hour) // it leads to the other timers, and does not hold them

func main() {
	runtime.MemProfileRate = 1
	debug.SetGCPercent(-1) // or the collector's own objects would be booked to whatever starts it
	go func() { <-ticker.C }()
	current.Store(new(journal))
	var local journal
	for i := range 100 {
		for _, leak := range []func(int){
			leakMap, leakSmallMap, leakKey, leakInterface, leakClosure, leakMethodValue, leakSubslice, leakList, leakTree, leakChannel, leakAtomic,
			leakSyncMap, leakContainer, leakGeneric, leakGoroutine, leakInlined, leakCaptured, leakTimer, leakLibrary, leakGarbage,
		} {
			leak(i)
		}
		leakLocal(&local)
	}
	runtime.GC()
	runtime.GC()
	file, _ := os.Create(os.Args[1])
	pprof.WriteHeapProfile(file)
	fmt.Println("ready")
	io.Copy(os.Stdout, os.Stdin)
	fmt.Println(len(local.entries))
}
