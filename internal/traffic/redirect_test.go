package traffic

import (
	"net/url"
	"testing"
)

func TestOnlySomeRedirectsTurnARequestAway(t *testing.T) {
	r := Request{URL: &url.URL{Scheme: "http", Host: "shop", Path: "/a"}}
	for location, want := range map[string]bool{
		"/login?next=/a": true, "/users/sign_in": true, "/oauth2/start": true, "/authorize": true, "https://shop/a": true,
		"/authors/7": false, "/blog-index": false, "/design-ideas": false, "https://elsewhere/a": false,
	} {
		if TurnsAway(location, r) != want {
			t.Errorf("%s: want %t", location, want)
		}
	}
}
