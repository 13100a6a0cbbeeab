package replies

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/traffic"
)

func TestRoutesAreFewWhateverThePaths(t *testing.T) {
	j := NewJudge(Options{})
	for i := range 20_000 {
		name := strings.Map(func(r rune) rune { return r - '0' + 'g' }, fmt.Sprint(i))
		j.Of(traffic.Request{Method: "GET", URL: &url.URL{Path: "/users/" + name + "/v2"}})
	}
	if len(j.routes) != mostNames+1 || j.routes["GET /users/*/v2"] == nil {
		t.Errorf("%d routes", len(j.routes))
	}
}
