package agent

import (
	_ "embed"
	"slices"
	"strings"
	"text/template"
)

// A Task is all that an agent is told.
type Task struct {
	Function, Place string
	Profile         string
	Permitted       []Permission
	// Kept and Failed are the earlier changes, a line each.
	Kept, Failed []string
	// Refusal says why the agent's last edit for this function was not kept. If IsInFiles, that edit is still there.
	Refusal   string
	IsInFiles bool
	Discarded []string // the files whose edits were left out of it
}

//go:embed prompt.txt
var promptText string

var prompt = template.Must(template.New("prompt").Parse(promptText))

// Prompt returns the task in plain words.
func (t Task) Prompt() (string, error) {
	var text strings.Builder
	err := prompt.Execute(&text, t)
	return text.String(), err
}

// Forbidden returns the rules that the user has not lifted.
func (t Task) Forbidden() (rules []string) {
	for _, p := range Permissions {
		if !slices.Contains(t.Permitted, p) {
			rules = append(rules, forbids[p])
		}
	}
	return rules
}
