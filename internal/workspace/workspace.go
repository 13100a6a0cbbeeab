// Package workspace is where commands get the user's code from. A Workspace opens projects, and
// keeps what was built of them. It can outlive a command: all that it keeps is named by the contents
// of a snapshot, so a changed file never gets a stale answer.
package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A Workspace serves one command at a time.
type Workspace struct {
	dir  string
	kept *store.Store

	mu    sync.Mutex
	tools map[toolKey]*gotool.Tool
}

type toolKey struct {
	dir   string
	flags string
}

// New returns a workspace in which relative paths start at dir, an absolute path. The store, which may be nil, keeps its work for later runs.
func New(dir string, kept *store.Store) *Workspace {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	return &Workspace{dir: dir, kept: kept, tools: make(map[toolKey]*gotool.Tool)}
}

// Dir returns the directory that relative paths start at.
func (w *Workspace) Dir() string { return w.dir }

// Path makes a path that the user typed absolute. It leaves "" and "-", which name no file, as they are.
func (w *Workspace) Path(name string) string {
	if name == "" || name == "-" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

// Open loads the packages that targets name, and takes a snapshot of them. Targets are import
// paths, patterns or directories, which may lie in another module. The caller must Close the project.
func (w *Workspace) Open(ctx context.Context, targets []string, flags gotool.Flags) (*gotool.Project, error) {
	dir, patterns, err := gotool.Locate(w.dir, targets)
	if err != nil {
		return nil, err
	}
	tool, err := w.Tool(ctx, dir, flags)
	if err != nil {
		return nil, err
	}
	return tool.Load(ctx, patterns, strings.Join(targets, " "))
}

// Tool returns the go command for a directory, with its environment as it is now.
// A project that was opened there earlier must no longer be in use.
func (w *Workspace) Tool(ctx context.Context, dir string, flags gotool.Flags) (*gotool.Tool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := toolKey{dir, fmt.Sprintf("%q", flags)}
	if tool := w.tools[key]; tool != nil {
		if !tool.HasCopies() {
			return tool, tool.Refresh(ctx)
		}
		tool.Close() // its copies may be out of date, and its binaries refer to them
		delete(w.tools, key)
	}
	tool, err := gotool.Open(ctx, dir, flags)
	if err == nil {
		tool.Store, w.tools[key] = w.kept, tool
	}
	return tool, err
}

// Close removes all that was built.
func (w *Workspace) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, tool := range w.tools {
		tool.Close()
	}
	clear(w.tools)
	w.kept.Trim()
}
