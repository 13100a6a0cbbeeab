package optimize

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

// A version is the code that a profile is of.
type version struct {
	side string // rundir.SideOld or SideNew, or empty for the code on disk when nothing is held against it
	tree edit.Snapshot
}

func bothVersions(old, new edit.Snapshot) [2]version {
	return [2]version{{rundir.SideOld, old}, {rundir.SideNew, new}}
}

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9_.=-]+`)

func fileName(number int, side, label string) string {
	const longestName = 80
	name := unsafeInFileName.ReplaceAllString(strings.TrimPrefix(side+"-"+label, "-"), "_")
	return fmt.Sprintf("%03d-%s", number, name[:min(len(name), longestName)])
}

// keep saves a workload's profiles for "hotline view", and draws them for the page.
func (s *session) keep(number int, v version, p *profiled) error {
	s.draw(v, p)
	for _, raw := range p.raw {
		if raw.Profile == nil {
			continue
		}
		file := rundir.File{Name: "profiles/" + fileName(number, v.side, p.Label) + "." + raw.kind + ".pprof", Kind: raw.kind, Package: p.Package.ImportPath, Benchmark: p.Label}
		if err := s.saveProfile(file, v, raw.Profile); err != nil {
			return err
		}
	}
	return nil
}

// saveProfile also keeps the binary and the user's source, if hotline built what ran.
func (s *session) saveProfile(file rundir.File, v version, p *profile.Profile) (err error) {
	if file.Side = v.side; s.project != nil {
		if len(p.Mapping) > 0 && s.project.HasBuilt(p.Mapping[0].File) {
			file.Binary, err = s.raw.KeepBinary(p.Mapping[0].File)
		}
		for _, fn := range p.Function {
			if err == nil {
				err = s.keepSource(v, fn.Filename, fn.Filename)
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
	return s.raw.Save(file, content.Bytes())
}

// keepSource saves a file of the user's, which profiles know by the name original.
func (s *session) keepSource(v version, path, original string) error {
	if s.project == nil || !edit.Within(s.project.Root, path) {
		return nil
	}
	return s.raw.KeepSource(v.side, s.project.Relative(path), original, func() []byte {
		text, _ := v.tree.Read(path) // hotline's own additions are not there
		return text
	})
}

// keepMatched saves the source that has been matched with profiles made elsewhere.
func (s *session) keepMatched() error {
	for original, path := range s.matching.Locals {
		if err := s.keepSource(version{tree: s.disk()}, path, original); err != nil {
			return err
		}
	}
	return nil
}

// keepChecked saves the files whose changed statements a judgement's coverage check lists.
func (s *session) keepChecked(checks []result.Check) error {
	for _, c := range checks {
		for name, text := range c.Files {
			if err := s.raw.KeepSource(rundir.SideChecked, name, name, func() []byte { return text }); err != nil {
				return err
			}
		}
	}
	return nil
}

// draw adds a workload to the page's flame graphs, if there is to be a page.
func (s *session) draw(v version, p *profiled) {
	w := flame.Workload{BenchmarkName: result.BenchmarkName{Benchmark: p.name()}}
	if v.side == rundir.SideNew {
		w.Side = flame.New
	}
	if !p.isImported() {
		w.Package, w.PerOp = p.Package.ImportPath, result.Share{CPU: p.nsPerOp * p.busy, Bytes: p.bytesPerOp, Allocs: p.allocsPerOp}
		w.Each = cmp.Or(p.each, map[result.WorkloadKind]string{result.KindBenchmark: "an operation", result.KindProgram: "a run", result.KindService: "a request"}[p.Kind()])
	}
	if s.project != nil {
		w.Source = func(frame hotspot.Frame) (string, []byte) {
			return s.sourceOf(frame, v, p.isImported() && s.matching != nil)
		}
	}
	s.Book.Add(w, p.Ledger)
}

// sourceOf trusts a profile from elsewhere only for the user's files that still match it.
func (s *session) sourceOf(frame hotspot.Frame, v version, isForeign bool) (name string, text []byte) {
	const largest = 4 << 20
	if isForeign && !s.matching.IsCurrent(frame.File) || filepath.Ext(frame.File) != ".go" && filepath.Ext(frame.File) != ".s" {
		return "", nil
	}
	if info, err := os.Stat(frame.File); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return "", nil
	}
	text, _ = v.tree.Read(frame.File)
	if frame.Owner < hotspot.User {
		return s.othersName(frame.File), text
	}
	return s.project.Relative(frame.File), text
}

// othersName names a file of the toolchain's or a dependency's by its import path.
func (s *session) othersName(file string) string {
	for _, root := range []string{filepath.Join(s.project.Env.GOROOT, "src"), s.project.Env.GOMODCACHE} {
		if edit.Within(root, file) {
			return edit.Relative(root, file)
		}
	}
	return s.project.Relative(file)
}
