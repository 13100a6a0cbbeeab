//go:build !linux

package load

import (
	"context"

	"github.com/hotline/hotline/internal/result"
)

// drive runs the fastest engine that can carry the requests.
func (r *run) drive(ctx context.Context) (result.Generator, error) { return r.driveWorkers(ctx) }
