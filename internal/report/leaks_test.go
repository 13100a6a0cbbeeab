package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/result"
)

func TestLinesThatFillOneContainerAreOneLeak(t *testing.T) {
	var leaks []result.Leak
	for i, chain := range []string{
		"main.store .byID [*] .name", "main.store .log [*]", "main.store .byID [key]", "", "", "main.head", "main.head", "main.store .byID [*] .tags [*]", "main.store .byID [*]",
	} {
		leaks = append(leaks, result.Leak{Kind: result.HeapLeak, Now: int64(i), HeldBy: strings.Fields(chain)})
	}
	leaks[8].Kind = result.GoroutineLeak
	var got [][]int64
	for _, lines := range byContainer(leaks) {
		var numbers []int64
		for _, leak := range lines {
			numbers = append(numbers, leak.Now)
		}
		got = append(got, numbers)
	}
	if want := "[[0 2 7] [1] [3] [4] [5] [6] [8]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
