package record

// This file tries a candidate's calls in a test binary, and settles which of them its benchmark keeps.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt"
	"github.com/hotline/hotline/internal/rt/replay/trial"
	"github.com/hotline/hotline/internal/rt/witness"
	"github.com/hotline/hotline/internal/rt/xtest"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// reachesOutside matches the functions whose effects, or whose need of files and servers, a benchmark must not repeat.
var reachesOutside = regexp.MustCompile(`^(` + strings.Join([]string{
	`(os|io/ioutil)\.(Create|Open|Read(File|Dir)|Write|Mkdir|Remove|Rename|Temp|Symlink|Link|Truncate|Ch|Exit|StartProcess|CopyFS|L?[Ss]tat)`,
	`path/filepath\.(Walk|Glob)`, `log\.Fatal`, `\(\*log\.Logger\)\.Fatal`, `\(\*os/exec\.Cmd\)\.(Run|Start|Output|Combined)`, `\(\*os\.Process\)`, `syscall\.(Exec|Kill|Open)`,
	`(net|crypto/tls)\.(Dial|Listen|Lookup)`, `\(\*net\.(Dialer|Resolver)\)`, `net/http\.(Get|Head|Post|ListenAnd|ServeFile)`, `\(\*net/http\.(Client|Transport)\)`,
	`net/smtp\.`, `log/syslog\.`, `database/sql\.Open`, `\(\*database/sql\.(DB|Tx|Conn|Stmt)\)`,
}, "|") + `)`)

// buildTrials prepares a test binary for each package, with the benchmarks of its candidates in place of the user's tests.
func (r *recorder) buildTrials(context.Context) error {
	runtime := instrument.RuntimeIn(r.Project.Targets[0], "replay/trial")
	for _, c := range r.hopefuls() {
		pkg := c.file.Package
		build, ok := r.builds[pkg]
		if !ok {
			build.Snapshot = r.Project.WithTrueLines(r.Disk().With(r.trialFiles(pkg, runtime)))
		}
		// No less is named by a part of the calls.
		all := c.recording.Encode(recorded.Options{Package: pkg.Listed.ImportPath})
		d := c.newDraft(all)
		files := edit.Tree{c.sourcePath(): c.source(all)}
		function := func(name, helper string) string {
			return fmt.Sprintf("func %s(b *%s.B) {\n%s%s, func(i int) { c := &calls.calls[i]; _ = c; %s }).Save()\n}\n", name, d.use("testing"), d.load, helper, d.call)
		}
		files[strings.TrimSuffix(c.sourcePath(), "_test.go")+"_trial_test.go"] = d.text(function(c.trialName(), "hotlineTry(b, calls") + function(c.repeatName(), fmt.Sprintf("hotlineRepeat(b, calls, %d", profileLength)))
		for _, f := range c.loaderFiles(all) {
			files[f.Path] = f.After
		}
		c.hasGaps, build.Snapshot = len(c.recording.Gaps()) > 0, build.Snapshot.With(files)
		r.builds[pkg] = build
	}
	return nil
}

func (c *candidate) trialName() string { return "BenchmarkHotlineTrial" + strconv.Itoa(c.number) }

func (c *candidate) repeatName() string { return "BenchmarkHotlineRepeat" + strconv.Itoa(c.number) }

func (r *recorder) trialFiles(host *source.Package, runtime instrument.Runtime) edit.Tree {
	var in instrument.Instrumenter
	in.AddTestFile(host.Listed, "rate")
	for _, pkg := range r.program.Packages {
		for call := range pkg.Root.Preorder((*ast.CallExpr)(nil)) {
			callee := pkg.Callee(call.Node())
			if statement, ok := source.Statement(call); ok && reachesOutside.MatchString(callee) {
				in.Call(instrument.Point{File: pkg.FileAt(call.Node().Pos()), At: statement.Node().Pos()}, runtime, "Outside", strconv.Quote(source.ShortCallee(callee)))
			}
		}
	}
	files := in.Files().With(runtime.Files())
	for _, path := range host.Listed.TestSources() { // whose TestMain might do anything
		files[path] = nil
	}
	files[filepath.Join(host.Listed.Dir, "hotline_try_test.go")] = bytes.ReplaceAll(replayFile(host, "try.go"), []byte(rt.ImportPrefix+"replay/trial"), []byte(runtime.Path))
	return files
}

// A refusal says why a candidate makes no benchmark.
type refusal string

func (r refusal) Error() string { return string(r) }

// try fills in the rest of a candidate, or why not.
func (r *recorder) try(ctx context.Context, c *candidate) error {
	r.Progress.Step("trying the calls of " + c.name())
	c.isTried = true
	err := r.settleCalls(ctx, c)
	if err == nil {
		r.Progress.Step("profiling " + c.benchmark)
		err = r.measure(ctx, c)
	}
	if why, ok := errors.AsType[refusal](err); ok {
		c.whyNot = string(why)
		return nil
	} else if _, ok := errors.AsType[*gotool.Error](err); ok {
		c.whyNot = "its benchmark does not compile: " + gotool.FirstLine(err)
		return nil
	}
	return err
}

// separateCalls makes rounds of the calls until each has its own copy of all that it changes. It returns the calls of the last round.
func (r *recorder) separateCalls(ctx context.Context, c *candidate, options recorded.Options) (*recorded.Recording, trial.Report, error) {
	const mostRounds, roomInTrial = 4, 2
	options.ListsAll = true
	for round, all := 1, c.recording; ; round++ {
		tried, file, err := fit(all, make([]time.Duration, len(all.Calls)), len(all.Calls), options, roomInTrial*r.options.Size)
		if err != nil {
			return nil, trial.Report{}, err
		}
		report, err := r.runTrial(ctx, c, file)
		known := len(options.IsChanged)
		for _, object := range report.Changed {
			if object >= 0 && object < len(file.Listed) {
				options.IsChanged[file.Listed[object]] = true
			}
		}
		if err != nil || len(options.IsChanged) == known || round == mostRounds || len(tried.Encode(options).Listed) == len(file.Listed) {
			return tried, report, err
		}
		all = tried
	}
}

// settleCalls keeps calls that can be replayed, in the real mix of costs.
func (r *recorder) settleCalls(ctx context.Context, c *candidate) error {
	const mostFaults, longestRound, leastCalls = 0.05, time.Second, 10
	if r.scrubber != nil {
		c.replaced = r.scrubber.Replace(c.recording)
	}
	options := recorded.Options{
		Header: recorded.Header{Function: c.name(), Prints: c.prints, Unread: c.unreadNames()}, Package: c.file.Package.Listed.ImportPath, IsChanged: map[int]bool{},
	}
	tried, report, err := r.separateCalls(ctx, c, options)
	if err != nil {
		return err
	}
	var good []int
	var took []time.Duration
	var total time.Duration
	fault := ""
	for i, call := range report.Calls {
		if fault = cmp.Or(fault, call.Fault); call.Fault == "" {
			good, took, total = append(good, i), append(took, call.Took), total+call.Took
		}
	}
	if faults := len(report.Calls) - len(good); float64(faults) > mostFaults*float64(len(report.Calls)) {
		return c.refusalFor(fault)
	} else if faults > 0 {
		c.notes = append(c.notes, fmt.Sprintf("%d of %d calls are left out. For the first, %s.", faults, len(report.Calls), fault))
	}
	mean := max(total/time.Duration(len(good)), 1)
	n := min(witness.MostCalls, max(leastCalls, int(longestRound/mean))) // so that the judge compares them all
	options.RestoreEvery = int(report.Restoring / (2 * mean * time.Duration(min(n, len(good)))))
	// The data will be committed, so it takes all its room only if the sample would otherwise be poor.
	const plenty, thrift = 200, 4
	if c.kept, c.data, err = fit(tried.With(good), took, n, options, r.options.Size/thrift); err != nil || len(c.kept.Calls) < min(n, len(good), plenty) {
		c.kept, c.data, err = fit(tried.With(good), took, min(n, plenty), options, r.options.Size)
	}
	return err
}

// refusalFor blames what could not be captured, if a call may have missed that.
func (c *candidate) refusalFor(fault string) refusal {
	fault, _, _ = strings.Cut(fault, "\n")
	isPanic, gaps := strings.HasPrefix(fault, trial.Panics), result.SomeOf(c.recording.Gaps(), 3)
	switch {
	case isPanic && gaps != "":
		return refusal("it panics without what cannot be captured: " + gaps)
	case fault == trial.Blocks && gaps != "":
		return refusal("it blocks without what cannot be captured: " + gaps)
	case isPanic:
		return refusal("when it is replayed, " + fault)
	}
	return refusal(fault)
}

// unreadNames returns those of the fields that the data lacks, of the types that it has.
func (c *candidate) unreadNames() (names []string) {
	fields := c.unread
	if c.recording.LacksOptional {
		fields = slices.Concat(fields, c.optional)
	}
	for _, field := range fields {
		owner := recorded.LastName(strings.TrimSuffix(field, "."+recorded.LastName(field)))
		for name := range c.recording.Shapes {
			if name, _, _ = strings.Cut(name, "["); recorded.LastName(name) == owner {
				names = append(names, owner+"."+recorded.LastName(field))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// fit returns as many of the calls as a file of some size has room for, up to n.
func fit(all *recorded.Recording, took []time.Duration, n int, options recorded.Options, size int) (*recorded.Recording, recorded.File, error) {
	const memoryForByte, aim = 64, 0.95
	for n = min(n, len(took)); ; {
		part := all.With(recorded.Thin(took, n))
		file := part.Encode(options)
		taken := max(len(file.Text), file.Memory/memoryForByte)
		if taken <= size {
			return part, file, nil
		} else if n == 1 {
			return nil, file, refusal(fmt.Sprintf("one call takes %s, which is too large for --size", result.Quantity(float64(taken), result.UnitBytes)))
		}
		n = max(1, min(n*4/5, int(aim*float64(n)*float64(size)/float64(taken))))
	}
}

// outputName is that of the file which a flag of the test binary writes.
const outputName = "output"

// runBenchmarks runs some once on a file of data, confined if that can be done. It returns their folder, in which a flag writes outputName.
func (r *recorder) runBenchmarks(ctx context.Context, c *candidate, data recorded.File, names []string, flag string) (dir string, report trial.Report, err error) {
	cmd, err := r.Project.ConfinedTestCommand(ctx, r.builds[c.file.Package], c.file.Package.Listed)
	if err != nil {
		return "", report, err
	}
	if dir = cmd.Confined.Scratch; proc.CanConfine() != nil {
		cmd.Confined = nil
	}
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name+".json"), data.Text, 0o600); err != nil {
			return "", report, err
		}
	}
	cmd.Args, cmd.LastArgs = []string{"-test.run=^$", "-test.bench=^(" + strings.Join(names, "|") + ")$", "-test.benchtime=1x", flag + filepath.Join(dir, outputName)}, nil
	if cmd.Env, cmd.Timeout = append(cmd.Env, trial.Variable+"="+dir), time.Minute; strings.Contains(flag, "cpuprofile") {
		cmd.Env = append(cmd.Env, xtest.HotlineRateVariable+"=1")
	}
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return "", report, err
	}
	text, _ := os.ReadFile(filepath.Join(dir, trial.ReportName)) // without it, the output says why
	if json.Unmarshal(text, &report) != nil || !outcome.OK() {
		return "", report, endOf(outcome)
	}
	return dir, report, nil
}

// runTrial also refuses calls that open files through other people's code, where no statement of the user's shows it.
func (r *recorder) runTrial(ctx context.Context, c *candidate, data recorded.File) (trial.Report, error) {
	dir, report, err := r.runBenchmarks(ctx, c, data, []string{c.trialName()}, "-test.testlogfile=")
	if err != nil {
		return report, err
	}
	log, _ := os.ReadFile(filepath.Join(dir, outputName)) // a call that blocks leaves none
	for _, path := range gotool.ParseFileLog(log, c.file.Package.Listed.Dir).Opened {
		if !edit.Within(dir, path) && !systemFile.MatchString(filepath.ToSlash(path)) {
			return report, refusal("it opens " + r.Project.Relative(path) + ", which a benchmark would need too")
		}
	}
	return report, nil
}

// systemFile matches those that the standard library reads by itself.
var systemFile = regexp.MustCompile(`^/(dev|etc|proc|sys|usr/(local/)?share)/|zoneinfo|(?i)/nul$`)

// endOf explains a benchmark that did not finish.
func endOf(outcome proc.Outcome) refusal {
	why := cmp.Or(workload.CrashLine.FindString(outcome.Output), misfit.FindString(outcome.Output), "it ends the process with "+outcome.Status)
	if outcome.TimedOut {
		why = trial.Blocks
	}
	if inInit.MatchString(outcome.Output) {
		return refusal("its package cannot start in a trial, which may not write files or use the network: " + why)
	}
	return refusal("when it is replayed: " + why)
}

var inInit = regexp.MustCompile(`(?m)^\S+\.init(\.\d+)?\(\)$`)

var misfit = regexp.MustCompile(recorded.Misfit + `[^;]*`)
