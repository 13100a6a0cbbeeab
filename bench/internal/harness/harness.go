// Package harness has what the benchmark scripts share.
package harness

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Main parses the flags, puts a fresh build of hotline on PATH, and calls run with a directory that it then removes.
func Main(run func(dir string) error) {
	log.SetFlags(0)
	flag.Parse()
	dir, err := os.MkdirTemp("", "hotline-bench-")
	if err != nil {
		log.Fatal(err)
	}
	if err = install(dir); err == nil {
		err = run(dir)
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func install(dir string) error {
	if _, err := Output("go", "build", "-o", dir, "./cmd/hotline"); err != nil {
		return err
	}
	goCache, err := Output("go", "env", "GOCACHE")
	path := strings.Join([]string{dir, os.Getenv("PATH"), "/usr/sbin"}, string(os.PathListSeparator))
	return errors.Join(err, os.Setenv("PATH", path), os.Setenv("GOCACHE", goCache), os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache")))
}

// Output runs a program, and returns its standard output. If it fails, the error holds its standard error.
func Output(program string, args ...string) (string, error) {
	out, err := exec.Command(program, args...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", program, err, failure.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Git runs git in dir.
func Git(dir string, args ...string) error {
	_, err := Output("git", append([]string{"-C", dir, "-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...)
	return err
}

// Commit makes dir a repository, with its files as the first commit.
func Commit(dir string) error {
	return errors.Join(Git(dir, "init", "-q"), Git(dir, "add", "."), Git(dir, "commit", "-qm", "first"))
}

// Spread returns the median of n figures, with their least and greatest.
func Spread(format string, n int, figure func(i int) float64) string {
	values := make([]float64, n)
	for i := range values {
		values[i] = figure(i)
	}
	slices.Sort(values)
	return fmt.Sprintf(format+" ("+format+" to "+format+")", values[n/2], values[0], values[n-1])
}

// FreeAddress returns an address on loopback that nothing listens at.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
