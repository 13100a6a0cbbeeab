package cli

import (
	"regexp"
	"testing"

	"github.com/spf13/pflag"
)

func TestTheGuardKnowsEachFlagThatWrites(t *testing.T) {
	writes := regexp.MustCompile("(?i)\\b(write|save|keep)s?\\b.*`(file|dir)`|`(file|dir)`.*\\b(write|save|keep)s\\b")
	for _, cmd := range newRoot().Commands() {
		if cmd.PersistentPreRun != nil || cmd.PersistentPreRunE != nil {
			t.Errorf("the hook of %s takes the place of the guard", cmd.Name())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if _, known := outputKinds[flag.Name]; writes.MatchString(flag.Usage) && !known && flag.Name != "out" {
				t.Errorf("%s --%s is not in outputKinds", cmd.Name(), flag.Name)
			}
		})
	}
}
