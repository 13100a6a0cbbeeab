package main

import (
	"strconv"
	"sync"
	"time"
)

// A Slot is a place on a page that is for sale.
type Slot struct {
	Region int
	Size   string
	Floor  int
}

// An Offer is what a campaign would pay for a slot.
type Offer struct {
	Campaign int    `json:"campaign"`
	Price    int    `json:"price"`
	Creative string `json:"creative"`
	Landing  string `json:"landing"`
}

// A Bidder holds the campaigns.
type Bidder struct {
	campaigns map[int]Campaign

	mu     sync.RWMutex
	margin int // the percentage of a price that the bidder keeps
}

// NewBidder returns a bidder for some campaigns.
func NewBidder(campaigns []Campaign) *Bidder {
	b := &Bidder{campaigns: make(map[int]Campaign), margin: 15}
	for _, c := range campaigns {
		b.campaigns[c.ID] = c
	}
	return b
}

// SetMargin may be called while the bidder serves.
func (b *Bidder) SetMargin(percent int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.margin = percent
}

// Bid returns the highest offer for a slot and, of equal ones, that of the oldest campaign.
func (b *Bidder) Bid(slot Slot) (Offer, bool) {
	var offers []*Offer
	for _, c := range b.campaigns {
		today := time.Now().UTC().Truncate(24 * time.Hour)
		if today.Before(c.Start) || today.After(c.End) || !runsIn(c, slot.Region) || c.Size != slot.Size || c.Spent >= c.Budget {
			continue
		}
		if price := b.price(c); price >= slot.Floor {
			offers = append(offers, &Offer{Campaign: c.ID, Price: price, Creative: c.Creative, Landing: c.Landing})
		}
	}
	if len(offers) == 0 {
		return Offer{}, false
	}
	best := offers[0]
	for _, o := range offers {
		if o.Price > best.Price || o.Price == best.Price && o.Campaign < best.Campaign {
			best = o
		}
	}
	return *best, true
}

func runsIn(c Campaign, region int) bool {
	for _, text := range c.Regions {
		if id, err := strconv.Atoi(text); err == nil && id == region {
			return true
		}
	}
	return len(c.Regions) == 0
}

// price slows a campaign down as its budget runs out.
func (b *Bidder) price(c Campaign) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	price := c.Price * (100 - b.margin) / 100
	if !c.Premium && c.Spent > c.Budget/10*9 {
		price /= 2
	}
	return price
}
