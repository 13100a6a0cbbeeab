package measure

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// IsSameCode implements Rig. Timing can never show that two versions cost exactly the same, but their binaries can.
func (v *Versions) IsSameCode(ctx context.Context, b *workload.Benchmark) (bool, error) {
	return v.sameCode.Get(b.Package.ImportPath, func() (bool, error) {
		changes, err := edit.Changes(v.snapshots[Old], v.snapshots[New])
		mayBeRead := func(c edit.Change) bool {
			return gotool.IsTestData(c.Path) || filepath.Ext(c.Path) != ".go" && !gotool.IsModuleFile(c.Path)
		}
		if err != nil || v.Settings != nil || slices.ContainsFunc(changes, mayBeRead) || v.project.MayRunOtherCode(b.Package) {
			return false, err
		}
		var sums [2]string
		for side := range sums {
			path, err := v.workload.Link(ctx, v.build(Side(side), 1, b))
			if err != nil {
				return false, blame(Side(side), err)
			}
			sums[side] = codeSum(path)
		}
		return sums[Old] != "" && sums[Old] == sums[New], nil
	})
}

// codeSum returns a digest of a binary's code and data, without the names and lines of its functions.
// It returns "" unless the binary is in the ELF format.
func codeSum(path string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	for _, section := range file.Sections {
		describesCode := slices.Contains([]string{".gopclntab", ".go.module", ".go.fipsinfo"}, section.Name) || strings.HasPrefix(section.Name, ".note")
		if describesCode || section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		if fmt.Fprintln(sum, section.Name, section.Size); section.Type == elf.SHT_NOBITS {
			continue
		}
		if _, err := io.Copy(sum, section.Open()); err != nil {
			return ""
		}
	}
	return string(sum.Sum(nil))
}
