package main

import (
	"hash/crc32"
	"slices"
)

// A User is who a feature may be on for.
type User struct {
	ID      string `json:"id"`
	Country string `json:"country"`
	Plan    string `json:"plan"`
}

// A Feature is on for a percentage of the users that it is open to. An empty list leaves it open to all.
type Feature struct {
	Name             string
	Countries, Plans []string
	Percent          uint32
}

var features = []Feature{
	{Name: "dark-mode", Percent: 100},
	{Name: "new-checkout", Percent: 25},
	{Name: "instant-payout", Countries: []string{"NL", "DE", "FR"}, Percent: 100},
	{Name: "audit-log", Plans: []string{"team", "enterprise"}, Percent: 100},
	{Name: "smart-search", Plans: []string{"enterprise"}, Percent: 50},
	{Name: "legacy-export", Percent: 0},
}

// A Decision says whether one feature is on.
type Decision struct {
	Feature string `json:"feature"`
	On      bool   `json:"on"`
}

// Evaluate decides each feature. A user always falls in the same part of a feature's rollout.
func Evaluate(all []Feature, user User) []Decision {
	decisions := make([]Decision, len(all))
	for i, f := range all {
		isOpen := admits(f.Countries, user.Country) && admits(f.Plans, user.Plan)
		decisions[i] = Decision{f.Name, isOpen && crc32.ChecksumIEEE([]byte(f.Name+user.ID))%100 < f.Percent}
	}
	return decisions
}

func admits(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
