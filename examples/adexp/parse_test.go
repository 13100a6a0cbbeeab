package adexp

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"
)

//go:embed testdata/plan.txt
var plan string

func TestAPlan(t *testing.T) {
	m, err := Parse(plan)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{m.Title + m.Aircraft + m.AircraftType + m.Departure + m.Destination, "IFPLXYZ641B772EHAMKJFK"},
		{fmt.Sprint(len(m.Speeds), len(m.Regions), len(m.Route)), "3 6 24"},
		{fmt.Sprint(m.Estimates[1], m.Places[0], m.Route[1]), "{MALOT 260314123600 350} {GEO01 540000N 0200000W} {GORLO 260314112300 140}"},
		{fmt.Sprint(strings.Contains(m.Text, "LB1D1 EHAM1105")), "true"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestMalformedMessages(t *testing.T) {
	for text, want := range map[string]string{
		"TITLE IFPL":                    "continues no field",
		"-BEGIN RTEPTS\n-PT -PTID A":    "does not end",
		"-BEGIN A\n-BEGIN B":            "is inside the list A",
		"-BEGIN A\n-END B":              "ends no list",
		"-ESTDATA -PTID A -FL F3":       "no flight level",
		"-ESTDATA -PTID A -FL F3X0":     "no flight level",
		"-ESTDATA -PTID A -FL A350":     "no flight level",
		"-ESTDATA -FL 350\n-END RTEPTS": "ends no list",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func batch(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.ReplaceAll(plan, "XYZ641", fmt.Sprint("XYZ", i))
	}
	return texts
}

func TestABatchKeepsItsOrder(t *testing.T) {
	results := ParseAll(append(batch(200), "malformed"))
	for i, r := range results[:200] {
		if r.Err != nil || r.Message.Aircraft != fmt.Sprint("XYZ", i) {
			t.Fatalf("message %d is of %q: %v", i, r.Message.Aircraft, r.Err)
		}
	}
	if results[200].Err == nil {
		t.Error("the malformed one was read")
	}
}

func BenchmarkBatch(b *testing.B) {
	texts := batch(6000)
	for b.Loop() {
		ParseAll(texts)
	}
}
