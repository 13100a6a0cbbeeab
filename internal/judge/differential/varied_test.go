package differential

import "testing"

func TestOnlyTurnsThatAgreeShowAGain(t *testing.T) {
	for _, c := range []struct {
		name  string
		turns ratios
		want  bool
	}{
		{"one lucky turn", ratios{1.01, 0.6, 0.99, 1.02, 1, 0.98, 1.03, 1}, false},
		{"noise that leans one way", ratios{0.85, 1.1, 0.9, 0.88, 1.05, 0.91, 0.87, 1.2}, false},
		{"a gain with one unlucky turn", ratios{0.8, 0.82, 1.9, 0.78, 0.85, 0.8, 0.79, 0.81}, true},
		{"two turns that disagree", ratios{0.7, 1}, false},
		{"two turns that agree", ratios{0.7, 0.75}, true},
	} {
		if got := c.turns.showGain(); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
