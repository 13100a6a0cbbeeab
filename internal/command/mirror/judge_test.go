package mirror

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"testing"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

func TestWhatIsADifferenceAndWhatIsNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	ok := func(format string, a, b int) Answer { return Answer{Status: 200, Body: fmt.Appendf(nil, format, a, b)} }
	type build func(id int, isNew bool) Answer
	price := func(id int, isNew bool) int {
		if isNew && id%50 == 49 {
			return -1
		}
		return 5
	}
	for _, c := range []struct {
		name, method string
		answer       build
		want         result.MirrorVerdict
	}{
		{"a fault beside one resource that varies", "GET", func(id int, isNew bool) Answer {
			if id == 7 {
				return ok(`{"id": %d, "price": %d}`, id, random.Int())
			}
			return ok(`{"id": %d, "price": %d}`, id, price(id, isNew))
		}, result.MirrorDiffers},
		{"a coin", "GET", func(id int, _ bool) Answer { return ok(`{"id": %d, "coin": %d}`, id, random.IntN(2)) }, result.MirrorSame},
		{"both fail now and then", "GET", func(int, bool) Answer { return Answer{Status: 200 + 303*(random.IntN(50)/49)} }, result.MirrorSame},
		{"only the new fails now and then", "GET", func(_ int, isNew bool) Answer {
			if isNew && random.IntN(50) == 0 {
				return Answer{Status: 503}
			}
			return Answer{Status: 200}
		}, result.MirrorDiffers},
		{"all of the body varies", "GET", func(int, bool) Answer { return ok(`[%d, %d]`, random.Int(), random.Int()) }, result.MirrorCannotTell},
		{"a large reply that is skipped", "GET", func(_ int, isNew bool) Answer { return Answer{Status: 200, TooLarge: !isNew} }, result.MirrorDiffers},
		{"all are sent to sign in", "GET", func(int, bool) Answer { return Answer{Status: 302, Header: http.Header{"Location": {"/signin"}}} }, result.MirrorCannotTell},
		{"a write with a nonce", "POST", func(id int, _ bool) Answer { return ok(`{"id": %d, "nonce": %d}`, id, 1e15+random.IntN(1e15)) }, result.MirrorCannotTell},
		{"a write with a nonce and a fault", "POST", func(id int, isNew bool) Answer {
			return ok(`{"price": %d, "nonce": %d}`, price(id, isNew), 1e15+random.IntN(1e15))
		}, result.MirrorDiffers},
	} {
		j := newJudge(Options{MaxBody: 100})
		for id := range 1000 {
			request := traffic.Request{Method: c.method, URL: &url.URL{Path: fmt.Sprint("/p/", id)}}
			j.Compare(request, c.answer(id, false), c.answer(id, true), func(int) (Answer, bool) { return c.answer(id, false), !request.MayWrite() })
		}
		if m := j.Result(); m.Verdict != c.want {
			t.Errorf("%s: %s, as %s: %+v", c.name, m.Verdict, m.Reason, m.Differences)
		}
	}
}
