//go:build go1.22

// Package start connects the agent while the program initializes. Import it for that effect.
package start

import "github.com/hotline/hotline/internal/rt/agent"

func init() { agent.Connect() }
