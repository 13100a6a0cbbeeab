package rules

import (
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules/rule"
)

func TestLinesOfOneCauseInAFunctionAreOneFinding(t *testing.T) {
	at := func(function string, line int, r *rule.Rule, share result.Share) *Finding {
		return &Finding{Rule: r, Place: Place{"p.go", line}, Function: function, Samples: []hotspot.Sample{{Share: share}}}
	}
	joined := Join([]*Finding{
		at("f", 1, HotLine, result.Share{CPU: 0.01}), at("f", 2, HotLine, result.Share{CPU: 0.015}), at("f", 3, HotLine, result.Share{CPU: 0.01}),
		at("f", 4, GCPressure, result.Share{CPU: 0.1}), at("g", 9, HotLine, result.Share{CPU: 0.02}), at("g", 10, HotLine, result.Share{Live: 0.5}),
	})
	if len(joined) != 4 {
		t.Fatalf("%d findings", len(joined))
	}
	if f := joined[0]; f.Line != 2 || len(f.Others) != 2 || len(f.Samples) != 3 || !strings.Contains(f.Summary, "spread over 3 lines of f") {
		t.Errorf("%+v", f)
	}
}
