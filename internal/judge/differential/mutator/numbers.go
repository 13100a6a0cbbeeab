package mutator

// This file changes a number in all the places that must agree, such as an id that is stored as text and asked for as an int.

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// A numberSpot holds an integer, or a text with a numeral in it.
type numberSpot struct {
	api.Spot
	n int64
}

var numeral = regexp.MustCompile(`\b\d{1,18}\b`)

func (m *Mutator) numberSpots(h value.History) (spots []numberSpot) {
	const mostInText = 4
	for _, s := range m.spots(h) {
		switch t := m.api.Concrete(s); {
		case s.Counter != 0 || len(s.Text) > longestWord:
		case s.Kind == value.Text:
			for _, text := range numeral.FindAllString(s.Text, mostInText) {
				n, _ := strconv.ParseInt(text, 10, 64)
				spots = append(spots, numberSpot{s, n})
			}
		case s.Kind == value.Number && !t.IsFloat() && t.Kind != reflect.Bool && len(t.Constants) == 0:
			spots = append(spots, numberSpot{s, int64(s.Bits)})
		}
	}
	return spots
}

// repeatedNumbers returns those that several places have. First come those that tie one call to another.
func (m *Mutator) repeatedNumbers(h value.History) []int64 {
	var ties, others []int64
	first := make(map[int64]*value.Step)
	for _, s := range m.numberSpots(h) {
		switch {
		case first[s.n] == nil:
			first[s.n] = s.In
		case first[s.n] != s.In && !slices.Contains(ties, s.n):
			ties = append(ties, s.n)
		case !slices.Contains(others, s.n):
			others = append(others, s.n)
		}
	}
	return append(ties, slices.DeleteFunc(others, func(n int64) bool { return slices.Contains(ties, n) })...)
}

func (m *Mutator) replaceNumber(h value.History, old, new int64) {
	for _, s := range m.numberSpots(h) {
		if s.n == old && s.Kind == value.Text {
			s.Text = numeral.ReplaceAllStringFunc(s.Text, func(text string) string {
				if text == strconv.FormatInt(old, 10) {
					return strconv.FormatInt(new, 10)
				}
				return text
			})
		} else if s.n == old {
			s.Bits = narrow(m.api.Concrete(s.Spot), new)
		}
	}
}

// pastLimits are the first numbers that do not fit the narrower integer types.
var pastLimits = []int64{-1, math.MaxUint8 + 1, math.MaxUint16 + 1, math.MaxUint32 + 1}

// renumber replaces a repeated number. If there is none, it makes a text repeat one.
func (m *Mutator) renumber(h value.History) {
	if repeated := m.repeatedNumbers(h); len(repeated) > 0 {
		m.replaceNumber(h, pick(m.random, repeated), pick(m.random, append([]int64{m.integer(), m.integer()}, pastLimits...)))
		return
	}
	numbers, texts := m.numberSpots(h), m.plainTexts(h)
	if len(numbers) == 0 || len(texts) == 0 {
		m.changeValue(h)
		return
	}
	pick(m.random, texts).Text = strconv.FormatInt(pick(m.random, numbers).n, 10)
}

// Renumber returns the histories that replace one of the first repeated numbers with each of pastLimits.
func (m *Mutator) Renumber(h value.History) (all []value.History) {
	const most = 3
	repeated := m.repeatedNumbers(h)
	for _, old := range repeated[:min(len(repeated), most)] {
		for _, new := range pastLimits {
			changed := h.Clone()
			m.replaceNumber(changed, old, new)
			all = append(all, changed)
		}
	}
	return all
}
