package cli

import (
	"testing"

	"github.com/spf13/pflag"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		new     func() pflag.Value
		shown   map[string]string // by what is typed
		refused []string
	}{
		{
			func() pflag.Value { return new(durationValue) },
			map[string]string{"90s": "1m30s", "1.5ms": "1.5ms"},
			[]string{"", "30", "0", "0s", "-1s", "1d"},
		},
		{
			func() pflag.Value { return new(spanValue) },
			map[string]string{"30": "30s", "0.5": "500ms", "2m": "2m0s", "0": ""},
			[]string{"", ".", "-1", "-1s", "100001h", "soon"},
		},
		{
			func() pflag.Value { return new(percentValue) },
			map[string]string{"5%": "5%", " 2.5 % ": "2.5%", "0": "0%", "250%": "250%"},
			[]string{"", "%", "5", "0.05", "-1%", "NaN%", "Inf%"},
		},
		{
			func() pflag.Value { return new(sizeValue) },
			map[string]string{"512kB": "0.5MB", "4MB": "4MB", "4 MiB": "4MB", "1m": "1MB", "1048576": "1MB", "16MB": "16MB"},
			[]string{"", "MB", "0", "-1k", "17MB", "1GB", "1km", "NaN"},
		},
		{
			func() pflag.Value { return new(causesValue) },
			map[string]string{"hot-line": "hot-line", "Rebuilt-Per-Call, hot-line": "rebuilt-per-call,hot-line"},
			[]string{"", "speed", "hot-line,"},
		},
		{
			func() pflag.Value { return new(patternValue) },
			map[string]string{"Parse/small": "Parse/small"},
			[]string{"(", "Parse/["},
		},
		{
			func() pflag.Value { return new(latencyLimitsValue) },
			map[string]string{"p99=10ms,max=1s": ""},
			[]string{"", "p99", "p99=10", "p99=10ms,"},
		},
	} {
		t.Run(c.new().Type(), func(t *testing.T) {
			for typed, want := range c.shown {
				v := c.new()
				if err := v.Set(typed); err != nil || v.String() != want {
					t.Errorf("%q is %q, %v; want %q", typed, v, err, want)
				}
			}
			for _, typed := range c.refused {
				if v := c.new(); v.Set(typed) == nil {
					t.Errorf("%q is taken as %q", typed, v)
				}
			}
		})
	}
}
