package gotool

// This file tells the code that only helps tests from the code that they test.

import (
	"regexp"
	"slices"
	"strings"
)

var (
	helperName   = regexp.MustCompile(`^(test(s|ing|utils?|helpers?|data|kit|lib|support)?|mocks?|fakes?|stubs?|fixtures?|asserts?|require|\w+(test|mock)s?)$`)
	ordinaryWord = regexp.MustCompile(`^(la|con|at|pro|de|fas|shor|grea)tests?$`)
	takesTest    = regexp.MustCompile(`\w \*?testing\.(T|B|F|TB)\b`)
)

// IsTestCode reports whether a file of the user's is a test, or is there only to help tests. A helper is no such
// thing where it is all that the user has named, or is what its module is about, as a library of assertions is.
func (p *Project) IsTestCode(file string) bool {
	pkg := p.PackageOf(file)
	switch {
	case IsTest(file) || pkg == nil:
		return IsTest(file)
	case p.helpsTests(pkg):
		return slices.ContainsFunc(p.Targets, func(target *Package) bool { return !p.helpsTests(target) })
	}
	return slices.Contains(pkg.Imports, "testing") && !helperName.MatchString(pkg.Name) && p.takesTest(file) && !p.allTakeTests(pkg)
}

func (p *Project) takesTest(file string) bool {
	text, _ := p.Disk.Read(file) // the build reports what is wrong with it
	return takesTest.Match(text)
}

func (p *Project) allTakeTests(pkg *Package) bool {
	return slices.Contains(pkg.Imports, "testing") && !slices.ContainsFunc(pkg.Sources(), func(file string) bool { return !p.takesTest(file) })
}

// helpsTests reports whether only tests use a package, and it looks to be made for them.
func (p *Project) helpsTests(pkg *Package) bool {
	isHelper := func(pkg *Package) bool {
		if pkg.Name == "main" || pkg.Module == nil || pkg.Dir == pkg.Module.Dir {
			return false
		}
		return helperName.MatchString(pkg.Name) && !ordinaryWord.MatchString(pkg.Name) || strings.Contains(pkg.ImportPath, "/testdata/") || p.allTakeTests(pkg)
	}
	isUsed := func(other *Package) bool { return slices.Contains(other.Imports, pkg.ImportPath) && !isHelper(other) }
	isUsedByTests := func(other *Package) bool {
		return other.Dir != pkg.Dir && slices.Contains(slices.Concat(other.TestImports, other.XTestImports, other.Imports), pkg.ImportPath)
	}
	return isHelper(pkg) && slices.ContainsFunc(p.Packages, isUsedByTests) && !slices.ContainsFunc(p.Packages, isUsed)
}
