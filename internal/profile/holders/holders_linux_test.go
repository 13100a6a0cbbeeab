package holders

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/workspace/testmodule"
)

type leaky struct {
	pid     int
	profile *profile.Profile
	in      io.Writer
	out     *bufio.Reader
}

func startLeaky(t *testing.T, flags ...string) leaky {
	t.Helper()
	dir := t.TempDir()
	program, heap := filepath.Join(dir, "leaky"), filepath.Join(dir, "heap")
	if output, err := exec.Command("go", slices.Concat([]string{"build", "-o", program}, flags, []string{"testdata/leaky/main.go"})...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cmd := exec.Command(program, heap)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cmd.Process.Kill(); cmd.Wait() })
	l := leaky{pid: cmd.Process.Pid, in: in, out: bufio.NewReader(out)}
	if _, err := l.out.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(heap)
	var err error
	if l.profile, err = profile.ParseData(data); err != nil {
		t.Fatal(err)
	}
	return l
}

// leakIn returns the stacks that allocate below a function.
func (l leaky) leakIn(function string) (leak Leak) {
	for _, s := range l.profile.Sample {
		stack, isBelow := Stack{Growth: float64(s.Value[3] + 1)}, false
		for _, location := range s.Location {
			stack.Addresses = append(stack.Addresses, location.Address)
			isBelow = isBelow || slices.ContainsFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == "main."+function })
		}
		if i := slices.IndexFunc(leak, func(other Stack) bool { return slices.Equal(other.Addresses, stack.Addresses) }); i >= 0 {
			leak[i].Growth += stack.Growth
		} else if isBelow {
			leak = append(leak, stack)
		}
	}
	return leak
}

// mustRun hangs if the process is still stopped.
func (l leaky) mustRun(t *testing.T) {
	t.Helper()
	fmt.Fprintln(l.in, "echo")
	if line, err := l.out.ReadString('\n'); line != "echo\n" {
		t.Errorf("the process answers %q, %v", line, err)
	}
}

func TestFind(t *testing.T) {
	cases := [][2]string{
		{"leakMap", "main.sessions .byID [*] .payload"},
		{"leakSmallMap", "main.small [*] .payload"},
		{"leakKey", "main.names [key]"},
		{"leakInterface", "main.audit .(*main.journal) .entries [*]"},
		{"leakClosure", "main.remember closure main.newMemory.func1 .history [*]"},
		{"leakMethodValue", "main.method .(*main.journal) .entries [*]"},
		{"leakSubslice", "main.prefixes [*]"},
		{"leakList", "main.head .next .data"},
		{"leakTree", "main.index"},
		{"leakChannel", "main.queue [*]"},
		{"leakAtomic", "main.current .entries [*]"},
		{"leakSyncMap", "main.shared [*]"},
		{"leakContainer", "main.recent … .(*main.session) .payload"},
		{"leakGeneric", "main.generic .items [*] .payload"},
		{"leakGoroutine", "goroutine in main.wait request"},
		{"leakCaptured", "goroutine in main.leakCaptured.func1 reply"},
		{"leakTimer", "a pending timer .(func()) closure main.leakTimer.func1 .message"},
		{"leakLibrary", "expvar.vars .m [*]"},
		{"leakLocal", "goroutine in main.main local .entries [*]"},
		{"leakInlined", "goroutine in main.hold b"},
		{"leakGarbage", ""},
	}
	for name, run := range map[string]struct {
		isChild bool
		flags   []string
	}{"stopped by a signal": {isChild: true}, "traced": {}, "at a random address": {flags: []string{"-buildmode=pie"}}} {
		t.Run(name, func(t *testing.T) {
			if run.flags != nil {
				testmodule.SkipSlow(t) // it compiles the standard library anew
			}
			l := startLeaky(t, run.flags...)
			var leaks []Leak
			for _, c := range cases {
				leaks = append(leaks, l.leakIn(c[0]))
			}
			chains, err := Find(t.Context(), Process{l.pid, run.isChild}, leaks)
			if err != nil {
				t.Fatal(err)
			}
			for i, c := range cases {
				if got := strings.Join(chains[i], " "); got != c[1] || len(leaks[i]) == 0 {
					t.Errorf("%s, with %d stacks, is held by %q, want %q", c[0], len(leaks[i]), got, c[1])
				}
			}
			l.mustRun(t)
		})
	}
}

func TestFindNeedsDebugInformation(t *testing.T) {
	l := startLeaky(t, "-ldflags=-w")
	if _, err := Find(t.Context(), Process{PID: l.pid}, nil); err == nil || !strings.Contains(err.Error(), "no debug information") {
		t.Errorf("got %v", err)
	}
	l.mustRun(t)
}

func TestProcessRunsAgainIfItsReaderIsKilled(t *testing.T) {
	if pid, err := strconv.Atoi(os.Getenv("STOP_PROCESS")); err == nil {
		t.Fatal(Process{PID: pid}.whileStopped(t.Context(), func([]thread) error {
			fmt.Println("stopped")
			time.Sleep(time.Hour)
			return nil
		}))
	}
	l := startLeaky(t)
	reader := exec.Command(os.Args[0], "-test.run="+t.Name())
	reader.Env = append(os.Environ(), fmt.Sprint("STOP_PROCESS=", l.pid))
	out, _ := reader.StdoutPipe()
	if err := reader.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(out)
	line, _ := lines.ReadString('\n')
	_, isStopped := Process{PID: l.pid}.thread(l.pid)
	reader.Process.Kill()
	rest, _ := io.ReadAll(lines)
	reader.Wait()
	if strings.Contains(string(rest), "not permitted") {
		t.Skip("this system lets only a parent trace a process")
	}
	if line != "stopped\n" || !isStopped {
		t.Fatalf("the process was not stopped: %s%s", line, rest)
	}
	l.mustRun(t)
}
