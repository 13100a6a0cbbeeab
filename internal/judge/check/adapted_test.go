package check

import (
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/code/source"
)

func TestIsAdapted(t *testing.T) {
	const old = `got := has("a", true); if got != 1 || !ok(Low) { t.Fatal("has is wrong") }`
	parse := func(body string) source.Declarations {
		file, err := source.Parse("a_test.go", []byte("package m\nfunc TestA(t *testing.T) { "+body+" }"))
		if err != nil {
			t.Fatal(err)
		}
		return source.DeclarationsIn([]*source.File{file})
	}
	changed := func(name string) bool { return name == "has" || name == "holds" }
	for _, c := range []struct {
		replacements []string
		want         bool
	}{
		{[]string{"has", "holds"}, true},
		{[]string{"got", "n"}, true},
		{[]string{`got := has("a", true)`, `got, err := has(nil, "a", true); if err != nil { t.Fatal(err) }`}, true},
		{[]string{`got := has("a"`, `key := "a"; got := has(key`}, true},
		{[]string{"true", "false"}, false},
		{[]string{`"a"`, `"b"`}, false},
		{[]string{"!= 1", "== 1"}, false},
		{[]string{"!ok", "ok"}, false},
		{[]string{"Low", "High"}, false},
		{[]string{"Fatal", "Log"}, false},
		{[]string{"; if", "; got = 1; if"}, false},
		{[]string{"; if", "; return; if"}, false},
	} {
		new := strings.NewReplacer(c.replacements...).Replace(old)
		if got := isAdapted("TestA", parse(old), parse(new), changed); got != c.want {
			t.Errorf("%s: got %t", new, got)
		}
	}
}
