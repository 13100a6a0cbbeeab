// Readers prints the peak memory of each command that reads a large file, for files of 10 MB and of 100 MB:
//
//	go run ./bench/readers
//
// Run it from the repository's root, on Linux. Each file is made of the smallest records that its format allows, as those cost most.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hotline/hotline/bench/internal/harness"
)

var only = flag.String("only", "", "measure only the readers whose names match this regexp")

func main() { harness.Main(measure) }

func measure(dir string) error {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer server.Close()
	fmt.Println("| File | Command | 10 MB | 100 MB |\n|---|---|---|---|")
	for _, r := range readers(server.URL) {
		if isWanted, err := regexp.MatchString(*only, r.name); err != nil {
			return err
		} else if !isWanted {
			continue
		}
		fmt.Printf("| %s | `%s` |", r.name, strings.ReplaceAll(r.command, server.URL, "URL"))
		for _, size := range []int{10e6, 100e6} {
			path := filepath.Join(dir, "input"+r.suffix)
			if err := r.write(path, size); err != nil {
				return err
			}
			cost, err := harness.Measure("hotline", append(strings.Fields(strings.ReplaceAll(r.command, "FILE", path)), "--out", filepath.Join(dir, "out"))...)
			outcome := ""
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 2 {
				outcome = ", refused"
			} else if err != nil && !ok {
				return err
			}
			fmt.Printf(" %.0f MB%s |", cost.PeakMB, outcome)
			fmt.Fprintf(os.Stderr, "(%.1f s)", cost.Wall.Seconds())
		}
		fmt.Println()
	}
	return nil
}

// A reader is a command, and a kind of file for it.
type reader struct {
	name, suffix, command string
	head                  []byte
	record                func(n int) []byte
}

func (r reader) write(path string, size int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	written, _ := out.Write(r.head) // Flush tells
	for n := 0; written < size; n++ {
		record := r.record(n)
		out.Write(record)
		written += len(record)
	}
	return errors.Join(out.Flush(), file.Close())
}
