package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/traffic/shard"
)

// podFlags split a load over the pods of a Kubernetes Job.
type podFlags struct {
	pods           int
	image, startAt string
	startIn        time.Duration
	merge          bool
	isPartial      bool // the pod's targets are too little of the recording that they came from
}

func (f *podFlags) add(cmd *cobra.Command) {
	f.startIn = 2 * time.Minute
	cmd.Flags().IntVar(&f.pods, "pods", 0, "print a Kubernetes Job that divides the load among this many pods")
	cmd.Flags().StringVar(&f.image, "image", "", "the container `image` of hotline for the pods to run")
	cmd.Flags().Var((*durationValue)(&f.startIn), "start-in", "start all the pods this long from now")
	cmd.Flags().StringVar(&f.startAt, "start-at", "", "the `time` to start sending; --pods sets this for each pod")
	cmd.Flags().BoolVar(&f.merge, "merge", false, "combine the pods' logs, from files or standard input, into one report")
	cmd.Flags().BoolVar(&f.isPartial, "partial-targets", false, "")
	cmd.Flags().Lookup("partial-targets").Hidden = true // only a manifest has it
}

func (f *podFlags) isGiven(cmd *cobra.Command) bool {
	return firstGiven(cmd, "pods", "image", "start-in", "start-at") != ""
}

// run prints the manifest or, in a pod, sends its share.
func (f *podFlags) run(cmd *cobra.Command, flags *loadFlags, o load.Options) error {
	plan := shard.Plan{Pods: f.pods, Start: time.Now().Add(f.startIn)}
	if misplaced := firstGiven(cmd, "max-latency", "min-success", "json", "html", "percentiles"); misplaced != "" {
		return errors.New(misplaced + " is for the result of all pods\ngive it to hotline load --merge")
	} else if misplaced := firstGiven(cmd, "ab", "output"); misplaced != "" {
		return errors.New(misplaced + " cannot be used with --pods")
	}
	if firstGiven(cmd, "concurrency", "max-workers", "max-connections") == "" {
		o.Connections = min(o.Connections*f.pods, load.MaxConnections) // the usual number, for each
	}
	if err := plan.Check(o); err != nil {
		return err
	}
	if f.startAt == "" {
		return f.printJob(cmd, plan, flags, o)
	}
	var err error
	if plan.Start, err = time.Parse(time.RFC3339, f.startAt); err != nil {
		return errors.New("--start-at takes a time such as 2026-03-14T15:04:05Z")
	}
	if f.isPartial {
		o.Thresholds.Shortfall = shortfallOf("the recording")
	}
	meter := newMeter()
	defer meter.Close()
	return shard.Run(cmd.Context(), plan, o, os.Stdout, meter)
}

func (f *podFlags) printJob(cmd *cobra.Command, plan shard.Plan, flags *loadFlags, o load.Options) error {
	if f.image == "" {
		return errors.New("--pods needs --image\nbuild one from hotline's Dockerfile, and push it to where the cluster can pull it")
	}
	job, err := shard.NewJob(plan, f.image, o, flags.tls.pems)
	if err != nil {
		return err
	}
	manifest, err := job.Manifest()
	if err != nil {
		return err
	}
	steps := fmt.Sprintf("The pods start at %s. Apply this before then.\n", job.Start.Local().Format(time.TimeOnly))
	if len(job.Secret) > 0 {
		raw, err := rundir.Create(workspaceOf(cmd).Path(flags.out), "load")
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(job.Secret)) {
			if err := raw.Save(rundir.File{Name: "secret/" + name, Kind: rundir.KindSecret}, job.Secret[name]); err != nil {
				return err
			}
		}
		steps += fmt.Sprintf("The requests may hold secrets, so the manifest lacks them. The pods wait for:\n  kubectl create secret generic %s --from-file=%s\n", job.Name, proc.Quote(filepath.Join(raw.Path(), "secret")))
	}
	for _, note := range flags.requests.notes {
		steps += "Note: " + note + "\n"
	}
	fmt.Fprintf(os.Stderr, "%sOnce they have ended:\n  kubectl logs -l job-name=%s --tail=-1 --ignore-errors | hotline load --merge\n  kubectl delete job,secret %[2]s --ignore-not-found\n", report.Printable(steps), job.Name)
	_, err = os.Stdout.Write(manifest)
	return err
}

func mergeLogs(cmd *cobra.Command, flags *loadFlags, paths []string) (*result.Load, error) {
	var misplaced string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"merge", "max-latency", "min-success", "json", "html", "out", "quiet"}, flag.Name) {
			misplaced = cmp.Or(misplaced, flag.Name)
		}
	})
	if misplaced != "" {
		return nil, fmt.Errorf("--%s has no meaning for --merge, which sends nothing", misplaced)
	}
	if len(paths) == 0 {
		if isTerminal(os.Stdin) {
			return nil, errors.New("--merge reads the pods' logs\nname their files, or pipe kubectl logs to it")
		}
		paths = []string{"-"}
	}
	l, err := interruptible(cmd.Context(), func() (*result.Load, error) { return shard.Merge(paths, flags.Thresholds) })
	if err != nil {
		return nil, err
	}
	raw, err := rundir.Create(workspaceOf(cmd).Path(flags.out), "load")
	if err != nil {
		return nil, err
	}
	l.RawData = raw.Path()
	return l, raw.SaveResult(l)
}
