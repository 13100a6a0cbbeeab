package command

import (
	"context"
	"crypto/tls"
	"net/url"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
)

// A Remote is a process that is running already.
type Remote struct {
	URL    *url.URL
	Header traffic.Header
	TLS    *tls.Config
	Load   *load.Options // to put it under, if set
}

// Dial reaches the process.
func (r *Remote) Dial(ctx context.Context, meter *progress.Meter) (*live.Remote, error) {
	meter.Step("reaching " + traffic.Redact(r.URL))
	return live.Dial(ctx, r.URL, r.Header, r.TLS)
}
