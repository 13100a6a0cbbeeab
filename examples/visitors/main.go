// Visitors serves a greeting that counts its visitors.
//
// It is slow in the ways that first drafts are; "hotline fix" speeds it up.
package main

import (
	"flag"
	"log"
	"net/http"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	flag.Parse()
	log.Printf("listening on http://%s/", *addr)
	log.Fatal(http.ListenAndServe(*addr, new(Greeter)))
}
