package imported

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

var (
	typeArguments = regexp.MustCompile(`\[.*\]`)
	// What the compiler names after the function around it, or after one that it is inlined into.
	generatedName = regexp.MustCompile(`\.(func|gowrap|deferwrap)\d|-range\d|-fm$|^init\b|^glob\.|^map\.init`)
)

// splitName splits "example.com/m/lib.(*T[...]).F" into its package and "(*T).F".
func splitName(function string) (importPath, name string) {
	function = typeArguments.ReplaceAllString(function, "")
	slash := strings.LastIndex(function, "/") + 1
	last, name, _ := strings.Cut(function[slash:], ".")
	if unescaped, err := url.PathUnescape(last); err == nil {
		last = unescaped
	}
	return function[:slash] + last, name
}

var standardRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt go
	hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv strings structs sync
	syscall testing text time unicode unique unsafe vendor weak`)

// isStandard reports whether a directory of a profile, trimmed or not, is the toolchain's.
func isStandard(dir, goroot string) bool {
	if goroot != "" {
		return strings.HasPrefix(dir+"/", goroot)
	}
	root, _, _ := strings.Cut(dir, "/")
	return slices.Contains(standardRoots, root)
}

var versioned = regexp.MustCompile(`^(?:.*/pkg/mod/|.*/gomodcache/)?(.+?)@(v\d+\.\d[^/]*)`)

// dependencyOf returns the "path@version" that a directory of a profile belongs
// to, the import path of a vendored one, or "".
func dependencyOf(dir string) string {
	if m := versioned.FindStringSubmatch(dir); m != nil {
		if unescaped, err := module.UnescapePath(m[1]); err == nil {
			m[1] = unescaped
		}
		return m[1] + "@" + m[2]
	}
	_, vendored, _ := strings.Cut("/"+dir, "/vendor/")
	return vendored
}
