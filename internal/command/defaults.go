package command

// This file holds what all front ends must agree on.

import (
	"errors"
	"time"

	"github.com/hotline/hotline/internal/workload/bench"
)

// DefaultTarget is all benchmarks of the package in the workspace's directory.
func DefaultTarget() Target {
	all, _ := bench.ParsePattern(".")
	return Target{Patterns: []string{"."}, Bench: bench.Options{Selection: bench.Selection{Bench: all}}, Time: time.Minute}
}

// DefaultChecks returns the options of a user who has chosen none.
func DefaultChecks() CheckOptions { return CheckOptions{TestTimeout: 10 * time.Minute, Seed: 1} }

// ParseDuration reads a time limit.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("write a positive time with its unit, such as 30s or 2m")
	}
	return d, nil
}
