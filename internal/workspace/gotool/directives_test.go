package gotool

import "testing"

func TestLineDirectivesBecomeComments(t *testing.T) {
	const (
		text = "//line a.y:2\r\npackage p\r\nvar s = `\n//line kept:1\n` /*line b:3:4*/ + \"\" //\n//linear\n"
		want = "//Line a.y:2\r\npackage p\r\nvar s = `\n//line kept:1\n` /*Line b:3:4*/ + \"\" //\n//linear\n"
	)
	if got := string(disarmLineDirectives([]byte(text))); got != want {
		t.Errorf("got %q", got)
	}
}
