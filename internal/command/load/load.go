// Package load is "hotline load". It runs the generator of traffic/load, and keeps the result.
package load

import (
	"context"
	"errors"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workspace"
)

// Options say what to send.
type Options struct {
	command.Output
	load.Options
	Notes []string // for the result
}

// Run sends the load. If that ends early, it returns both a result and an error.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Load, error) {
	generator, err := load.Prepare(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	job := command.Begin(ws, "load", options.Output)
	if err := job.StartRunFolder(); err != nil {
		return nil, err
	}
	l, err := generator.Run(ctx, options.Progress)
	if l == nil {
		return nil, err
	}
	l.RawData, l.Warnings = job.Header.RawData, append(l.Warnings, options.Notes...)
	return l, errors.Join(err, job.Raw.SaveResult(l))
}
