package source

import (
	"bytes"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/edit"
)

// A ChangedFunction is a function whose behaviour a change may have altered.
// A package-level variable that holds function literals counts as one.
type ChangedFunction struct {
	File *File
	Name string
	Decl inspector.Cursor // a FuncDecl or a ValueSpec
	// Statements were edited, or use a declaration that was.
	Statements []inspector.Cursor
	// Edited tells that the function's own text changed.
	Edited bool
}

// ChangedFunctions compares a package's code, but not its comments or layout,
// with that of an earlier version, which may be nil.
func (p *Package) ChangedFunctions(earlier *Package) []*ChangedFunction {
	before := make(map[string]unit)
	if earlier != nil {
		for _, u := range earlier.units() {
			before[u.key] = u
		}
	}
	var changed []*ChangedFunction
	byDecl := make(map[inspector.Cursor]*ChangedFunction)
	add := func(u unit, statement inspector.Cursor) *ChangedFunction {
		if byDecl[u.decl] == nil {
			byDecl[u.decl] = &ChangedFunction{File: u.file, Name: u.name, Decl: u.decl}
			changed = append(changed, byDecl[u.decl])
		}
		if fn := byDecl[u.decl]; statement.Valid() && !slices.Contains(fn.Statements, statement) {
			fn.Statements = append(fn.Statements, statement)
		}
		return byDecl[u.decl]
	}

	units := p.units()
	var altered []unit // variables, constants and types
	for _, u := range units {
		old, existed := before[u.key]
		if existed && bytes.Equal(bytes.Join(bytes.Fields(old.code), nil), bytes.Join(bytes.Fields(u.code), nil)) && old.literals() == u.literals() {
			continue
		}
		statements := u.editedStatements(old.code)
		for _, statement := range statements {
			add(u, statement).Edited = true
		}
		if _, isFunc := u.decl.Node().(*ast.FuncDecl); !isFunc {
			altered = append(altered, u)
		} else if len(statements) == 0 {
			add(u, firstStatement(u.decl)).Edited = true
		}
	}
	for i := 0; i < len(altered); i++ {
		for _, use := range p.usesOfDeclared(altered[i].decl) {
			user := units[slices.IndexFunc(units, func(u unit) bool { return u.decl.Contains(use) })]
			_, isFunc := user.decl.Node().(*ast.FuncDecl)
			if statement, ok := Statement(use); ok {
				add(user, statement)
			} else if isFunc {
				add(user, firstStatement(user.decl))
			} else if !slices.ContainsFunc(altered, func(u unit) bool { return u.decl == user.decl }) {
				altered = append(altered, user)
			}
		}
	}
	return changed
}

// usesOfDeclared returns the uses of all that decl declares, fields included.
func (p *Package) usesOfDeclared(decl inspector.Cursor) []inspector.Cursor {
	var uses []inspector.Cursor
	for id := range decl.Preorder((*ast.Ident)(nil)) {
		if obj := p.Info.Defs[id.Node().(*ast.Ident)]; obj != nil && !IsLocal(obj) {
			uses = append(uses, p.Uses(obj)...)
		}
	}
	return uses
}

func firstStatement(decl inspector.Cursor) inspector.Cursor {
	for c := range decl.Preorder() {
		if InList(c) {
			return c
		}
	}
	return inspector.Cursor{}
}

// A unit is a function, or one specification of a variable, constant or type.
type unit struct {
	file      *File
	decl      inspector.Cursor
	name, key string
	code      []byte // line for line, without comments and indentation
}

func (p *Package) units() []unit {
	var units []unit
	seen := make(map[string]int)
	for _, f := range p.Files {
		code := f.withoutComments()
		add := func(decl inspector.Cursor, name string) {
			u := unit{file: f, decl: decl, name: name, key: name}
			if seen[name]++; seen[name] > 1 { // init, or _
				u.key += "#" + strconv.Itoa(seen[name])
			}
			for line := range bytes.Lines(code[f.offset(decl.Node().Pos()):f.offset(decl.Node().End())]) {
				u.code = append(append(u.code, bytes.TrimSpace(line)...), '\n')
			}
			units = append(units, u)
		}
		for decl := range f.Cursor.Children() {
			if fn, ok := decl.Node().(*ast.FuncDecl); ok {
				add(decl, FunctionName(fn))
			}
			for spec := range decl.Children() {
				switch n := spec.Node().(type) {
				case *ast.TypeSpec:
					add(spec, n.Name.Name)
				case *ast.ValueSpec:
					add(spec, n.Names[0].Name)
				}
			}
		}
	}
	return units
}

// literals returns what dropping white space from the code loses: the contents
// of strings, and the values of constants, which iota ties to their place.
func (u unit) literals() string {
	var values []string
	for n := range ast.Preorder(u.decl.Node()) {
		switch n := n.(type) {
		case *ast.BasicLit:
			values = append(values, n.Value)
		case *ast.Ident:
			if c, ok := u.file.Package.Info.Defs[n].(*types.Const); ok {
				values = append(values, c.Val().ExactString())
			}
		}
	}
	return strings.Join(values, "\n")
}

func (f *File) withoutComments() []byte {
	code := bytes.Clone(f.Text)
	for _, group := range f.Syntax.Comments {
		for i := f.offset(group.Pos()); i < f.offset(group.End()); i++ {
			if code[i] != '\n' {
				code[i] = ' '
			}
		}
	}
	return code
}

// editedStatements returns the innermost statement on each new or changed
// line, and the one that now follows lines that were only removed.
func (u unit) editedStatements(before []byte) []inspector.Cursor {
	var statements []inspector.Cursor
	first := u.file.Line(u.decl.Node().Pos())
	oldLines, newLines := bytes.Split(before, []byte("\n")), bytes.Split(u.code, []byte("\n"))
	isCode := func(line []byte) bool { return len(bytes.Trim(line, "{}()")) > 0 }
	for _, h := range edit.Compare(before, u.code) {
		found := len(statements)
		for line := h.New.Start; line < h.New.End; line++ {
			if isCode(newLines[line-1]) {
				statements = append(statements, u.statementsOn(first+line-1)...)
			}
		}
		if len(statements) > found || !slices.ContainsFunc(oldLines[h.Old.Start-1:h.Old.End-1], isCode) {
			continue
		}
		for line := h.New.End; line <= len(newLines) && len(statements) == found; line++ {
			statements = append(statements, u.statementsOn(first+line-1)...)
		}
	}
	return statements
}

// statementsOn returns the innermost statement that stands on a line or spans it.
func (u unit) statementsOn(line int) []inspector.Cursor {
	nodes := u.file.OnLine(line)
	for _, c := range slices.Backward(nodes) {
		if InList(c) && u.decl.Contains(c) {
			return []inspector.Cursor{c}
		}
	}
	return nil
}

// ChangedDeclarations returns the lines of each declaration in before that is
// not the same in after.
func ChangedDeclarations(before, after []byte) []edit.Span {
	file, err := Parse("", before)
	if err != nil {
		return nil
	}
	hunks := edit.Compare(before, after)
	var spans []edit.Span
	for _, decl := range file.Syntax.Decls {
		if lines := file.Lines(decl); slices.ContainsFunc(hunks, func(h edit.Hunk) bool { return h.Old.Start < lines.End && lines.Start < h.Old.End }) {
			spans = append(spans, lines)
		}
	}
	return spans
}
