package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workload/bench"
)

type patternValue bench.Pattern

func (v *patternValue) Type() string   { return "regexp" }
func (v *patternValue) String() string { return v.Text }
func (v *patternValue) Set(text string) error {
	pattern, err := bench.ParsePattern(text)
	*v = patternValue(pattern)
	return err
}

type durationValue time.Duration

func (v *durationValue) Type() string { return "duration" }
func (v *durationValue) String() string {
	if *v == 0 {
		return "" // or the help shows it as a default
	}
	return time.Duration(*v).String()
}

func (v *durationValue) Set(text string) error {
	d, err := command.ParseDuration(text)
	*v = durationValue(d)
	return err
}

// A percentValue is a fraction that is written as a percentage.
type percentValue float64

func (v *percentValue) Type() string   { return "percent" }
func (v *percentValue) String() string { return strconv.FormatFloat(100*float64(*v), 'g', 6, 64) + "%" }
func (v *percentValue) Set(text string) error {
	share, err := result.ParsePercent(text)
	*v = percentValue(share)
	return err
}

type requirementsValue []judge.Requirement

func (v *requirementsValue) Type() string { return "cost=percent" }
func (v *requirementsValue) String() string {
	var parts []string
	for _, q := range *v {
		parts = append(parts, strings.ToLower(result.Row{Unit: q.Unit}.Measure())+"="+(*percentValue)(&q.Least).String())
	}
	return strings.Join(parts, ",")
}
func (v *requirementsValue) Set(text string) error {
	required, err := judge.ParseRequirements(text)
	*v = append(*v, required...)
	return err
}

type causesValue []string

func (v *causesValue) Type() string   { return "causes" }
func (v *causesValue) String() string { return strings.Join(*v, ",") }
func (v *causesValue) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		rule, err := rules.Named(name)
		if err != nil {
			return err
		}
		*v = append(*v, rule.Cause)
	}
	return nil
}

// A kindsValue holds the kinds of difference that the user accepts.
type kindsValue []result.DifferenceKind

func (v *kindsValue) Type() string   { return "kind" }
func (v *kindsValue) String() string { return result.JoinKinds(*v, ",") }
func (v *kindsValue) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		kind, err := result.ParseAllowedKind(name)
		if err != nil {
			return err
		}
		if !slices.Contains(*v, kind) {
			*v = append(*v, kind)
		}
	}
	return nil
}

// An effortValue is a time for which 0 means the default.
type effortValue time.Duration

func (v *effortValue) Type() string { return "duration" }
func (v *effortValue) String() string {
	if *v == 0 {
		return "0" // which the help does not show as a default, and a hint can repeat
	}
	return time.Duration(*v).String()
}

func (v *effortValue) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("write a time with its unit, such as 30s or 2m, or 0 for the default")
	}
	*v = effortValue(d)
	return nil
}

// A spanValue is a time for which 0 means no limit, and a bare number is seconds, as for ab.
type spanValue time.Duration

func (v *spanValue) Type() string   { return "duration" }
func (v *spanValue) String() string { return (*durationValue)(v).String() }
func (v *spanValue) Set(text string) error {
	const longest = 100_000 * time.Hour
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > longest {
		return errors.New("write a time such as 30s or 2m, or 0 for no limit")
	}
	*v = spanValue(d)
	return nil
}

type rateValue load.Rate

func (v *rateValue) Type() string   { return "rate" }
func (v *rateValue) String() string { return load.Rate(*v).String() }
func (v *rateValue) Set(text string) error {
	rate, err := load.ParseRate(text)
	*v = rateValue(rate)
	return err
}

type latencyLimitsValue []load.LatencyLimit

func (v *latencyLimitsValue) Type() string   { return "pN=duration" }
func (v *latencyLimitsValue) String() string { return "" }
func (v *latencyLimitsValue) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		limit, err := load.ParseLatencyLimit(part)
		if err != nil {
			return err
		}
		*v = append(*v, limit)
	}
	return nil
}

// A sizeValue is a number of bytes, such as 512kB or 4MB.
type sizeValue int64

func (v *sizeValue) Type() string { return "size" }
func (v *sizeValue) String() string {
	return strconv.FormatFloat(float64(*v)/(1<<20), 'g', 3, 64) + "MB"
}
func (v *sizeValue) Set(text string) error {
	number := strings.TrimRight(strings.ToLower(text), "kmib ")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(strings.ToLower(text)[len(number):]), "b"), "i")
	size, err := strconv.ParseFloat(number, 64)
	if size *= map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20}[unit]; err != nil || !(size >= 1 && size <= replies.MaxBody) {
		return errors.New("write a size up to 16MB, such as 512kB")
	}
	*v = sizeValue(size)
	return nil
}
