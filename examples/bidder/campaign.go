package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// A Campaign is an advertiser's order. Prices are in millionths of a unit of money.
type Campaign struct {
	ID                        int
	Name, Advertiser, Landing string
	Creative, Size            string
	Regions                   []string // their ids, as the campaign manager's API gives them; none for everywhere
	Start, End                time.Time
	Price, Budget, Spent      int
	Premium                   bool
	// The figures by hour of the day, for the advertiser's report.
	Impressions, Clicks, Spend [24]int64
}

// sampleCampaigns stands in for the campaign manager. It always gives the same.
func sampleCampaigns(n int) []Campaign {
	random := rand.New(rand.NewPCG(1, 2))
	campaigns := make([]Campaign, n)
	for i := range campaigns {
		c := Campaign{
			ID: i + 1, Name: fmt.Sprint("campaign ", i+1), Advertiser: fmt.Sprint("advertiser ", random.IntN(200)),
			Landing: fmt.Sprint("https://shop.example/", i+1), Creative: fmt.Sprintf("https://ads.example/%d.png", i+1),
			Size:  []string{"300x250", "728x90", "160x600"}[random.IntN(3)],
			Start: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), End: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
			Price: 200 + random.IntN(3000), Budget: 1e9, Spent: random.IntN(11e8), Premium: random.IntN(10) == 0,
		}
		if random.IntN(10) == 0 {
			c.End = c.Start.AddDate(1, 0, 0)
		}
		if random.IntN(10) == 0 {
			c.Price /= 2 // one that runs everywhere pays less
		} else {
			for range 5 + random.IntN(20) {
				c.Regions = append(c.Regions, strconv.Itoa(1+random.IntN(400)))
			}
		}
		campaigns[i] = c
	}
	return campaigns
}
