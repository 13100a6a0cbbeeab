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
		if got := commandLine(cmd, cmd.Flags().Args()) + "\n" + rerun(cmd, cmd.Flags().Args()); strings.Contains(got, "Zq7Rk2") || !strings.Contains(got, want) {
			t.Error(got)
		}
	}
}
