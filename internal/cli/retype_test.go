package cli

import (
	"strings"
	"testing"
)

func TestTheEchoedCommandHasNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		"load localhost/?q=oak&zork=Zq7Rk2 ann:Zq7Rk2@h:80 -X ann:Zq7Rk2@proxy:80": "'localhost/?q=oak&zork=REDACTED' h:80 --proxy=proxy:80",
		"load h:80 -H X-Zork:Zq7Rk2 -H Accept:text/html -C a=Zq7Rk2 -A Zq7Rk2:":    "--header=X-Zork:REDACTED --header=Accept:text/html --auth=REDACTED:REDACTED",
		"diagnose ./a?b --ldflags=-X=main.zork=Zq7Rk2 --url /Zq7Rk2 -- -z Zq7Rk2":  "'./a?b' --ldflags=-X=REDACTED --url=/REDACTED -- -z REDACTED",
	} {
		cmd, args, _ := newRoot().Find(strings.Fields(line))
		if err := cmd.ParseFlags(args); err != nil {
			t.Fatal(err)
		}
		if got := commandLine(cmd, cmd.Flags().Args()) + "\n" + strings.Join(reruns(cmd, cmd.Flags().Args())[cmd.Name()], " "); strings.Contains(got, "Zq7Rk2") || !strings.Contains(got, want) {
			t.Error(got)
		}
	}
}

func TestASuggestedCommandGetsOnlyTheFlagsThatMeanTheSameToIt(t *testing.T) {
	for _, c := range []struct{ typed, suggested, want string }{
		{"verify . --time 5s --seed 2 --margin 5% --cpu 1", "verify", ". --cpu=1 --time=5s --seed=2 --margin=5%"},
		{"verify . --time 5s --seed 2 --base main --cpu 1", "diagnose", ". --cpu=1"},
		{"compare . --time 5s --fail-over 5% --margin 3%", "verify", ". --time=5s --margin=3%"},
		{"diagnose . --time 5s --benchtime 1s --race -- -v", "fix", ". --benchtime=1s --time=5s -- -v"},
		{"fix . --agent codex --budget 1m --deps", "fix", ". --deps --agent=codex"},
	} {
		cmd, args, _ := newRoot().Find(strings.Fields(c.typed))
		if err := cmd.ParseFlags(args); err != nil {
			t.Fatal(err)
		}
		words := reruns(cmd, cmd.Flags().Args())[c.suggested]
		other, _, _ := newRoot().Find([]string{c.suggested})
		if err := other.ParseFlags(words); err != nil || strings.Join(words, " ") != c.want {
			t.Errorf("%s after %s: got %q, %v", c.suggested, c.typed, words, err)
		}
	}
}
