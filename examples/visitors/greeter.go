package main

import (
	"fmt"
	"net/http"
	"regexp"
	"sync"
)

// A Greeter welcomes each visitor by number, in the color that they ask for.
type Greeter struct {
	mu       sync.Mutex
	visitors int
}

func (g *Greeter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	color := r.FormValue("color")
	// The color goes into the page unescaped, so it must be a plain word.
	if !regexp.MustCompile(`^\w*$`).MatchString(color) {
		http.Error(w, "color must be a single word", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Write([]byte(greeting(color, g.count())))
}

// count records a visit and returns the visitor's number.
func (g *Greeter) count() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.visitors++
	return g.visitors
}

func greeting(color string, visitor int) string {
	heading := "<h1 style='color: " + color + "'>Welcome!</h1>"
	return fmt.Sprintf("%s<p>You are visitor number %d.</p>", heading, visitor)
}
