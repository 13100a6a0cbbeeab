package repeated

import (
	"errors"
	"fmt"
	"go/ast"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// fieldByName keeps an entry for each type, so names from outside cannot make it grow.
const fieldByName = `// %[1]s is v.FieldByName(name), but lists the fields of each type only once.
func %[1]s(v %[2]s, name string) %[2]s {
	if v.Kind() != %[3]s {
		return v.FieldByName(name)
	}
	indexes, ok := %[1]sCache.Load(v.Type())
	if !ok {
		byName := make(map[string][]int)
		for _, field := range %[4]s(v.Type()) {
			byName[field.Name] = field.Index
		}
		indexes, _ = %[1]sCache.LoadOrStore(v.Type(), byName)
	}
	if index, ok := indexes.(map[string][]int)[name]; ok {
		return v.FieldByIndex(index)
	}
	return v.FieldByName(name)
}

var %[1]sCache %[5]s // from a type to the indexes of its fields`

// planFieldCache is for a call of reflect.Value.FieldByName.
func planFieldCache(file *source.File, c inspector.Cursor) ([]rule.Fix, error) {
	call := c.Node().(*ast.CallExpr)
	v := file.Package.ReceiverOf(call)
	switch {
	case v == nil || file.Package.Info.TypeOf(v).String() != "reflect.Value":
		return nil, errors.New("the method is not called on a plain reflect.Value")
	case !file.Allows("go1.17"):
		return nil, errors.New("reflect.VisibleFields needs Go 1.17, and go.mod names an older version")
	case !file.KeepsPredeclared(c, "string", "int", "make"):
		return nil, errors.New("a predeclared name has another meaning here")
	}
	return rule.OneFix("remember the index of each field", func(r *refactor.Rewrite) {
		name := r.AddFunction(c, func(name string) string {
			q := r.Qualifier(c)
			return fmt.Sprintf(fieldByName, name, q("reflect", "Value"), q("reflect", "Struct"), q("reflect", "VisibleFields"), q("sync", "Map"))
		}, "fieldByName", "cachedField")
		r.Replace(call, fmt.Sprintf("%s(%s, %s)", name, file.Source(v), file.Source(call.Args[0])))
	}), nil
}

// isFieldCache reports whether the function around c has a cache already.
func isFieldCache(file *source.File, c inspector.Cursor) bool {
	return source.Any(source.TopLevel(c).Node(), func(n ast.Node) bool { return file.Package.Callee(n) == "(reflect.Value).FieldByIndex" }) &&
		source.Any(source.TopLevel(c).Node(), func(n ast.Node) bool { return file.Package.Callee(n) == "(*sync.Map).Load" })
}
