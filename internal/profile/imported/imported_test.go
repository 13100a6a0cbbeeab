package imported

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// cpuProfile has count samples of one stack, given outermost first as "function file".
func cpuProfile(count int, frames ...string) *profile.Profile {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}}
	var stack []*profile.Location
	for i, frame := range frames {
		name, file, _ := strings.Cut(frame, " ")
		fn := &profile.Function{ID: uint64(i + 1), Name: name, Filename: file, StartLine: 3}
		location := &profile.Location{ID: fn.ID, Line: []profile.Line{{Function: fn, Line: 3}}}
		p.Function, p.Location, stack = append(p.Function, fn), append(p.Location, location), append([]*profile.Location{location}, stack...)
	}
	for range count {
		p.Sample = append(p.Sample, &profile.Sample{Location: stack, Value: []int64{1, 1e7}})
	}
	return p
}

func reread(t *testing.T, profiles ...*profile.Profile) (all []hotspot.Imported) {
	for _, p := range profiles {
		var encoded bytes.Buffer
		if err := p.WriteUncompressed(&encoded); err != nil {
			t.Fatal(err)
		}
		parsed, err := parse(encoded.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, parsed)
	}
	return all
}

// The runtime packs long lists and not short ones, and labels each heap sample with its size.
func TestSamplesAgreeWithPprof(t *testing.T) {
	kept = make([]byte, 64<<20) // so large that it is sampled
	runtime.GC()
	var encoded bytes.Buffer
	if err := pprof.Lookup("allocs").WriteTo(&encoded, 0); err != nil {
		t.Fatal(err)
	}
	want, err := profile.ParseData(encoded.Bytes())
	if err != nil || len(want.Sample) == 0 {
		t.Fatal("no samples:", err)
	}
	data, _ := inflate(&encoded)
	p, err := parse(data)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(slices.Collect(p.Samples), want.Sample, func(a, b *profile.Sample) bool {
		return slices.Equal(a.Value, b.Value) && slices.Equal(a.NumLabel["bytes"], b.NumLabel["bytes"]) &&
			slices.EqualFunc(a.Location, b.Location, func(a, b *profile.Location) bool { return a.ID == b.ID })
	}) {
		t.Error("the samples differ")
	}
}

var kept []byte

func TestRead(t *testing.T) {
	var zipped, plain, bomb bytes.Buffer
	p := cpuProfile(100, "main.main /app/main.go")
	if err := errors.Join(p.Write(&zipped), p.WriteUncompressed(&plain)); err != nil {
		t.Fatal(err)
	}
	w, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	if _, err := io.Copy(w, io.MultiReader(bytes.NewReader(plain.Bytes()), bytes.NewReader(make([]byte, MaxSize)))); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ content, want string }{
		"zipped":     {zipped.String(), ""},
		"plain":      {plain.String(), ""},
		"zipped cut": {zipped.String()[:zipped.Len()/2], "cut short"},
		"plain cut":  {plain.String()[:plain.Len()/2], "cut short"},
		"empty":      {"", "empty"},
		"page":       {"\ufeff\r\n<HTML><body>502</body>", "HTML page"},
		"message":    {"404 page not found\n", `starts with "404 page not found"`},
		"debug":      {"heap profile: 1: 2 [3: 4] @ heap/1048576\n", "without ?debug="},
		"trace":      {"go 1.26 trace\x00\x00\x00", "execution trace"},
		"bomb":       {bomb.String(), "larger than the limit of 256 MB"},
	} {
		path := filepath.Join(t.TempDir(), "p")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Read(path)
		if c.want == "" && (err != nil || len(slices.Collect(got.Samples)) != 100) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestMatch(t *testing.T) {
	project := testmodule.Open(t, `
-- go.mod --
module example.com/Shop

go 1.24
-- cart.go --
package shop

func Total() {}
-- cmd/server/main.go --
package main

func serve() {}

func main() { serve() }
`)
	own, err := gotool.ListModule(t.Context(), project.Root, gotool.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	const dependency = "other.org/lib.Sum /go/pkg/mod/other.org/lib@v1.2.0/cart.go"
	for name, c := range map[string]struct{ frame, want string }{
		"container":    {"example.com/Shop.Total /build/src/cart.go", "cart.go"},
		"trimmed":      {"example.com/Shop.Total example.com/Shop/cart.go", "cart.go"},
		"module cache": {"example.com/Shop.Total /go/pkg/mod/example.com/!shop@v1.0.0/cart.go", "cart.go"},
		"vendored":     {"example.com/Shop.Total /app/vendor/example.com/Shop/cart.go", "cart.go"},
		"windows":      {`example.com/Shop.Total C:\src\shop\cart.go`, "cart.go"},
		"main":         {"main.serve /app/cmd/server/main.go", "cmd/server/main.go"},
		"workspace":    {"main.serve /ws@2/cmd/server/main.go", "cmd/server/main.go"},
		"fork":         {"fork.org/shop.Total /app/cart.go", "cart.go"},
	} {
		profiles := reread(t, cpuProfile(1, "runtime.main /usr/lib/go/src/runtime/proc.go", c.frame, dependency))
		m := Match(profiles, own)
		m.Apply()
		ledger, _ := hotspot.ChargeImported(profiles, m, 0)
		if len(ledger.Spots) != 1 || project.Relative(ledger.Spots[0].File) != c.want {
			t.Errorf("%s: got %+v, want a spot in %s", name, ledger.Spots, c.want)
		} else if got := m.Dependency(ledger.Spots[0].Samples[0].Callees[0].File); got != "other.org/lib@v1.2.0" {
			t.Errorf("%s: the dependency is %q", name, got)
		}
	}
	if m := Match(reread(t, cpuProfile(1, "main.main /app/cmd/server/main.go", "main.run /app/cmd/server/main.go", dependency)), own); len(m.Packages) > 0 {
		t.Errorf("another program matches %v", m.Packages)
	}
}

func TestLargeProfileKeepsTotalsAndFewStacks(t *testing.T) {
	profiles := reread(t, cpuProfile(90_000, "main.a /app/a.go"), cpuProfile(30_000, "main.b /app/b.go"))
	m := Match(profiles, nil)
	m.Apply()
	ledger, _ := hotspot.ChargeImported(profiles, m, 0)
	share := 0.0
	for _, sample := range ledger.Spots[0].Samples {
		share += sample.Share.CPU
	}
	if kept := len(ledger.Spots[0].Samples); math.Abs(share-0.75) > 1e-6 || kept > 20_000 {
		t.Errorf("a.go has %v of the CPU in %d stacks, want 0.75 in far fewer than it had", share, kept)
	}
}

func TestADamagedProfileIsRefusedOrAddsUp(t *testing.T) {
	var whole bytes.Buffer
	if err := cpuProfile(3, "main.main /app/main.go", "main.work.func1 /app/main.go", "strings.Index /go/src/strings/strings.go").WriteUncompressed(&whole); err != nil {
		t.Fatal(err)
	}
	property.Check(t, func(t *rapid.T) {
		p, err := parse(property.Damage(t, whole.Bytes()))
		if err != nil {
			return
		}
		profiles := []hotspot.Imported{p}
		m := Match(profiles, nil)
		m.Apply()
		if ledger, _ := hotspot.ChargeImported(profiles, m, 0); !(ledger.Own.CPU >= 0 && ledger.Own.CPU < 1.001) || len(slices.Collect(p.Samples)) != p.Stacks {
			t.Fatalf("%d stacks owe %+v", p.Stacks, ledger.Own)
		}
	})
}
