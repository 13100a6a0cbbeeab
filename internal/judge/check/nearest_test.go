package check

import (
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/code/source"
)

func TestTheTestsNearestToAChangeComeFirst(t *testing.T) {
	var files []*source.File
	for path, text := range map[string]string{
		"/m/a.go": "package a; func parse() { parse() }; func Load() { parse() }; func Save() {}; func TestHook() { parse() }",
		"/m/a_test.go": `package a; var table = []func(){Load}
			func TestTable() { table[0]() }; func TestLoad() { Load() }; func TestSave() { Save() }; func TestParse() { parse() }; func TestMain() { parse() }`,
	} {
		file, err := source.Parse(path, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	if got := nearestTests(files, []string{"parse"}); !slices.Equal(got, []string{"TestParse", "TestLoad", "TestTable"}) {
		t.Errorf("got %q", got)
	}
}
