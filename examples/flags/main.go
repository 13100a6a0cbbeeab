// Flags tells its callers which features are on for a user.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"

	"github.com/go-chi/chi"
	"github.com/go-chi/chi/middleware"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	flag.Parse()
	log.Fatal(http.ListenAndServe(*addr, newRouter(features)))
}

func newRouter(all []Feature) http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.Recoverer)
	router.Use(middleware.Compress(5))
	router.Post("/evaluate", func(w http.ResponseWriter, r *http.Request) {
		var user User
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&user); err != nil || user.ID == "" {
			http.Error(w, "the body must be JSON with an id", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusOK)
		if err := json.NewEncoder(w).Encode(Evaluate(all, user)); err != nil {
			log.Print(err)
		}
	})
	return router
}
