// Package shard splits a load over the pods of a Kubernetes Indexed Job, and adds up what they log.
package shard

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
)

// MaxPods bounds a plan.
const MaxPods = 1000

// indexVariable is set by Kubernetes in each pod of an Indexed Job.
const indexVariable = "JOB_COMPLETION_INDEX"

// A Plan is what all pods know.
type Plan struct {
	Pods  int       `json:"pods"`
	Start time.Time `json:"start"`
}

// Check refuses a load that cannot be shared out.
func (p Plan) Check(o load.Options) error {
	switch {
	case p.Pods < 1 || p.Pods > MaxPods:
		return fmt.Errorf("--pods takes a number from 1 to %d", MaxPods)
	case o.Count == 0 && o.Duration == 0:
		return errors.New("a load in pods must end\ngive it -t or -n")
	case o.Count > 0 && o.Count < int64(p.Pods):
		return fmt.Errorf("-n %d leaves some of the %d pods with nothing to send", o.Count, p.Pods)
	case o.Connections < p.Pods:
		return fmt.Errorf("-c is divided among the pods, and %d is less than one for each of %d pods\nraise it", o.Connections, p.Pods)
	}
	return nil
}

// share returns a pod's part of a load. The parts add up to the whole exactly.
func (p Plan) share(o load.Options, index int) load.Options {
	o.Turn = load.Turn{Index: int64(index), Of: int64(p.Pods)}
	o.Connections = int(o.Turn.Part(int64(o.Connections)))
	// Or all pods would ask for the same thing at the same moment.
	o.Requests = o.Requests.StartingAt(index * o.Requests.Len() / p.Pods)
	return o
}

// fingerprint tells one load from another. It leaves out headers, queries and bodies, as a weak secret could be guessed from it.
func fingerprint(o load.Options) string {
	hash := crc32.NewIEEE()
	fmt.Fprintln(hash, loadArgs(o))
	for r := range o.Requests.All() {
		fmt.Fprintln(hash, r.Method, r.URL.Host, r.URL.Path)
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}

// Run waits for the start, sends this pod's share of o, and writes its record to log. After an interruption, that is of what was sent.
func Run(ctx context.Context, p Plan, o load.Options, log io.Writer, meter *progress.Meter) error {
	index, err := strconv.Atoi(os.Getenv(indexVariable))
	if err != nil || index < 0 || index >= p.Pods {
		return fmt.Errorf("%s is %q, and must be from 0 to %d\n--start-at is for the pods of the Job that --pods prints", indexVariable, os.Getenv(indexVariable), p.Pods-1)
	}
	// A manifest that is applied again, days later, must not load anything.
	if late := time.Since(p.Start); late > max(o.Duration, time.Minute) {
		return fmt.Errorf("the start was %v ago, so the other pods have ended\nprint the manifest again, with a longer --start-in", late.Round(time.Second))
	}
	generator, err := load.Prepare(ctx, p.share(o, index))
	if err != nil {
		return err
	}
	meter.Step(fmt.Sprintf("shard %d of %d starts at %s", index, p.Pods, p.Start.Format(time.RFC3339)))
	select {
	case <-time.After(time.Until(p.Start)):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	l, err := generator.Run(ctx, meter)
	if l == nil {
		return err
	}
	meter.Step(fmt.Sprintf("%s of %s requests succeeded; hotline load --merge reads what follows", result.Grouped(l.Succeeded), result.Grouped(l.Requests)))
	return errors.Join(err, write(log, record{p, fingerprint(o), index, generator.Part(l)}))
}
