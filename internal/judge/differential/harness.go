package differential

import (
	"context"
	"embed"
	"encoding/gob"
	"errors"
	"fmt"
	"go/types"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

//go:embed driver/*.go
var driverSource embed.FS

// Driver returns the files that add the driver to a package's module, and its import path.
func Driver(pkg *gotool.Package) (edit.Tree, string) {
	runtime := instrument.RuntimeFrom(driverSource, pkg, "driver")
	files := runtime.Files()
	maps.DeleteFunc(files, func(path string, _ []byte) bool { return !usesHTTP(pkg) && filepath.Base(path) == "http.go" })
	return files, runtime.Path
}

func usesHTTP(pkg *gotool.Package) bool { return slices.Contains(pkg.Deps, "net/http") }

// A harness is a test binary that calls one package's functions for the driver.
// The package's own tests are left out of it, so they need not compile, and
// their TestMain does not run.
type harness struct {
	project  *gotool.Project
	pkg      *source.Package
	probeLog instrument.ProbeLog

	functions map[string]string // how each is written in the harness
	types     map[string]string
	imports   map[string]string // import paths by alias
	// packages holds the import path for each name in Value.Type.
	packages map[string]string
	hidden   map[string]bool
}

func newHarness(project *gotool.Project, pkg *source.Package, probeLog instrument.ProbeLog) *harness {
	return &harness{project, pkg, probeLog, map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}, nil}
}

// readable qualifies names as the user would.
func (h *harness) readable(pkg *types.Package) string {
	if pkg.Path() == h.pkg.Types.Path() {
		return ""
	}
	h.packages[pkg.Name()] = pkg.Path()
	return pkg.Name()
}

// aliased qualifies names so that none can clash in the harness.
func (h *harness) aliased(pkg *types.Package) string {
	if pkg.Path() == h.pkg.Types.Path() {
		return ""
	}
	for alias, path := range h.imports {
		if path == pkg.Path() {
			return alias
		}
	}
	alias := "hotlineImport" + strconv.Itoa(len(h.imports))
	h.imports[alias] = pkg.Path()
	return alias
}

// register makes a function known to the driver, and returns its name there.
func (h *harness) register(c *callable) string {
	name := c.expression(h.readable)
	h.functions[name] = c.expression(h.aliased)
	return name
}

func (h *harness) registerType(t types.Type) string {
	name := types.TypeString(t, h.readable)
	h.types[name] = types.TypeString(t, h.aliased)
	return name
}

const entryPoint = "TestHotlineDriver"

// tree returns base with the harness in place of the package's tests.
func (h *harness) tree(base edit.Snapshot, tests []string) edit.Snapshot {
	files, driverPath := Driver(h.pkg.Listed)
	for _, test := range tests {
		files[test] = nil
	}
	var body, text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(h.functions)) {
		fmt.Fprintf(&body, "\thotlineRegistry.Functions[%q] = hotlineReflect.ValueOf(%s)\n", name, h.functions[name])
	}
	for _, name := range slices.Sorted(maps.Keys(h.types)) {
		fmt.Fprintf(&body, "\thotlineRegistry.Types[%q] = hotlineReflect.TypeOf((*%s)(nil)).Elem()\n", name, h.types[name])
	}
	fmt.Fprintf(&text, "//go:build go1.22\n\npackage %s\n\nimport (\n\thotlineDriver %q\n\thotlineReflect \"reflect\"\n\thotlineTesting \"testing\"\n", h.pkg.Listed.Name, driverPath)
	for _, alias := range slices.Sorted(maps.Keys(h.imports)) {
		fmt.Fprintf(&text, "\t%s %q\n", alias, h.imports[alias])
	}
	fmt.Fprintf(&text, `)

func %s(hotlineT *hotlineTesting.T) {
	hotlineRegistry := hotlineDriver.NewRegistry()
%s	if err := hotlineDriver.Run(hotlineRegistry); err != nil {
		hotlineT.Fatal(err)
	}
}
`, entryPoint, body.String())
	files[filepath.Join(h.pkg.Listed.Dir, "hotline_driver_test.go")] = []byte(text.String())
	return base.With(files)
}

// A side is a built harness of one version.
type side struct {
	*harness
	base, built edit.Snapshot // the version, and the same with the harness in it
	binary      string
	limits      limits
}

// limits bound one case.
type limits struct {
	time   time.Duration
	memory uint64
}

// The new code gets far more room than the old: a case that the old code only
// just managed must not count against it.
var (
	oldLimits = limits{300 * time.Millisecond, 256 << 20}
	newLimits = limits{5 * time.Second, 2 << 30}
)

const crashed = "crashes the process"

// run runs cases in one process for at most about budget. It returns an outcome
// for each case that was started, so fewer if one of them ended the process.
func (s side) run(ctx context.Context, cases []driver.Case, budget time.Duration, detailed bool) ([]driver.Outcome, error) {
	outcomes, _, err := s.execute(ctx, cases, budget, detailed)
	return outcomes, err
}

// execute is run, and also returns what the process printed.
func (s side) execute(ctx context.Context, cases []driver.Case, budget time.Duration, detailed bool) ([]driver.Outcome, string, error) {
	dir, err := s.project.TempDir("cases")
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(dir)
	batchFile, outcomesFile := filepath.Join(dir, "batch"), filepath.Join(dir, "outcomes")
	in, err := os.Create(batchFile)
	if err != nil {
		return nil, "", err
	}
	batch := driver.Batch{
		Cases: cases, Hidden: s.hidden, Detailed: detailed,
		CaseMillis: int(s.limits.time.Milliseconds()), BatchMillis: int(budget.Milliseconds()), MemoryBytes: s.limits.memory,
	}
	if err := errors.Join(gob.NewEncoder(in).Encode(batch), in.Close()); err != nil {
		return nil, "", err
	}
	// The package's directory is where its initialisers expect to run.
	workDir, err := s.project.PathIn(s.base, s.pkg.Listed.Dir)
	if err != nil {
		return nil, "", err
	}
	ended, err := proc.Run(ctx, proc.Command{
		Path: s.binary, Dir: workDir, Args: []string{"-test.run=^" + entryPoint + "$", "-test.paniconexit0"},
		Env:     append(s.project.ChildEnv(), s.probeLog.Env(), driver.BatchVariable+"="+batchFile, driver.OutcomesVariable+"="+outcomesFile, "GORACE=atexit_sleep_ms=0 halt_on_error=1"),
		Timeout: budget + s.limits.time + time.Minute,
	})
	if err != nil {
		return nil, "", err
	}
	out, err := os.Open(outcomesFile)
	if err != nil {
		return nil, "", cannotCompare("the package does not start: " + firstLine(ended.Output))
	}
	defer out.Close()
	outcomes := decodeAll[driver.Outcome](out)
	if !ended.OK() && ended.ExitCode != driver.OverrunStatus && len(outcomes) < len(cases) {
		outcomes = append(outcomes, driver.Outcome{Cut: crashed})
	}
	return outcomes[:min(len(outcomes), len(cases))], ended.Output, nil
}

// decodeAll reads records up to the end, or to one that a crash cut short.
func decodeAll[T driver.Outcome | driver.Call](r io.Reader) []T {
	var records []T
	for decoder := gob.NewDecoder(r); ; {
		var record T
		if decoder.Decode(&record) != nil {
			return records
		}
		records = append(records, record)
	}
}

func firstLine(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return "it prints nothing"
}

// A cannotCompare says why a function was left out.
type cannotCompare string

func (c cannotCompare) Error() string { return string(c) }
