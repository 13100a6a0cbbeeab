// Package cli turns flags into options, and results into output and an exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/store"
)

// An exitStatus is returned as an error by a command that has printed its answer.
type exitStatus int

const (
	exitYes         exitStatus = 0
	exitNo          exitStatus = 1
	exitCouldNotRun exitStatus = 2
	exitCannotTell  exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// statusOf returns the answer that a result gives.
func statusOf(r result.Report) exitStatus {
	gates := map[result.GateStatus]exitStatus{result.GateFailed: exitNo, result.GateUnsure: exitCannotTell}
	switch r := r.(type) {
	case *result.Comparison:
		if r.Gate != nil {
			return gates[r.Gate.Status]
		} else if len(r.Unfinished) > 0 && len(r.Gaps) > 0 {
			return exitCannotTell
		}
	case *result.Fix:
		if r.Incomplete && r.Patch == "" {
			return exitCannotTell
		}
	case *result.Recording:
		if len(r.Recorded) == 0 {
			return exitCannotTell
		}
	case *result.Load:
		return gates[r.Status()]
	case *result.Mirror:
		return map[result.MirrorVerdict]exitStatus{result.MirrorDiffers: exitNo, result.MirrorCannotTell: exitCannotTell}[r.Verdict]
	case *result.Watch:
		return map[result.LeakVerdict]exitStatus{result.Leaks: exitNo, result.CannotTell: exitCannotTell}[r.Verdict]
	case *result.Verification:
		if r.Verdict == result.Unverified {
			return exitCannotTell
		} else if r.Verdict != result.Verified {
			return exitNo
		}
	}
	return exitYes
}

// Main runs hotline with the given arguments and returns its exit status.
func Main(args []string) int {
	defer proc.Guard()()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A later signal ends hotline at once. One that comes straight away may be the same, sent to its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })
	// Or a reader that goes away would end hotline before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	dir, err := os.Getwd()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hotline: cannot tell the current directory:", err)
		return int(exitCouldNotRun)
	}
	ws := workspace.New(dir, store.Default())
	defer ws.Close()
	ctx = context.WithValue(ctx, workspaceKey{}, ws)

	root := newRoot()
	args, err = allowSingleDash(root, args)
	if root.SetArgs(args); err == nil {
		err = root.ExecuteContext(ctx)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return int(exitYes)
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "hotline: interrupted; nothing was changed")
	default:
		fmt.Fprintln(os.Stderr, "hotline:", report.Printable(traffic.RedactURLs(err.Error())))
	}
	return int(exitCouldNotRun)
}

type workspaceKey struct{}

// workspaceOf returns the workspace that Main has made for the command.
func workspaceOf(cmd *cobra.Command) *workspace.Workspace {
	return cmd.Context().Value(workspaceKey{}).(*workspace.Workspace)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "hotline",
		Short: "Find what makes Go code slow, and fix it",
		Long: `Hotline runs your benchmarks, finds the lines that cost the most, and says why
they are slow. It can write a patch, check that the patched code behaves the
same, and measure how much faster it is.

Exit status:
  0  the command finished, or the answer is yes
  1  the answer is no
  2  the command could not run
  3  the command ran, but cannot tell the answer`,
		Example:           "  hotline diagnose ./...\n  hotline fix ./parser -w",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: guardFiles,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newDiagnose(), newFix(), newVerify(), newCompare(), newRecord(), newLoad(), newWatch(), newMirror(), newView(), newExplain(), newMCP(), newSkill(), newVersion())
	for _, cmd := range root.Commands() {
		addSeedFlag(cmd)
	}
	root.Version = versionLine()
	root.SetVersionTemplate("{{.Version}}\n")
	finishHelp(root)
	return root
}

// explainFlagError adds a hint to an error in the flags.
func explainFlagError(cmd *cobra.Command, err error) error {
	hint := "see " + cmd.CommandPath() + " --help"
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if rest := unknown.GetSpecifiedShortnames(); rest != "" {
			err = fmt.Errorf("unknown shorthand flag: %q", rest[0]) // the rest may be its value, as in -Auser:password
		}
	}
	return fmt.Errorf("%w\n%s", err, hint)
}

// allowSingleDash turns -bench into --bench, as users of go test type it. An
// exact long name wins over a run of short flags. All that follows -args becomes its values.
func allowSingleDash(root *cobra.Command, args []string) ([]string, error) {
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
		case flag != nil && name == "args" && !hasValue:
			for j := i + 1; j < len(args); j++ {
				args[j] = "--args=" + args[j]
			}
			return slices.Delete(args, i, i+1), nil
		case flag != nil && !strings.HasPrefix(args[i], "--"):
			args[i] = "-" + args[i]
		case len(name) == 1:
			flag = cmd.Flags().ShorthandLookup(name)
		case flag == nil && !strings.HasPrefix(args[i], "--") && isWord(cmd, name):
			return nil, fmt.Errorf("unknown flag: -%s\nsee %s --help", name, cmd.CommandPath())
		}
		// These take a file only after "=", but no target is named so.
		if suffix := map[string]string{"markdown": ".md", "sarif": ".sarif"}[name]; suffix != "" && flag != nil && !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") && strings.Contains(strings.ToLower(filepath.Base(args[i+1])), suffix) {
			args = slices.Replace(args, i, i+2, args[i]+"="+args[i+1])
		}
		if flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++ // its value may look like a flag
		}
	}
	return args, nil
}

var wordPattern = regexp.MustCompile(`^[a-z][a-z-]{3,}$`)

// isWord tells a long flag that is unknown, such as -proxy-server, from a run of short ones, such as -kqr.
func isWord(cmd *cobra.Command, name string) bool {
	return wordPattern.MatchString(name) && slices.ContainsFunc([]byte(name[:len(name)-1]), func(letter byte) bool {
		flag := cmd.Flags().ShorthandLookup(string(letter))
		return flag == nil || flag.NoOptDefVal == ""
	})
}

// interruptible returns early if ctx ends, as a read of standard input cannot be stopped.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
