package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// coverage shows on the page of "go tool cover" which changed statements the checks ran.
func (v *viewer) coverage(ctx context.Context) error {
	statements, err := v.statements()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "hotline-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	profile := "mode: set\n"
	for _, f := range v.Manifest.Files {
		if !isChecked(f) || !filepath.IsLocal(f.Original) {
			continue
		}
		text, err := v.read(f)
		if to := filepath.Join(dir, f.Original); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, text, 0o600))
		}
		if err != nil {
			return err
		}
		profile += blocks(f.Original, strings.Split(string(text), "\n"), statements)
	}
	tool, err := gotool.Open(ctx, dir, gotool.Flags{})
	if err != nil {
		return err
	}
	defer tool.Close()
	if err := os.WriteFile(filepath.Join(dir, ".profile"), []byte(profile), 0o600); err != nil {
		return err
	}
	if _, err := tool.RunTool(ctx, "cover", "-html=.profile", "-o=.page"); err != nil {
		return err
	}
	v.Say("showing the changed statements: the checks ran the green ones, but not the red ones")
	return v.serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, filepath.Join(dir, ".page")) }))
}

// blocks returns a file's lines of a coverage profile. A line counts as run if all that starts on it was.
func blocks(name string, lines []string, statements []result.Statement) (profile string) {
	for i, line := range lines {
		at := result.Position{File: name, Line: i + 1}
		if !slices.ContainsFunc(statements, func(s result.Statement) bool { return s.Position == at }) {
			continue
		}
		count := 1
		if slices.ContainsFunc(statements, func(s result.Statement) bool { return s.Position == at && !s.Ran }) {
			count = 0
		}
		profile += fmt.Sprintf("./%s:%d.1,%[2]d.%d 1 %d\n", name, at.Line, len(line)+1, count)
	}
	return profile
}

// statements returns those of verify's change, or of the last that fix kept.
func (v *viewer) statements() (statements []result.Statement, err error) {
	var run struct {
		Checks  []result.Check
		Changes []result.Change
	}
	text, err := v.read(rundir.File{Name: "result.json"})
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the run's result: %w", err)
	}
	for _, c := range run.Changes {
		if c.Kept {
			run.Checks = c.Checks
		}
	}
	for _, c := range run.Checks {
		statements = append(statements, c.Statements...)
	}
	if len(statements) == 0 {
		return nil, errors.New("that run has no coverage of a change\nonly hotline verify records it, and hotline fix when it keeps a change")
	}
	return statements, nil
}

func (v *viewer) read(f rundir.File) ([]byte, error) {
	path, err := rundir.Locate(v.Dir, f)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
