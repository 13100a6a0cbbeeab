package api

import (
	"cmp"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/rt/worker"
)

// add registers a function, and goes on to its arguments and results. It reports whether a harness can hold it.
func (f *finder) add(fn *Func) bool {
	if fn.source == "" {
		fn.source = closure(fn)
	}
	if f.added[fn.source] {
		return false
	}
	f.added[fn.source] = true
	_, canName := f.hostOf(fn.source + fn.Template)
	why := ""
	switch {
	case !canName || slices.ContainsFunc(fn.Params, func(p Param) bool { return p.Type.Kind == reflect.Invalid }):
		why = "the two versions share no way to call " + fn.Label
	case len(f.Funcs) >= mostFuncs && fn.Role != Maker:
		why = fmt.Sprintf("at most %d functions are called", mostFuncs)
	case fn.Object == nil || fn.Object.Pkg() == nil: // the latter is the Error method of an embedded error
	case f.needsMain(fn.Object):
		why = fn.Label + " reads a variable that main sets"
	case f.Runtime(fn.Object.Pkg().Path()) == "":
		why = f.Forbidden(fn.Object)
	}
	if why != "" {
		f.Unreachable[fn.Declared] = why
		return false
	}
	fn.Distance, fn.IsTarget = f.above[fn.Declared]
	fn.IsCaller, fn.IsRelated = f.callers.Has(fn.Declared), f.related.Has(fn.Declared)
	fn.AvoidsFiles = len(f.Graph.Decls[fn.Declared]) > 0 && !f.usingFiles.Has(fn.Declared) || fn.Role == Maker && fn.Key != WriteFile && fn.Key != Symlink && !fileFunction.MatchString(fn.Key)
	key := fn.Key
	for flavour := 2; f.ByKey[fn.Key] != nil; flavour++ {
		fn.Key = key + "#" + strconv.Itoa(flavour)
	}
	f.Funcs, f.ByKey[fn.Key] = append(f.Funcs, fn), fn
	f.later(func() {
		for _, param := range fn.Params {
			f.need(param.Type)
			if fn.IsTarget && !fn.IsPrivate {
				f.addRefill(param.Type)
			}
			if !f.isStandardType(param.Type) && param.Type.Kind != reflect.Func && fn.Role != Maker {
				f.use(param.Type)
			}
		}
		for _, result := range fn.Results {
			if fn.Role != Maker || result.Kind == reflect.Func || isStandardObject(result) {
				f.use(result)
			}
		}
	})
	return true
}

// closure returns a function literal that does what a template says.
func closure(fn *Func) string {
	var params, results []string
	body := fn.Template
	for i, param := range slices.Backward(fn.Params) {
		name := param.Type.Name
		arg := "hotline" + strconv.Itoa(i)
		params = slices.Insert(params, 0, arg+" "+name)
		if fn.IsVariadic && i == len(fn.Params)-1 {
			params[0], arg = arg+" ..."+param.Type.Elem.Name, arg+"..."
		}
		body = strings.ReplaceAll(body, "$"+strconv.Itoa(i), arg)
	}
	for _, result := range fn.Results {
		results = append(results, result.Name)
	}
	if len(results) > 0 {
		body = "return " + body
	}
	return "func(" + strings.Join(params, ", ") + ")" + resultList(results) + " { " + body + " }"
}

// fill gives a function the parameters and results of a signature, and ends its template with the arguments.
func (f *finder) fill(fn *Func, signature *types.Signature) {
	var args []string
	for v := range signature.Params().Variables() {
		args = append(args, "$"+strconv.Itoa(len(fn.Params)))
		fn.Params = append(fn.Params, Param{Name: v.Name(), Type: f.typeOf(v.Type())})
	}
	for i, param := range fn.Params {
		kind := param.Type.Kind
		fn.Params[i].MayBeNil = (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func || kind == reflect.Chan) && f.allowsNil(fn.Declared, i)
	}
	for v := range signature.Results().Variables() {
		fn.Results = append(fn.Results, f.typeOf(v.Type()))
	}
	fn.IsVariadic, fn.Template = signature.Variadic(), fn.Template+"("+strings.Join(args, ", ")+")"
}

func (f *finder) addFunction(obj *types.Func, role Role) {
	key := reach.Key(obj)
	if obj.Name() == "init" || obj.Name() == "main" || obj.Name() == "_" {
		return
	} else if !f.isKeptObject(obj) {
		f.Unreachable[key] = "the two versions share no way to call " + obj.Name()
		return
	}
	for _, flavour := range f.flavours {
		signature, name := obj.Signature(), qualified(obj)
		if params := signature.TypeParams(); params.Len() > 0 {
			instance, args := instantiate(signature, params, flavour)
			if instance == nil {
				f.Unreachable[key] = "no simple types suit the type parameters of " + obj.Name()
				return
			}
			signature, name = instance.(*types.Signature), name+typeArguments(args...)
		}
		fn := &Func{Key: key, Declared: key, Label: obj.Name(), Template: name, Role: role, Object: obj, source: name, IsPrivate: f.isPrivate(obj)}
		f.fill(fn, signature)
		f.add(fn)
	}
}

func typeArguments(args ...types.Type) string {
	var spelled []string
	for _, arg := range args {
		spelled = append(spelled, spell(arg))
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}

func (f *finder) isPrivate(fn *types.Func) bool {
	if fn.Pkg().Name() == "main" {
		return !f.isEntry(fn)
	}
	return !fn.Exported() || f.isBehindImporter(fn.Pkg().Path())
}

// isBehindImporter reports whether a package is internal, and the scope has one that is not and that imports it.
func (f *finder) isBehindImporter(path string) bool {
	isInternal := func(path string) bool { return strings.Contains("/"+path+"/", "/internal/") }
	return isInternal(path) && slices.ContainsFunc(f.Scope, func(pkg *source.Package) bool {
		return !isInternal(pkg.Types.Path()) && pkg.Types.Name() != "main" && slices.Contains(pkg.Listed.Deps, path)
	})
}

func (f *finder) addMethod(owner *types.Named, method *types.Func) {
	if f.typeOf(owner).Kind == reflect.Invalid || f.isRare(owner) && !f.above.Has(reach.Key(method)) {
		return
	}
	isKept, needsPointer := f.oldMethod(owner, method)
	receiver, label := types.Type(owner), owner.Obj().Name()
	if needsPointer {
		receiver, label = types.NewPointer(owner), "(*"+label+")"
	}
	selection := types.NewMethodSet(receiver).Lookup(owner.Obj().Pkg(), method.Name())
	if !isKept || selection == nil {
		f.Unreachable[reach.Key(method)] = "the two versions share no way to call " + label + "." + method.Name()
		return
	}
	signature := selection.Type().(*types.Signature)
	if method.Name() == "Read" && spell(signature) == "func([]byte) (int, error)" {
		f.addReading(f.typeOf(receiver), method, label) // how much one Read gives is no promise
		return
	}
	name := method.Name()
	if !method.Exported() {
		name = "⟦" + method.Pkg().Path() + "⟧." + name
	}
	fn := &Func{
		Key: reach.Key(owner.Obj()) + "." + method.Name(), Declared: reach.Key(method), Label: label + "." + method.Name(), Template: "$0." + name,
		Params: []Param{{Name: receiverName(owner), Type: f.typeOf(receiver), IsReceiver: true}}, Role: Method, Object: method, source: "(" + spell(receiver) + ")." + name,
		IsPrivate: method.Pkg() != nil && f.isPrivate(method),
		OnlyReads: signature.Results().Len() > 0 && !types.IsInterface(owner) && f.onlyReads(reach.Key(method), map[string]bool{}),
	}
	f.fill(fn, signature)
	f.add(fn)
}

func receiverName(owner *types.Named) string { return strings.ToLower(owner.Obj().Name()[:1]) }

// addVariable lets histories read a variable and, if it is a setting, set it.
func (f *finder) addVariable(v *types.Var) {
	t, key := f.typeOf(v.Type()), reach.Key(v)
	if !v.Exported() || !f.isKeptObject(v) || t.Kind == reflect.Invalid || t.Name == "error" || t.Kind == reflect.Struct && holdsLock(t.typ, 3) {
		return
	}
	if t.Kind == reflect.Func || t.Kind == reflect.Interface || t.Kind == reflect.Pointer {
		if why := f.Forbidden(nil); why != "" { // nothing says what it may hold
			f.Unreachable[key] = why
			return
		}
	}
	f.add(&Func{Key: worker.GetPrefix + key, Declared: key, Label: v.Name(), Template: qualified(v), Results: []*Type{t}, IsPrivate: f.isBehindImporter(v.Pkg().Path())})
	if isSetting := t.IsNumber() || t.Kind == reflect.String || t.Kind == reflect.Func || t.Kind == reflect.Map && t.Key.IsLiteral; isSetting && f.related.Has(key) && !f.isBehindImporter(v.Pkg().Path()) {
		f.add(&Func{
			Key: worker.SetPrefix + key, Declared: key, Label: v.Name(), Template: qualified(v) + " = $0", Params: []Param{{Name: v.Name(), Type: t}}, Role: Setting,
			source: fmt.Sprintf("func(hotline0 %s) func() { hotline1 := %[2]s; %[2]s = hotline0; return func() { %[2]s = hotline1 } }", t.Name, qualified(v)),
		})
	}
}

// addFields lets histories set an object's exported fields between calls, and take objects out of them.
func (f *finder) addFields(t *Type, owner *types.Named) {
	pointer := Param{Name: receiverName(owner), Type: f.typeOf(types.NewPointer(owner))}
	f.add(&Func{Key: VariablePrefix + pointer.Type.Name, Label: owner.Obj().Name(), Template: "$0", Params: []Param{pointer}, Results: []*Type{pointer.Type}, Role: Action})
	for field := range owner.Underlying().(*types.Struct).Fields() {
		part, key := f.typeOf(field.Type()), reach.Key(owner.Obj())+"."+field.Name()
		if !field.Exported() || part.Kind == reflect.Invalid || !f.isKeptField(owner, field) {
			continue
		}
		label := owner.Obj().Name() + "." + field.Name()
		if hasPrivateFields(t) && (!field.Embedded() || part.Kind == reflect.Func) && !holdsLock(part.typ, 1) {
			f.later(func() {
				f.add(&Func{Key: key + "=", Label: label, Template: "$0." + field.Name() + " = $1", Params: []Param{pointer, {Name: field.Name(), Type: part}}, Role: Method})
			})
		}
		if named := reach.Named(part.typ); named != nil && part.Kind != reflect.Struct && len(part.methodSet) > 0 && !f.isStandardType(part) {
			f.later(func() {
				f.add(&Func{Key: key, Label: label, Template: "$0." + field.Name(), Params: []Param{pointer}, Results: []*Type{part}, Role: Method})
			})
		}
	}
}

// addCall lets histories call a value of a function type.
func (f *finder) addCall(t *Type, signature *types.Signature) {
	fn := &Func{Key: "call " + t.Name, Label: "the function", Template: "$0", Params: []Param{{Name: "f", Type: t, IsReceiver: true}}, Role: Method}
	f.fill(fn, signature)
	if !slices.ContainsFunc(fn.Results, func(t *Type) bool { return t.Kind == reflect.Invalid }) {
		f.add(fn)
	}
}

// WatchName returns the key under which a call of a declared function is a step, or "". A
// method of a private type stands for that of an interface which callers see.
func (a *API) WatchName(d reach.Decl) string {
	fn, ok := d.Objects()[0].(*types.Func)
	if !ok {
		return ""
	}
	direct := a.ByKey[reach.Key(fn)]
	if direct != nil && direct.Depth() < Unmakeable && !direct.IsPrivate || fn.Signature().Recv() == nil || !fn.Exported() {
		return cmp.Or(direct, new(Func)).Key
	}
	receiver := fn.Signature().Recv().Type()
	if !source.Is[*types.Pointer](receiver) {
		receiver = types.NewPointer(receiver)
	}
	own := &Type{methodSet: map[string]string{}}
	for selection := range types.NewMethodSet(receiver).Methods() {
		own.methodSet[selection.Obj().Id()] = spell(selection.Type())
	}
	for _, other := range a.Funcs {
		if other.Object != nil && other.Role == Method && other.Object.Name() == fn.Name() && other.Params[0].Type.Kind == reflect.Interface && own.isAssignable(other.Params[0].Type) {
			return other.Key
		}
	}
	return cmp.Or(direct, new(Func)).Key
}
