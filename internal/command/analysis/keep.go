package analysis

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Version is the code that a profile is of.
type Version struct {
	Side     string // rundir.SideOld or SideNew, or empty for the code on disk when nothing is held against it
	Snapshot edit.Snapshot
}

// BothVersions returns the two sides of a comparison.
func BothVersions(old, new edit.Snapshot) [2]Version {
	return [2]Version{{rundir.SideOld, old}, {rundir.SideNew, new}}
}

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9_.=-]+`)

// FileName returns the name for a file of the run folder.
func FileName(number int, side, label string) string {
	const longestName = 80
	name := unsafeInFileName.ReplaceAllString(strings.TrimPrefix(side+"-"+label, "-"), "_")
	return fmt.Sprintf("%03d-%s", number, name[:min(len(name), longestName)])
}

// Keep saves a workload's profiles for "hotline view", and draws them for the page.
func (a *Analyzer) Keep(number int, v Version, p *Profiled) error {
	a.Draw(v, p)
	for _, raw := range p.Raw {
		if raw.Profile == nil {
			continue
		}
		file := rundir.File{Name: "profiles/" + FileName(number, v.Side, p.Label) + "." + raw.Kind + ".pprof", Kind: raw.Kind, Package: p.Package.ImportPath, Benchmark: p.Label}
		if err := a.SaveProfile(file, v, raw.Profile); err != nil {
			return err
		}
	}
	return nil
}

// SaveProfile also keeps the binary and the user's source, if hotline built what ran.
func (a *Analyzer) SaveProfile(file rundir.File, v Version, p *profile.Profile) (err error) {
	if file.Side = v.Side; a.Project != nil {
		if len(p.Mapping) > 0 && a.Project.HasBuilt(p.Mapping[0].File) {
			file.Binary, err = a.Raw.KeepBinary(p.Mapping[0].File)
		}
		for _, fn := range p.Function {
			if err == nil {
				err = a.keepSource(v, hotspot.LocalPath(fn.Filename), fn.Filename)
			}
		}
	}
	var content bytes.Buffer
	if err == nil {
		err = p.Write(&content)
	}
	if err != nil {
		return err
	}
	return a.Raw.Save(file, content.Bytes())
}

// keepSource saves a file of the user's, which profiles know by the name original.
func (a *Analyzer) keepSource(v Version, path, original string) error {
	if a.Project == nil || !edit.Within(a.Project.Root, path) {
		return nil
	}
	return a.Raw.KeepSource(v.Side, a.Project.Relative(path), original, func() []byte {
		text, _ := v.Snapshot.Read(path) // hotline's own additions are not there
		return text
	})
}

// KeepMatched saves the source that has been matched with profiles made elsewhere.
func (a *Analyzer) KeepMatched() error {
	for original, path := range a.Matching.Locals {
		if err := a.keepSource(Version{Snapshot: a.Disk()}, path, original); err != nil {
			return err
		}
	}
	return nil
}

// Draw adds a workload to the page's flame graphs, if there is to be a page.
func (a *Analyzer) Draw(v Version, p *Profiled) {
	w := flame.Workload{BenchmarkName: result.BenchmarkName{Benchmark: p.Title()}}
	if v.Side == rundir.SideNew {
		w.Side = flame.New
	}
	if !p.IsImported() {
		w.Package, w.PerOp = p.Package.ImportPath, result.Share{CPU: p.NsPerOp * p.Busy, Bytes: p.BytesPerOp, Allocs: p.AllocsPerOp}
		w.Each = cmp.Or(p.Each, map[result.WorkloadKind]string{result.KindBenchmark: "an operation", result.KindProgram: "a run", result.KindService: "a request"}[p.Kind])
	}
	if a.Project != nil {
		w.Source = func(frame hotspot.Frame) (string, []byte) {
			return a.sourceOf(frame, v, p.IsImported() && a.Matching != nil)
		}
	}
	a.Book.Add(w, p.Ledger)
}

// sourceOf trusts a profile from elsewhere only for the user's files that still match it.
func (a *Analyzer) sourceOf(frame hotspot.Frame, v Version, isForeign bool) (name string, text []byte) {
	const largest = 4 << 20
	if isForeign && !a.Matching.IsCurrent(frame.File) || filepath.Ext(frame.File) != ".go" && filepath.Ext(frame.File) != ".s" {
		return "", nil
	}
	if info, err := os.Stat(frame.File); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return "", nil
	}
	text, _ = v.Snapshot.Read(frame.File)
	if frame.Owner < hotspot.User {
		return a.othersName(frame.File), text
	}
	return a.Project.Relative(frame.File), text
}

// othersName names a file of the toolchain's or a dependency's by its import path.
func (a *Analyzer) othersName(file string) string {
	for _, root := range []string{filepath.Join(a.Project.Env.GOROOT, "src"), a.Project.Env.GOMODCACHE} {
		if edit.Within(root, file) {
			return edit.Relative(root, file)
		}
	}
	return a.Project.Relative(file)
}
