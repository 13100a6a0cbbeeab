package cli

import (
	"testing"
	"time"

	"github.com/hotline/hotline/internal/traffic/load"
)

func TestASearchHasShorterRunsAndMoreConnections(t *testing.T) {
	var plain, search load.Options
	new(loadFlags).fillInAmounts(&plain, false)
	(&loadFlags{findsRate: true}).fillInAmounts(&search, false)
	if plain.Duration != 10*time.Second || plain.Connections != 10 || search.Duration != 2*time.Second || search.Connections != 1000 {
		t.Errorf("a run has %v and %d connections, and a step %v and %d", plain.Duration, plain.Connections, search.Duration, search.Connections)
	}
}
