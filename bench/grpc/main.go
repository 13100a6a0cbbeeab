//go:build linux

// Grpc holds "hotline load" against ghz, in interleaved rounds, on one server that counts its calls:
//
//	taskset -c 0 go run ./bench/grpc
//
// Run it from the repository's root, with ghz on PATH. The generators run on core 1.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/traffic/rpc/rpctest"
)

var (
	rounds = flag.Int("rounds", 7, "how many runs to make of each generator")
	calls  = flag.Int64("calls", 40_000, "how many calls each run makes")
)

func main() { harness.Main(compare) }

func compare(dir string) error {
	server, err := rpctest.Start(true)
	if err != nil {
		return err
	}
	defer server.Stop()
	body, n := filepath.Join(dir, "body.json"), strconv.FormatInt(*calls, 10)
	if err := os.WriteFile(body, []byte(`{"response_size": 100}`), 0o644); err != nil {
		return err
	}
	generators := [][]string{
		{"hotline", "load", "-q", "--json", "-c", "50", "-n", n, "--body", body, "grpc://" + server.Address + rpctest.Path},
		{"ghz", "--insecure", "--disable-template-functions", "--disable-template-data", "-c", "50", "-n", n, "-D", body, "--call", rpctest.Path[1:], server.Address},
	}
	var rates [2][]float64 // calls for a second of CPU
	for range *rounds {
		for i, command := range generators {
			server.Calls.Store(0)
			cmd := exec.Command("taskset", slices.Concat([]string{"-c", "1"}, command)...)
			output, err := cmd.Output()
			if err != nil {
				return fmt.Errorf("%s: %w", strings.Join(command, " "), err)
			}
			var report struct{ Requests, Succeeded int64 }
			if served := server.Calls.Load(); i == 0 && (json.Unmarshal(output, &report) != nil || report.Requests != served || report.Succeeded != served) {
				return fmt.Errorf("hotline counts %+v, and the server %d", report, served)
			}
			rates[i] = append(rates[i], float64(server.Calls.Load())/(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds())
		}
	}
	for i, command := range generators {
		fmt.Printf("%s: %s calls a CPU-second\n", command[0], harness.Spread("%.0f", *rounds, func(round int) float64 { return rates[i][round] }))
	}
	fmt.Println("ratio:", harness.Spread("%.2f", *rounds, func(round int) float64 { return rates[0][round] / rates[1][round] }))
	return nil
}
