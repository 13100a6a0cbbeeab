package measure

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Text returns one side's runs in Go's benchmark format, which benchstat reads.
func (c *Comparison) Text(side Side) []byte {
	var text bytes.Buffer
	declared := make(map[string]bool)
	for _, t := range c.trials {
		for _, d := range t.benchmark.Units {
			if line := fmt.Sprintf("Unit %s %s=%s\n", d.OrigUnit, d.Key, d.Value); !declared[line] {
				declared[line] = true
				text.WriteString(line)
			}
		}
	}
	pkg := ""
	for _, t := range c.trials {
		b := t.benchmark
		if b.Package.ImportPath != pkg {
			pkg = b.Package.ImportPath
			fmt.Fprintf(&text, "pkg: %s\n", pkg)
		}
		name := b.Name
		if b.Procs != 1 {
			name += "-" + strconv.Itoa(b.Procs)
		}
		for _, p := range slices.Concat(t.layouts...) {
			fmt.Fprintf(&text, "%s\t%d", name, p[side].Iterations)
			for _, unit := range slices.SortedFunc(maps.Keys(p[side].PerOp), compareUnits) {
				fmt.Fprintf(&text, "\t%s %s", strconv.FormatFloat(p[side].PerOp[unit], 'f', -1, 32), unit)
			}
			for _, unit := range p[side].NotFinite {
				fmt.Fprintf(&text, "\tNaN %s", unit)
			}
			text.WriteByte('\n')
		}
	}
	return text.Bytes()
}
