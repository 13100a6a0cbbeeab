module example.com/flags

go 1.26.0

require github.com/go-chi/chi v3.3.4+incompatible

require golang.org/x/net v0.65.0 // indirect
