package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/traffic/rpc"
	"github.com/hotline/hotline/internal/traffic/vary"
)

// contentFlags say how the requests are filled in and encoded.
type contentFlags struct {
	varies        bool
	csv, protoset string
}

func (f *contentFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.varies, "vary", false, "fill in {{counter}}, {{random:1..100}}, {{uuid}} and {{text:8}} in URLs, headers and bodies")
	flags.StringVar(&f.csv, "csv", "", "also fill in {{csv:COLUMN}} from the rows of this `file`; implies --vary")
	flags.StringVar(&f.protoset, "protoset", "", "read the gRPC methods from this descriptor set `file` (default: ask the server)")
}

// addSeedFlag is for a command whose requests can vary, and that has no seed for its checks.
func addSeedFlag(cmd *cobra.Command) {
	if cmd.Flags().Lookup("vary") != nil && cmd.Flags().Lookup("seed") == nil {
		cmd.Flags().Uint64("seed", 1, "the same `number` gives the same random values in requests")
	}
}

// apply completes a load whose requests have been read.
func (f *contentFlags) apply(cmd *cobra.Command, o *load.Options) (err error) {
	hasGRPC := func() bool { // which may read millions of targets
		for request := range o.Requests.All() {
			if request.IsGRPC() {
				return true
			}
		}
		return false
	}
	switch {
	case (o.Proxy != nil || o.NoKeepAlive) && hasGRPC():
		return errors.New("gRPC calls share their connections, and go through no proxy\nleave out -X, --ab and --keepalive=false")
	case f.protoset != "" && !hasGRPC():
		return errors.New("--protoset is for gRPC targets, such as grpc://localhost:9090/shop.Cart/Add")
	}
	if o.Methods, err = rpc.ReadMethods(f.protoset); err != nil {
		return fmt.Errorf("--protoset: %w", err)
	}
	if !f.varies && f.csv == "" {
		return nil
	}
	var table *vary.Table
	if f.csv != "" {
		if table, err = vary.ReadTable(f.csv); err != nil {
			return fmt.Errorf("--csv: %w", err)
		}
	}
	seed := uint64(1)
	if cmd.Flags().Changed("seed") {
		if seed, err = cmd.Flags().GetUint64("seed"); err != nil {
			return err
		}
	}
	o.Varying, err = vary.New(o.Requests, table, seed)
	return err
}
