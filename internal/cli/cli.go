// Package cli turns flags into options, and results into output and an exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

// An exitStatus is returned as an error by a command that has printed its answer.
type exitStatus int

const (
	exitYes         exitStatus = 0
	exitNo          exitStatus = 1
	exitCouldNotRun exitStatus = 2
	exitCannotTell  exitStatus = 3
)

var gateStatuses = map[result.GateStatus]exitStatus{result.GatePassed: exitYes, result.GateFailed: exitNo, result.GateUnsure: exitCannotTell}

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Main runs hotline with the given arguments and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Or a reader that goes away would end hotline before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := newRoot()
	root.SetArgs(allowSingleDash(root, args))
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return int(exitYes)
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "hotline: interrupted; nothing was changed")
	default:
		fmt.Fprintln(os.Stderr, "hotline:", report.Printable(err.Error()))
	}
	return int(exitCouldNotRun)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "hotline",
		Short: "Find what makes Go code slow, and mend it",
		Long: `Hotline runs your benchmarks, names the hot lines and their causes, writes a
patch, and shows that the patch is faster and passes the checks.

Exit status: 0 done, or yes; 1 no; 2 could not run; 3 ran, but cannot tell.`,
		Example:       "  hotline diagnose ./...\n  hotline fix ./parser -w",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if strings.HasSuffix(err.Error(), "--run") {
			return fmt.Errorf("%w\nto choose the tests that check a change, use --tests", err)
		}
		return fmt.Errorf("%w\nsee %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newDiagnose(), newFix(), newVerify(), newCompare(), newLoad(), newExplain())
	return root
}

// allowSingleDash turns -bench into --bench, as users of go test type it. An
// exact long name wins over a run of short flags.
func allowSingleDash(root *cobra.Command, args []string) []string {
	cmd := root
	if len(args) > 0 {
		cmd, _, _ = root.Find(args[:1])
	}
	cmd.InitDefaultHelpFlag()
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		flag := cmd.Flags().Lookup(name)
		switch {
		case !strings.HasPrefix(args[i], "-"):
			continue
		case flag != nil && !strings.HasPrefix(args[i], "--"):
			args[i] = "-" + args[i]
		case len(name) == 1:
			flag = cmd.Flags().ShorthandLookup(name)
		}
		if flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++ // its value may look like a flag
		}
	}
	return args
}
