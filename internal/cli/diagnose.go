package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/diagnose"
)

func newDiagnose() *cobra.Command {
	var (
		work   workloadFlags
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "diagnose [PACKAGES | PACKAGE -- ARGS | URL... | FILE...]",
		Short: "List the slowest lines, with their causes and how to fix them",
		Long: `Diagnose profiles the packages' benchmarks for CPU, allocation and waiting. It
lists the lines of your code that cost the most, says why they are slow, and
suggests a fix. If there are no benchmarks, it profiles the tests.

It can also profile:
  a program           name its main package, then -- and its arguments
  a service           name its main package, and pass --url to send it load
  a running process   give its URL; for several, give more URLs or a file
  saved profiles      name the profile or trace files
  Pyroscope's data    give Pyroscope's URL, and pass --query`,
		Example: "  hotline diagnose ./...\n  hotline diagnose encoding/csv --bench 'Read$' --time 10s\n  hotline diagnose ./cmd/tool --stdin input.txt -- -v\n  hotline diagnose ./cmd/server --url http://localhost:8080/ --rate 1000\n  hotline diagnose http://localhost:6060\n  hotline diagnose cpu.pprof heap.pprof trace.out\n  hotline diagnose instances.txt --time 30s\n  hotline diagnose pyroscope:4040 --query '{service_name=\"shop\"}' --from 6h",
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := work.options(cmd, args)
			if err != nil {
				return err
			}
			if err := takeProfiles(cmd, &options); err != nil {
				return err
			}
			output.attach(&options.Output)
			diagnosis, err := diagnose.Run(cmd.Context(), workspaceOf(cmd), options)
			return finish(cmd, args, &output, diagnosis, err)
		},
	}
	work.add(cmd)
	work.addProfiling(cmd)
	work.fleet.addScrape(cmd)
	work.addSource(cmd)
	addCauseFlags(cmd, &work.Causes)
	output.addTop(cmd, 8)
	output.add(cmd)
	output.addBrief(cmd)
	output.addSARIF(cmd)
	return cmd
}

// takeProfiles moves targets that are profiles made elsewhere to where they belong.
func takeProfiles(cmd *cobra.Command, o *diagnose.Options) error {
	if o.Remote != nil || o.Fleet != nil || o.Query != nil {
		return nil
	}
	areFiles, err := namesProfiles(cmd, o.Patterns)
	if !areFiles {
		return err
	}
	if o.Program != nil {
		return fmt.Errorf("%s is a file, and hotline builds a program from its source\nname its main package, such as ./cmd/tool", o.Patterns[0])
	}
	o.Profiles, o.Patterns = o.Patterns, nil
	return nil
}

var profileName = regexp.MustCompile(`(?i)\.(pprof|prof|profile|pb|gz|out|pgo|trace)$`)

// namesProfiles reports whether the targets are files, and checks that the flags suit them.
func namesProfiles(cmd *cobra.Command, targets []string) (bool, error) {
	isProfile := func(target string) bool {
		info, err := os.Stat(target)
		return err == nil && !info.IsDir() && filepath.Ext(target) != ".go" && filepath.Base(target) != "go.mod" || err != nil && profileName.MatchString(target)
	}
	if !slices.ContainsFunc(targets, isProfile) {
		if cmd.Flags().Changed("source") {
			return false, errors.New("--source is for profile files and URLs\nname the packages' directory as the target")
		}
		return false, nil
	}
	if i := slices.IndexFunc(targets, func(target string) bool { return !isProfile(target) }); i >= 0 {
		return false, fmt.Errorf("%s is not a profile file, as the other targets are\nto name their source, use --source", targets[i])
	}
	if misplaced := firstGiven(cmd, "bench", "skip-bench", "run", "race", "cpu", "benchtime"); misplaced != "" {
		return false, fmt.Errorf("%s is for packages; nothing is run for profile files", misplaced)
	}
	return true, nil
}
