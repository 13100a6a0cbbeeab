//go:build unix

package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Command { return Command{Path: "sh", Args: []string{"-c", script}} }

func TestOutcome(t *testing.T) {
	var lines []string
	cmd := shell(`printf 'one\r\n'; printf two >&2; exit 3`)
	cmd.Watch = func(line string) bool { lines = append(lines, line); return false }
	outcome, err := Run(t.Context(), cmd)
	if err != nil || outcome.ExitCode != 3 || outcome.OK() || !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("outcome %+v, lines %q, error %v", outcome, lines, err)
	}
}

func TestTimeoutEndsAProcessThatIgnoresTheFirstSignal(t *testing.T) {
	cmd := shell(`trap '' QUIT; sleep 600`)
	cmd.Timeout = 100 * time.Millisecond
	if outcome, err := Run(t.Context(), cmd); err != nil || !outcome.TimedOut || outcome.OK() {
		t.Errorf("outcome %+v, error %v", outcome, err)
	}
}

// The grandchild holds a pipe open, so reading it to its end proves that the
// grandchild has gone.
func TestGrandchildrenAreEnded(t *testing.T) {
	for name, ending := range map[string]string{"on cancel": "wait", "after exit": "exit"} {
		t.Run(name, func(t *testing.T) {
			pipe := filepath.Join(t.TempDir(), "pipe")
			if err := syscall.Mkfifo(pipe, 0o600); err != nil {
				t.Fatal(err)
			}
			reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cmd := shell(`exec 3>"$PIPE"; echo held >&3; sleep 3600 & echo started; ` + ending)
			cmd.Env = []string{"PIPE=" + pipe}
			cmd.Watch = func(string) bool {
				if ending == "wait" {
					cancel()
				}
				return false
			}
			if _, err := Run(ctx, cmd); (ending == "wait") != errors.Is(err, context.Canceled) {
				t.Errorf("error: %v", err)
			}
			if got, err := io.ReadAll(reader); err != nil || string(got) != "held\n" {
				t.Errorf("read %q, %v", got, err)
			}
		})
	}
}

func TestOutputIsBounded(t *testing.T) {
	longest := 0
	w := &lineWriter{onLine: func(line string) { longest = max(longest, len(line)) }}
	for range 1000 {
		io.WriteString(w, strings.Repeat("x", 10_000))
	}
	io.WriteString(w, "end\n")
	if tail := w.tail(); len(tail) > 2*maxTail || !strings.HasSuffix(tail, "end\n") || longest == 0 || longest > 2*maxLine {
		t.Errorf("kept %d bytes, and a line of %d", len(tail), longest)
	}
}
