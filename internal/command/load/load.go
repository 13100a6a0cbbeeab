// Package load is "hotline load". It runs the generator of traffic/load, and keeps the result.
package load

import (
	"context"
	"errors"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/capacity"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workspace"
)

// Options say what to send.
type Options struct {
	command.Output
	load.Options
	// FindsRate searches for the server's capacity. Duration is then that of a step, and Rate says where to look.
	FindsRate bool
	Notes     []string // for the result
}

// Run sends the load. If that ends early, it returns both a result and an error.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Load, error) {
	generator, err := load.Prepare(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	defer generator.Close()
	job := command.Begin(ws, "load", options.Output)
	if err := job.StartRunFolder(); err != nil {
		return nil, err
	}
	var l *result.Load
	if options.FindsRate {
		generator.Close() // it has shown that the options are good
		l, err = capacity.Find(ctx, options.Options, options.Progress)
	} else {
		l, err = generator.Run(ctx, options.Progress)
	}
	if l == nil {
		return nil, err
	}
	l.RawData, l.Warnings = job.Header.RawData, append(l.Warnings, options.Notes...)
	return l, errors.Join(err, job.Raw.SaveResult(l))
}
