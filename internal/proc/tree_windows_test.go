package proc

import (
	"context"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const roleVariable = "HOTLINE_TEST_ROLE"

// TestRole is the child and the grandchild of the test below.
func TestRole(t *testing.T) {
	switch role := os.Getenv(roleVariable); role {
	case "":
		t.Skip("it is run by another test")
	case "parent":
		t.Setenv(roleVariable, os.Getenv("HOTLINE_TEST_ADDRESS"))
		t.Log(exec.Command(os.Args[0], os.Args[1:]...).Run())
	default:
		if conn, err := net.Dial("tcp", role); err == nil {
			defer conn.Close()
			time.Sleep(2 * time.Minute)
		}
	}
}

func TestTheWholeTreeIsEndedOnWindows(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go Run(ctx, Command{Path: os.Args[0], Args: []string{"-test.run=TestRole"}, Env: []string{roleVariable + "=parent", "HOTLINE_TEST_ADDRESS=" + listener.Addr().String()}})
	grandchild, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer grandchild.Close()
	cancel()
	grandchild.SetDeadline(time.Now().Add(time.Minute))
	if _, err := grandchild.Read(make([]byte, 1)); os.IsTimeout(err) {
		t.Error("the grandchild lives on")
	}
}

func TestShellOnWindows(t *testing.T) {
	outcome, err := Run(t.Context(), Shell(`echo "a  b" && exit 3`, t.TempDir()))
	if err != nil || strings.TrimSpace(outcome.Output) != `"a  b"` || outcome.ExitCode != 3 {
		t.Errorf("got %+v, %v", outcome, err)
	}
}
