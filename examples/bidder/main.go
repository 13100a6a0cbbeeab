// Bidder answers an ad exchange with the best offer of its campaigns.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"strconv"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	flag.Parse()
	http.Handle("GET /bid", NewBidder(sampleCampaigns(2000)))
	log.Fatal(http.ListenAndServe(*addr, nil))
}

func (b *Bidder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	region, err := strconv.Atoi(query.Get("region"))
	if err != nil {
		http.Error(w, "region must be a number", http.StatusBadRequest)
		return
	}
	floor, _ := strconv.Atoi(query.Get("floor")) // there need be none
	offer, ok := b.Bid(Slot{Region: region, Size: query.Get("size"), Floor: floor})
	if !ok {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(offer); err != nil {
		log.Print(err)
	}
}
