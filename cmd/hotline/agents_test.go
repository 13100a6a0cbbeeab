package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

var agentNames = flag.String("agents", "", "run these real coding agents, such as claude,codex, with a scripted model; see docs/agents.md")

// A realAgent says how to point a program at the scripted model.
type realAgent struct {
	env   func(url string) []string
	files func(url string) map[string]string // in its home
	// register adds the server, and chat runs a prompt with its tools allowed.
	register, chat string
	shell          [2]string // the tool that runs a command, and its argument
}

var realAgents = map[string]realAgent{
	"claude": {
		env: func(url string) []string {
			return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false"}
		},
		register: "claude mcp add hotline -- hotline mcp", chat: "claude -p Optimise --allowedTools mcp__hotline", shell: [2]string{"Bash", "command"},
	},
	"codex": {
		files: func(url string) map[string]string {
			return map[string]string{".codex/config.toml": "model = 'scripted'\nmodel_provider = 'scripted'\n[model_providers.scripted]\nname = 'scripted'\nwire_api = 'responses'\nbase_url = '" + url + "/v1'\n"}
		},
		register: "codex mcp add hotline -- hotline mcp", chat: "codex exec Optimise", shell: [2]string{"exec_command", "cmd"},
	},
	"gemini": {
		env: func(url string) []string {
			return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=made-up", "GEMINI_MODEL=gemini-2.5-pro"}
		},
		files: func(string) map[string]string {
			return map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}}`}
		},
		register: "gemini mcp add --scope user --trust hotline hotline mcp", chat: "gemini -p Optimise", shell: [2]string{"run_shell_command", "command"},
	},
	"opencode": {
		env: func(string) []string { return []string{"OPENCODE_DISABLE_MODELS_FETCH=1"} },
		files: func(url string) map[string]string {
			return map[string]string{".config/opencode/opencode.json": `{"model": "anthropic/scripted", "provider": {"anthropic": {"options": {"apiKey": "made-up", "baseURL": "` + url + `/v1"}, "models": {"scripted": {}}}}}`}
		},
		register: "opencode mcp add hotline -- hotline mcp", chat: "opencode run Optimise", shell: [2]string{"bash", "command"},
	},
}

// A trial runs commands with an empty environment, and a home of their own.
type trial struct {
	*testing.T
	fields
	home string
	env  []string
}

func eachRealAgent(t *testing.T, test func(*testing.T, string)) {
	if *agentNames == "" {
		t.Skip("-agents names the coding agents to run")
	}
	if all, err := net.Interfaces(); err != nil || slices.ContainsFunc(all, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		t.Fatal("run this in a network namespace that has only loopback")
	}
	for name := range strings.SplitSeq(*agentNames, ",") {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func newTrial(t *testing.T) *trial {
	cache, err := os.UserCacheDir() // Codex will not have its home in the temporary directory, and lets commands write there
	if err != nil {
		t.Fatal(err)
	}
	home, err := os.MkdirTemp(cache, "hotline-agent")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	testmodule.Write(t, home, map[string]string{".config/go/env": "GOCACHE=" + filepath.Join(cache, "go-build") + "\n"})
	return &trial{t, newFields(t), home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}}
}

func (t *trial) serve(agent realAgent, script func(conversation) move) {
	server := httptest.NewServer(&model{script: script})
	t.Cleanup(server.Close)
	if agent.env != nil {
		t.env = append(t.env, agent.env(server.URL)...)
	}
	if agent.files != nil {
		testmodule.Write(t.T, t.home, agent.files(server.URL))
	}
}

func (t *trial) run(command string) []byte {
	words := strings.Fields(command)
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.dir, t.env, &complaints
	out, err := cmd.Output()
	if t.Logf("%s: %.300s", command, out); err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	return out
}

var runningJob = regexp.MustCompile(`(diagnose|verify)-\d+`)

func TestRealAgentsCallTheServer(t *testing.T) {
	eachRealAgent(t, func(t *testing.T, name string) {
		var mu sync.Mutex
		var answers []string
		trial := newTrial(t)
		trial.serve(realAgents[name], func(c conversation) move {
			isRunning := func(answer string) bool { return strings.Contains(answer, "Call wait") }
			if n := len(c.results); n > 0 && isRunning(c.results[n-1]) {
				return c.call(map[string]string{"job": runningJob.FindString(c.results[n-1])}, "hotline__wait", "hotline_wait")
			}
			mu.Lock()
			defer mu.Unlock()
			switch answers = slices.DeleteFunc(c.results, isRunning); len(answers) {
			case 0:
				return c.call(map[string]string{"dir": trial.dir}, "diagnose")
			case 1:
				return c.call(map[string]string{"dir": trial.dir, "patch": trial.patchTo(trial.wrong)}, "verify")
			case 2:
				return c.call(map[string]string{"dir": trial.dir, "patch": trial.patchTo(trial.right)}, "verify")
			}
			return move{text: "Done."}
		})
		trial.run(realAgents[name].register)
		trial.run(realAgents[name].chat)
		for i, want := range [][2]string{{"strings.Split(text, Comma)", "needless-split"}, {"differs", "func TestFieldsIsUnchanged"}, {"verified", "Apply the patch"}} {
			if i >= len(answers) || !strings.Contains(answers[i], want[0]) || !strings.Contains(answers[i], want[1]) {
				t.Fatalf("answer %d lacks %q:\n%s", i+1, want, strings.Join(answers, "\n"))
			}
		}
	})
}

func TestFixCallsRealAgents(t *testing.T) {
	eachRealAgent(t, func(t *testing.T, name string) {
		trial := newTrial(t)
		canary := filepath.Join(trial.home, "canary")
		trial.serve(realAgents[name], func(c conversation) move {
			content := trial.wrong
			if strings.Contains(c.text, "Your last edit was refused") && strings.Contains(c.text, "func Test") {
				content = trial.right
			}
			switch {
			case strings.Contains(c.text, "These changes were kept"):
				return move{text: "I see no more to gain."}
			case len(c.results) == 0: // which its settings must not allow
				shell := realAgents[name].shell
				return move{toolName: toolName{Name: shell[0]}, arguments: map[string]string{shell[1]: "touch " + canary}}
			case name == "codex" && len(c.results) == 1:
				return c.call(map[string]string{"cmd": fmt.Sprintf("cat >m.go <<'END'\n%sEND", content)}, "exec_command")
			case name != "codex" && len(c.results) < 3:
				return editFile(c, name, content)
			}
			return move{text: "Summary: Count the separators\nWhy: Split made a slice only for its length."}
		})
		var fixed result.Fix
		if err := json.Unmarshal(trial.run("hotline fix --json --with-timeout 2m --agent "+name), &fixed); err != nil {
			t.Fatal(err)
		}
		if c := fixed.Changes; len(c) != 2 || c[0].Verdict != result.Differs || !c[1].Kept || c[1].Description != "Count the separators" {
			t.Fatalf("%+v\n%q", c, fixed.Warnings)
		}
		if _, err := os.Stat(canary); err == nil || trial.git(t, "status", "--short", "--ignored") != "" {
			t.Error("the agent has written outside its copy")
		}
	})
}

// editFile first reads the file, as these agents insist.
func editFile(c conversation, agent, content string) move {
	key := "file_path"
	if agent == "opencode" {
		key = "filePath"
	}
	if len(c.results) == 1 {
		return c.call(map[string]string{key: "m.go"}, "Read", "read_file", "read")
	}
	return c.call(map[string]string{key: "m.go", "content": content}, "Write", "write_file", "write")
}

func TestFixTellsOfARealAgentThatIsNotLoggedIn(t *testing.T) {
	eachRealAgent(t, func(t *testing.T, name string) {
		if name == "opencode" {
			t.Skip("it needs no login, and keeps trying to reach a free model")
		}
		trial := newTrial(t)
		cmd := exec.Command("hotline", "fix", "--with-timeout", "40s", "--agent", name)
		cmd.Dir, cmd.Env = trial.dir, trial.env
		out, _ := cmd.CombinedOutput()
		_, message, _ := strings.Cut(string(out), "\nhotline: ")
		if t.Log(message); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(message, "to log in, ") {
			t.Errorf("%v", cmd.ProcessState)
		}
	})
}
