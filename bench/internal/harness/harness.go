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
	if out, err := exec.Command("go", "build", "-o", dir, "./cmd/hotline").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	return errors.Join(err, os.Setenv("PATH", dir+":"+os.Getenv("PATH")+":/usr/sbin"),
		os.Setenv("GOCACHE", strings.TrimSpace(string(goCache))), os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache")))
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
