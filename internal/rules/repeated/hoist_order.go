package repeated

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
)

// placeVariable returns the declaration before which a new variable can stand,
// if user is to use it and its initialiser refers to references.
//
// Go initialises variables in the order of their declarations, but postpones
// one until those that it visibly depends on are ready. A dependency through
// an interface is not visible, and postponing reorders side effects. So the
// new variable goes before any initialiser that may run user.
func placeVariable(file *source.File, user inspector.Cursor, references []types.Object) (ast.Node, error) {
	pkg := file.Package
	own := effects.ReachOf(pkg, references...)
	if own.Has(user) {
		return nil, errors.New("the value refers to the function that builds it, which would be an initialisation cycle")
	}
	earlier := initialisersBefore(pkg, user)
	for i, initialiser := range earlier {
		reach := effects.ReachOf(pkg, pkg.Info.Defs[initialiser.Node().(*ast.ValueSpec).Names[0]])
		visible := reach.Has(user)
		if !visible && !reach.ThroughInterfaces().Has(user) {
			continue
		}
		other := pkg.FileAt(initialiser.Node().Pos())
		switch {
		case other == file && !own.HasVariable:
			return source.TopLevel(initialiser).Node(), nil
		case !visible || i < len(earlier)-1:
			return nil, fmt.Errorf("the initialiser at %s:%d may run the function before a new variable has its value",
				filepath.Base(other.Path), other.Line(initialiser.Node().Pos()))
		}
	}
	return user.Node(), nil
}

// initialisersBefore returns the package-level variables that are declared
// before end and call a function for their value.
func initialisersBefore(pkg *source.Package, end inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	for _, file := range pkg.Files {
		for decl := range file.Cursor.Children() {
			if decl == end {
				return found
			}
			if gen, ok := decl.Node().(*ast.GenDecl); !ok || gen.Tok != token.VAR {
				continue
			}
			for spec := range decl.Children() {
				if slices.ContainsFunc(source.Within[*ast.CallExpr](spec), func(call inspector.Cursor) bool {
					return pkg.IsFunctionCall(call.Node()) && !pkg.Calls(call.Node(), "errors.New", "regexp.MustCompile")
				}) {
					found = append(found, spec)
				}
			}
		}
	}
	return found
}
