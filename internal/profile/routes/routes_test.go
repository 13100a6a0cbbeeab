package routes

import (
	"fmt"
	"maps"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/rt/agent"
)

func TestPathsThatDifferInAnIDAreOneRoute(t *testing.T) {
	var paths []live.Path
	add := func(method, path, pattern string) {
		paths = append(paths, live.Path{Requests: 1, Method: method, Path: path, Pattern: pattern})
	}
	add("GET", "/users/ann", "GET example.com/users/{name}")
	add("GET", "/users/bo", "/users/{name}")
	add("PUT", "/users/bo", "/users/{name}")
	add("GET", "/users/me", "/users/me")
	add("GET", "/", "/{$}")
	add("GET", "/api/cart", "/api/")
	add("GET", "/api/orders/0", "/api/*")
	add("GET", "/api/orders/A17B93", "/{rest...}")
	add("GET", "/search", "/")
	add("POST", "/hooks/Zk81Qw7Lp02Xv5Tn", "")
	for i := range 40 {
		add("GET", fmt.Sprintf("/tags/%c%c/items", 'a'+i/20, 'a'+i%20), "")
	}
	add("GET", "/v1/shops/oak/stock", "/v1/")
	add("GET", "/v1/shops/elm/stock", "")
	add("GET", "/v1/shops/all/stock", "")
	add("GET", "/gin/ash", "")
	patterns := PatternsIn([]byte(`mux.Handle("GET /shops/{shop}/stock", a); mux.Handle("/shops/all/stock", b); r.GET("/gin/:tree", c); r.Get("/{any}", d)`))
	want := Requests{
		"GET /v1/shops/{shop}/stock": 2, "GET /v1/shops/all/stock": 1, "GET /gin/:tree": 1,
		"GET /users/{name}": 2, "PUT /users/{name}": 1, "GET /users/me": 1, "GET /": 1, "GET /api/cart": 1, "GET /api/orders/{id}": 2,
		"GET /search": 1, "POST /hooks/{id}": 1, "GET /tags/{id}/items": 40,
	}
	if got := Label(new(profile.Profile), paths, patterns, nil); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestManyFirstSegmentsLeaveTheBusyOnes(t *testing.T) {
	paths := []live.Path{{Requests: 50, Method: "GET", Path: "/search/home"}}
	for i := range 200 {
		paths = append(paths, live.Path{Requests: 1, Method: "GET", Path: fmt.Sprintf("/%c%c/home", 'a'+i/20, 'a'+i%20)})
	}
	if got := Label(new(profile.Profile), paths, nil, nil); !maps.Equal(got, Requests{"GET /search/home": 50, "GET /{id}/home": 200}) {
		t.Errorf("got %v", got)
	}
}

func TestSamplesGetTheirRoutes(t *testing.T) {
	sample := func(index string, functions ...string) *profile.Sample {
		s := &profile.Sample{Label: map[string][]string{"route": {"its own"}}}
		if index != "" {
			s.Label[agent.PathLabel] = []string{index}
		}
		for _, name := range functions {
			s.Location = append(s.Location, &profile.Location{Line: []profile.Line{{Function: &profile.Function{Name: name}}}})
		}
		return s
	}
	const server = "google.golang.org/grpc.(*Server).processUnaryRPC"
	want := map[*profile.Sample]string{
		sample("", "shop/v2._Cart_Get_Handler", server):                       "[/shop.v2.Cart/Get]",
		sample("", "shop/pb._Cart_Get_Handler", server):                       "[/shop.v1.Cart/Get or /shop.v2.Cart/Get]",
		sample("0", "main.search"):                                            "[GET /search]",
		sample("", "runtime.gcBgMarkWorker"):                                  "[]",
		sample("", "main.(*cart).Get", "shop/pb._Cart_Add_Handler", server):   "[/shop.v1.Cart/Add]",
		sample("", "main.(*stock).Get", "shop/pb._Stock_Get_Handler", server): "[/Stock/Get]",
		sample("", "main.(*cart).Add", "main.main.func1", server):             "[/shop.v1.Cart/Add]",
		sample("", "main.(*cache).Get", "main.refresh"):                       "[]",
	}
	cpu := new(profile.Profile)
	for s := range want {
		cpu.Sample = append(cpu.Sample, s)
	}
	Label(cpu, []live.Path{{Requests: 1, Method: "GET", Path: "/search"}}, nil, Requests{"/shop.v2.Cart/Get": 1, "/shop.v1.Cart/Add": 1, "/shop.v1.Cart/Get": 1, "/Stock/Get": 1})
	for s, route := range want {
		if got := fmt.Sprint(s.Label[label]); got != route || s.Label[agent.PathLabel] != nil || fmt.Sprint(s.Label["route"]) != "[its own]" {
			t.Errorf("%s has the labels %v, want the route %s", s.Location[0].Line[0].Function.Name, s.Label, route)
		}
	}
}
