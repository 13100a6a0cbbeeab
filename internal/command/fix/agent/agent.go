// Package agent runs a coding agent's program for "hotline fix --agent". It writes the agent's prompt, and says
// which of its edits are off limits.
package agent

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
)

// An Agent is a program that reads a prompt on standard input, and edits the files in its directory.
type Agent struct {
	Name string
	// args let it edit those files. For all else it must ask, and with no terminal it is refused.
	args, env      []string
	install, login string
}

var known = []Agent{
	{Name: "claude", args: []string{"-p", "--permission-mode", "acceptEdits"}, install: "@anthropic-ai/claude-code", login: "run claude and type /login"},
	{Name: "codex", args: []string{"exec", "--sandbox", "workspace-write", "--skip-git-repo-check"}, install: "@openai/codex", login: "run codex login"},
	{Name: "gemini", args: []string{"--approval-mode", "auto_edit", "--skip-trust", "-p", "Do the task above."}, install: "@google/gemini-cli", login: "run gemini and sign in"},
	// By default, OpenCode runs any command with no prompt and no sandbox.
	{Name: "opencode", args: []string{"run"}, env: []string{`OPENCODE_PERMISSION={"bash":"deny","webfetch":"deny","external_directory":"deny"}`}, install: "opencode-ai", login: "run opencode auth login"},
}

// Names returns those of the known agents.
func Names() (names []string) {
	for _, a := range known {
		names = append(names, a.Name)
	}
	return names
}

// Find returns an agent whose program is installed.
func Find(name string) (*Agent, error) {
	i := slices.IndexFunc(known, func(a Agent) bool { return strings.EqualFold(a.Name, name) })
	if i < 0 {
		return nil, fmt.Errorf("there is no agent %q; the agents are %s\nfor any other program, use --with", name, strings.Join(Names(), ", "))
	}
	a := &known[i]
	if !proc.IsInstalled(a.Name) {
		return nil, fmt.Errorf("the program %s is not on your PATH\ninstall it, as with: npm install -g %s", a.Name, a.install)
	}
	return a, nil
}

// An Answer is what an agent says of its edit.
type Answer struct {
	Summary, Why string // "" if it did not say
	Ending       string // its last words
}

// A Failure means that asking the agent again would not help.
type Failure string

func (f Failure) Error() string { return string(f) }

var loginWords = regexp.MustCompile(`(?i)not logged in|run /login|401 unauthori[sz]ed|(invalid|missing|incorrect) api[ _-]?key|set an auth method|authentication (error|failed|required)`)

// Ask runs the agent in dir.
func (a *Agent) Ask(ctx context.Context, dir, prompt string, timeout time.Duration) (Answer, error) {
	var said bytes.Buffer
	outcome, err := proc.Run(ctx, proc.Command{
		Path: a.Name, Args: a.args, Dir: dir, Env: append([]string{"NO_COLOR=1"}, a.env...),
		Stdin: strings.NewReader(prompt), Stdout: &said, Timeout: timeout,
	})
	complaint := ending(strings.Replace(outcome.Output, strings.TrimSpace(prompt), "", 1)) // which some repeat
	answer := readAnswer(said.String())
	printed := strings.TrimSpace(complaint + "\n" + answer.Ending)
	switch {
	case err != nil:
		return Answer{}, err
	case outcome.TimedOut:
		return Answer{}, Failure(fmt.Sprintf("%s did not finish in %v, and was ended\nraise --with-timeout, or check that it works without a terminal", a.Name, timeout))
	case loginWords.MatchString(printed) && (!outcome.OK() || said.Len() == 0):
		return Answer{}, Failure(fmt.Sprintf("%s seems not to be logged in, and ended with %s: %s\nto log in, %s", a.Name, outcome.Status, printed, a.login))
	case !outcome.OK():
		return Answer{}, Failure(fmt.Sprintf("%s ended with %s: %s", a.Name, outcome.Status, printed))
	}
	return answer, nil
}

var labelledLine = regexp.MustCompile(`(?m)^[*_\s]*(Summary|Why)[*_]*:[*_]* *(.+)$`)

func readAnswer(said string) Answer {
	answer := Answer{Ending: ending(said)}
	for _, line := range labelledLine.FindAllStringSubmatch(said, -1) {
		if text := strings.TrimSpace(line[2]); line[1] == "Summary" {
			answer.Summary = strings.TrimSuffix(text, ".")
		} else {
			answer.Why = text
		}
	}
	return answer
}

func ending(text string) string {
	const most = 500
	text = strings.TrimSpace(text)
	return strings.ToValidUTF8(text[max(0, len(text)-most):], "")
}
