package replies

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/traffic"
)

func TestRoutesAreFewWhateverThePaths(t *testing.T) {
	var routes Routes
	seen := make(map[string]bool)
	for i := range 20_000 {
		name := strings.Map(func(r rune) rune { return r - '0' + 'g' }, fmt.Sprint(i))
		seen[routes.Of(traffic.Request{Method: "GET", URL: &url.URL{Path: "/users/" + name + "/v2"}}, false)] = true
	}
	if len(seen) != mostNames+1 || !seen["GET /users/*/v2"] {
		t.Errorf("%d routes", len(seen))
	}
}
