package cli

import (
	"strings"
	"testing"
)

func TestCheckFlagsCanBeRetyped(t *testing.T) {
	for typed, want := range map[string]string{
		"verify --bench X": "",
		"verify --allow growth,Nil-Empty --allow growth --seed 0": "--allow=growth,nil-empty --seed=0",
		"verify --corpus a,b --corpus c --effort 90s":             "--corpus=a,b --corpus=c --effort=1m30s",
		"fix --effort 0s": "--effort=0",
	} {
		cmd, args, _ := newRoot().Find(strings.Fields(typed))
		err := cmd.ParseFlags(args)
		if got := strings.Join(retype(cmd, nil, checkFlagNames), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v", typed, got, err)
		}
	}
}

func TestBadCheckFlags(t *testing.T) {
	for typed, want := range map[string]string{
		"verify --allow growth,result": `"result" cannot be allowed; the kinds that can are error-text, old-panic, nil-empty, growth`,
		"fix --allow=":                 "cannot be allowed",
		"fix --effort 5":               "with its unit",
		"verify --effort -1s":          "with its unit",
	} {
		cmd, args, _ := newRoot().Find(strings.Fields(typed))
		if err := cmd.ParseFlags(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", typed, err)
		}
	}
}
