package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestTheBestEligibleCampaignWins(t *testing.T) {
	campaign := func(id, price int, regions ...string) Campaign {
		return Campaign{ID: id, Price: price, Regions: regions, Size: "728x90", Budget: 1000, End: time.Now().AddDate(1, 0, 0)}
	}
	ended, spent, slowed := campaign(4, 9000, "7"), campaign(5, 9000, "7"), campaign(6, 3000, "7")
	ended.End, spent.Spent, slowed.Spent = time.Now().AddDate(-1, 0, 0), 1000, 950
	b := NewBidder([]Campaign{campaign(1, 1000), campaign(2, 2000, "7", "12"), campaign(3, 2000, "7"), ended, spent, slowed})
	b.SetMargin(10)
	for slot, want := range map[Slot]Offer{
		{Region: 7, Size: "728x90"}:              {Campaign: 2, Price: 1800},
		{Region: 8, Size: "728x90"}:              {Campaign: 1, Price: 900},
		{Region: 8, Size: "728x90", Floor: 1000}: {},
		{Region: 7, Size: "300x250"}:             {},
	} {
		if got, ok := b.Bid(slot); got != want || ok != (want != Offer{}) {
			t.Errorf("%+v: got %+v, want %+v", slot, got, want)
		}
	}
}

func TestARequestGetsAnOfferOnlyInTheCampaignsRegion(t *testing.T) {
	b := NewBidder([]Campaign{{Price: 1000, Regions: []string{"7"}, Size: "728x90", Budget: 1000, End: time.Now().AddDate(1, 0, 0)}})
	for query, want := range map[string]int{"region=7&size=728x90": http.StatusOK, "region=8&size=728x90": http.StatusNoContent} {
		response := httptest.NewRecorder()
		b.ServeHTTP(response, httptest.NewRequest("GET", "/bid?"+query, nil))
		if response.Code != want {
			t.Errorf("%s: got status %d, want %d", query, response.Code, want)
		}
	}
}

// BenchmarkBid is the worst case, in which no campaign is ruled out by its size or its price.
// The campaigns fit in a core's cache, so that the profile is much the same on any machine.
func BenchmarkBid(b *testing.B) {
	campaigns := sampleCampaigns(500)
	for i := range campaigns {
		campaigns[i].Size = "300x250"
	}
	bidder, region := NewBidder(campaigns), 0
	for b.Loop() {
		region = region%400 + 1
		bidder.Bid(Slot{Region: region, Size: "300x250"})
	}
}
