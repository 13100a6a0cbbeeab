package view

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/rundir"
)

func (v *viewer) pprof(ctx context.Context) error {
	file, p, err := v.chooseProfile()
	if err != nil {
		return err
	}
	v.useKeptSource(p, file.Side)
	binary := &binary{ctx: ctx, profile: p, path: v.Binary, dir: v.workspace.Dir()}
	if _, err := os.Stat(v.Binary); v.Binary != "" && err != nil {
		return fmt.Errorf("--binary: %w", err)
	}
	if binary.path == "" && file.Binary != "" {
		if binary.path, err = rundir.Locate(v.Dir, rundir.File{Name: file.Binary}); err != nil {
			return err
		}
	}
	if binary.path == "" && v.Tool == Disasm {
		return fmt.Errorf("the run has no binary for %s\nuse --binary to name the program that ran", file.Name)
	}
	if len(p.Mapping) > 0 && binary.path != "" {
		p.Mapping[0].File, p.Mapping[0].BuildID = binary.path, ""
	}
	defer binary.close()
	if v.Tool == Disasm {
		if err := binary.load(); err != nil {
			return err
		}
		v.Functions = v.withHosts(p)
	}
	flags := flagValues{"symbolize": "none", "output": "-", string(v.Tool): cmp.Or(v.Functions, "true"), "sample_index": v.Sample}
	switch {
	case v.Tool == Web:
		flags = flagValues{"symbolize": "none", "http": "127.0.0.1:1", "sample_index": v.Sample}
	case v.Tool == Top:
		flags["nodecount"] = "30"
	}
	if v.Sample == "" && file.Kind == "allocs" {
		flags["sample_index"] = "alloc_space"
	}
	streams := &pprofIO{viewer: v, profile: p}
	return driver.PProf(&driver.Options{
		Flagset: flags, Fetch: streams, UI: streams, Writer: streams, Obj: binary,
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			mux := http.NewServeMux()
			mux.Handle("/{$}", http.RedirectHandler("/ui/flamegraph", http.StatusTemporaryRedirect))
			for path, handler := range args.Handlers {
				if path != "/" {
					mux.Handle("/ui"+path, handler)
				}
			}
			mux.Handle("/ui/{$}", http.RedirectHandler("/ui/flamegraph", http.StatusTemporaryRedirect))
			return v.serve(ctx, mux)
		},
	})
}

// chooseProfile returns the first that --profile matches and that has the functions asked for.
func (v *viewer) chooseProfile() (rundir.File, *profile.Profile, error) {
	files, err := v.choose("profile", rundir.File.IsProfile)
	if err != nil {
		return rundir.File{}, nil, err
	}
	wanted, err := regexp.Compile(v.Functions)
	if err != nil {
		return rundir.File{}, nil, fmt.Errorf("%s: %w", v.Tool, err)
	}
	for _, file := range files {
		data, err := v.read(file)
		if err != nil {
			return file, nil, err
		}
		p, err := profile.ParseData(data)
		if err != nil {
			return file, nil, fmt.Errorf("cannot read %s: %w", file.Name, err)
		}
		if v.Functions == "" || slices.ContainsFunc(p.Function, func(fn *profile.Function) bool { return wanted.MatchString(fn.Name) }) {
			v.announce(file, len(files))
			return file, p, nil
		}
	}
	return rundir.File{}, nil, fmt.Errorf("no function in the run's profiles matches %q\n\"hotline view top\" lists the most expensive ones", v.Functions)
}

// withHosts adds to the functions asked for those that they were inlined into, where their instructions are.
func (v *viewer) withHosts(p *profile.Profile) string {
	wanted, patterns := regexp.MustCompile(v.Functions), []string{v.Functions} // it has compiled before
	for _, l := range p.Location {
		if len(l.Line) < 2 || !slices.ContainsFunc(l.Line, func(line profile.Line) bool { return wanted.MatchString(line.Function.Name) }) {
			continue
		}
		host := l.Line[len(l.Line)-1].Function.Name
		if pattern := "^" + regexp.QuoteMeta(host) + "$"; !wanted.MatchString(host) && !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
			v.Say("it is inlined into " + host)
		}
	}
	return strings.Join(patterns, "|")
}

// useKeptSource points a profile at the run's copy of each file that is no longer as it ran or, for a page, may not stay so.
func (v *viewer) useKeptSource(p *profile.Profile, side string) {
	copies := make(map[string]string)
	for _, f := range v.Manifest.Files {
		if f.Kind != rundir.KindSource || f.Side != side {
			continue
		}
		now, _ := os.ReadFile(v.workspace.Path(f.Original))
		if kept, err := v.read(f); err == nil && (v.Tool == Web || !bytes.Equal(kept, now)) {
			copies[f.Original] = filepath.Join(v.Dir, f.Name)
		}
	}
	for _, fn := range p.Function {
		fn.Filename = cmp.Or(copies[fn.Filename], fn.Filename)
	}
}

// A pprofIO is what pprof's driver reads from and writes to.
type pprofIO struct {
	*viewer
	profile *profile.Profile
}

func (s *pprofIO) Fetch(string, time.Duration, time.Duration) (*profile.Profile, string, error) {
	return s.profile, "", nil
}

func (s *pprofIO) Open(string) (io.WriteCloser, error) { return s, nil }
func (s *pprofIO) Write(p []byte) (int, error)         { return s.Out.Write(p) }
func (s *pprofIO) Close() error                        { return nil }

func (s *pprofIO) ReadLine(string) (string, error)     { return "", io.EOF }
func (s *pprofIO) IsTerminal() bool                    { return false }
func (s *pprofIO) WantBrowser() bool                   { return false }
func (s *pprofIO) SetAutoComplete(func(string) string) {}
func (s *pprofIO) Print(...any)                        {}

func (s *pprofIO) PrintErr(words ...any) {
	if text := fmt.Sprint(words...); !strings.HasPrefix(text, "Generating report") && !strings.HasPrefix(text, "Main binary filename") {
		s.Say(text)
	}
}

// flagValues stands in for pprof's command line.
type flagValues map[string]string

func valueOf[T bool | int | float64](f flagValues, name string, value T) *T {
	if text := f[name]; text != "" {
		fmt.Sscan(text, &value)
	}
	return &value
}

func (f flagValues) Bool(name string, usual bool, _ string) *bool { return valueOf(f, name, usual) }
func (f flagValues) Int(name string, usual int, _ string) *int    { return valueOf(f, name, usual) }
func (f flagValues) Float64(name string, usual float64, _ string) *float64 {
	return valueOf(f, name, usual)
}
func (f flagValues) String(name, usual, _ string) *string { return new(cmp.Or(f[name], usual)) }
func (f flagValues) StringList(_, _, _ string) *[]*string { return new([]*string) }
func (f flagValues) ExtraUsage() string                   { return "" }
func (f flagValues) AddExtraUsage(string)                 {}
func (f flagValues) Parse(func()) []string                { return []string{"the profile"} }
