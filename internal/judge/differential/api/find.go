package api

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/rt/value"
)

// A Change is what to find the API of.
type Change struct {
	// Host is the package whose tests the harness joins. Scope holds it, and the others that get a part of the harness.
	Host  *source.Package
	Scope []*source.Package
	// Old has the old version of each package that changed, or nil for one that is new.
	Old             map[string]*types.Package
	Graph, OldGraph *reach.Graph
	// Changed are the functions to reach.
	Changed []reach.Decl
	// Imported holds the runtimes World and Web, and those of Libraries that the harness may use.
	Imported   map[string]*types.Package
	World, Web string
	Readme     string
	// OpaqueFileUsers are the import paths of changed packages that may use files, and whose code is not in the graphs.
	OpaqueFileUsers []string
	// Forbidden says why a function must not get generated input, or returns "".
	Forbidden func(*types.Func) string
}

type finder struct {
	*API
	Change
	homes               map[string]bool // the packages with changed functions
	changed             map[string]bool
	above, related      reach.Set
	callers, usingFiles reach.Set
	asserted            []*types.Interface
	flavours            []types.Type
	stubs               map[string]*Type
	added               map[string]bool // by source
	queue               []func()
}

// mostFuncs bounds the harness. Those that are nearest to the change come first.
const mostFuncs = 700

// Find returns the API through which a change can be reached.
func Find(change Change) *API {
	f := &finder{
		API:    &API{ByKey: map[string]*Func{}, Unreachable: map[string]string{}, types: map[string]*Type{}, resolved: map[*value.Type]*Type{}, world: change.World, web: change.Web},
		Change: change, homes: map[string]bool{}, changed: map[string]bool{}, stubs: map[string]*Type{}, added: map[string]bool{},
	}
	for _, d := range change.Changed {
		f.homes[d.File.Package.Types.Path()] = true
		for _, obj := range d.Objects() {
			f.changed[reach.Key(obj)] = true
		}
	}
	keys := slices.Sorted(maps.Keys(f.changed))
	f.above, f.callers = f.Graph.Above(keys...), f.Graph.Callers(keys...)
	f.findFlavours()
	f.readCode(keys)
	f.addBasics()
	for _, pkg := range f.Scope {
		f.addSentinels(pkg.Types)
	}
	for _, key := range f.above.Sorted() {
		f.addDeclared(key)
	}
	f.drain()
	for _, key := range f.related.Sorted() {
		f.addDeclared(key)
	}
	for _, pkg := range f.Scope {
		if f.homes[pkg.Types.Path()] {
			f.addPackage(pkg.Types)
		}
	}
	f.drain()
	f.hidePrivateTypes()
	f.connect()
	f.settle()
	return f.API
}

func (f *finder) later(task func()) { f.queue = append(f.queue, task) }

func (f *finder) drain() {
	for ; len(f.queue) > 0; f.queue = f.queue[1:] {
		f.queue[0]()
	}
}

// readCode notes what the code around the change does.
func (f *finder) readCode(changed []string) {
	var variables []string
	for _, key := range f.Graph.Below(changed...).Sorted() {
		if decls := f.Graph.Decls[key]; len(decls) > 0 && isVariable(decls[0]) {
			variables = append(variables, key)
		}
	}
	for _, key := range f.OldGraph.Below(changed...).Sorted() {
		if decls := f.Graph.Decls[key]; len(decls) > 0 && isVariable(decls[0]) && !slices.Contains(variables, key) {
			variables = append(variables, key)
		}
	}
	f.related = f.Graph.Above(variables...)
	f.usingFiles = f.Graph.Callers(f.Graph.Mentioned(f.usesFiles)...)
	maps.Copy(f.usingFiles, f.OldGraph.Callers(f.OldGraph.Mentioned(f.usesFiles)...))
	code := slices.Concat(f.Graph.Code(f.Graph.Below(changed...)), f.OldGraph.Code(f.OldGraph.Below(changed...)), f.Graph.Code(f.Graph.Below(f.above.Sorted()...)))
	for _, d := range code {
		for _, obj := range d.Mentions() {
			f.noteUse(obj)
			f.Uses.StartTime = f.Uses.StartTime || reach.Key(obj) == "time.Now" && runsAtStartUp(d)
		}
		for c := range d.Preorder((*ast.GoStmt)(nil), (*ast.TypeAssertExpr)(nil), (*ast.CaseClause)(nil)) {
			switch n := c.Node().(type) {
			case *ast.GoStmt:
				f.Uses.Goroutines = true
			case *ast.TypeAssertExpr:
				f.noteAsserted(d, n.Type)
			case *ast.CaseClause:
				for _, e := range n.List {
					f.noteAsserted(d, e)
				}
			}
		}
	}
}

func runsAtStartUp(d reach.Decl) bool {
	if fn, ok := d.Node().(*ast.FuncDecl); ok {
		return fn.Name.Name == "init"
	}
	return source.Any(d.Node(), func(n ast.Node) bool { return d.File.Package.Calls(n, "time.Now") }) &&
		!source.Any(d.Node(), func(n ast.Node) bool { _, isFunc := n.(*ast.FuncLit); return isFunc })
}

func isVariable(d reach.Decl) bool {
	_, ok := d.Objects()[0].(*types.Var)
	return ok
}

var fileFunction = regexp.MustCompile(`^((os|io/ioutil|syscall)\.(Create|Open|WriteF|Read[FD]|Mkdir|Remove|Rename|Temp|Symlink|Link|Truncate|Ch|Lstat|Stat|DirFS|CopyFS|Pipe)|path/filepath\.(Walk|Glob)|os/exec\.)`)

func (f *finder) usesFiles(key string) bool {
	return fileFunction.MatchString(key) || slices.ContainsFunc(f.OpaqueFileUsers, func(path string) bool { return strings.HasPrefix(key, path+".") })
}

func (f *finder) noteUse(obj types.Object) {
	key := reach.Key(obj)
	switch {
	case source.HasAnyPrefix(key, "time.Now", "time.Since", "time.Until", "time.After", "time.NewTi", "time.Tick", "time.Sleep", "context.WithTimeout", "context.WithDeadline"):
		f.Uses.Clock = true
	case source.HasAnyPrefix(key, "os.Std", "fmt.Print", "log.", "log/slog."):
		f.Uses.Prints = true
	case f.usesFiles(key):
		f.Uses.Files = true
	case key == "os.Getenv" || key == "os.LookupEnv" || key == "os.ExpandEnv":
		f.Uses.Environment = true
	case key == "sync.WaitGroup.Go":
		f.Uses.Goroutines = true
	}
}

// noteAsserted keeps a type that the code looks for in interfaces.
func (f *finder) noteAsserted(d reach.Decl, e ast.Expr) {
	const most = 60
	if e == nil || !d.File.Package.Info.Types[e].IsType() || len(f.asserted)+len(f.Samples) >= most {
		return
	}
	asserted := d.File.Package.Info.TypeOf(e)
	if methods, ok := asserted.Underlying().(*types.Interface); ok {
		if methods.NumMethods() > 0 && !slices.ContainsFunc(f.asserted, func(other *types.Interface) bool { return spell(other) == spell(methods) }) {
			f.asserted = append(f.asserted, methods)
		}
	} else if t := f.typeOf(asserted); t.Kind != reflect.Invalid && f.isPublic(t) && f.isHarmless(t) && !slices.Contains(f.Samples, t) {
		f.Samples = append(f.Samples, t)
	}
}

// isHarmless reports whether code that is handed a t may call any of its methods.
func (f *finder) isHarmless(t *Type) bool {
	for selection := range types.NewMethodSet(t.typ).Methods() {
		if f.Forbidden(selection.Obj().(*types.Func)) != "" {
			return false
		}
	}
	return true
}

func (f *finder) isPublic(t *Type) bool {
	host, _ := f.hostOf(t.Name)
	return host == ""
}

// hostOf returns the package whose private names some source has, or "" if it has none. It reports whether any file of the harness can hold it.
func (f *finder) hostOf(source string) (host string, ok bool) {
	ok = true
	Qualify(source, func(path, name string) string {
		if !token.IsExported(name) || path == f.Host.Types.Path() && f.Host.Types.Name() == "main" {
			ok = ok && (host == "" || host == path) && f.inScope(path) != nil
			host = path
		}
		ok = ok && path != "" && path != "testing" && CanImport(f.Host.Types.Path(), path)
		return ""
	})
	return host, ok
}

// CanImport applies the rules for internal and vendored packages.
func CanImport(importer, path string) bool {
	at := strings.LastIndex("/"+path+"/", "/internal/")
	if at == 0 { // the standard library's
		return !strings.Contains(strings.Split(importer, "/")[0], ".") && strings.HasPrefix(importer, "internal/")
	}
	return (at < 0 || strings.HasPrefix(importer+"/", path[:at])) && !strings.HasPrefix(path, "vendor/")
}

func (f *finder) inScope(path string) *source.Package {
	if i := slices.IndexFunc(f.Scope, func(pkg *source.Package) bool { return pkg.Types.Path() == path }); i >= 0 {
		return f.Scope[i]
	}
	return nil
}

func (f *finder) isStandard(pkg *types.Package) bool {
	return pkg != nil && f.inScope(pkg.Path()) == nil && f.Runtime(pkg.Path()) == "" && f.Host.Program.IsStandard(pkg)
}

// addDeclared adds a declaration that has to do with the change, if callers can name it or it is worth calling directly.
func (f *finder) addDeclared(key string) {
	for _, d := range f.Graph.Decls[key] {
		for _, obj := range d.Objects() {
			fn, isFunc := obj.(*types.Func)
			switch {
			case reach.Key(obj) != key || !obj.Exported() && !f.isEntry(obj) && !f.changed[key]:
			case isFunc && fn.Signature().Recv() != nil:
				f.addDeclaredMethod(fn)
			case isFunc:
				f.addFunction(fn, Function)
			case isTypeName(obj):
			default:
				if v, ok := obj.(*types.Var); ok {
					f.addVariable(v)
				}
			}
		}
	}
}

func (f *finder) addDeclaredMethod(fn *types.Func) {
	receiver := reach.Named(fn.Signature().Recv().Type())
	for _, owner := range f.instances(receiver.Obj()) {
		if t := f.typeOf(owner); t.Kind != reflect.Invalid {
			f.addMethod(owner, fn)
			f.later(func() { f.use(t) })
		}
	}
}

// isEntry reports whether a function of a command counts as public: it is a handler, or it is unedited,
// or an unedited main calls it.
func (f *finder) isEntry(obj types.Object) bool {
	fn, ok := obj.(*types.Func)
	if !ok || fn.Pkg().Name() != "main" {
		return false
	}
	main := fn.Pkg().Path() + ".main"
	isHandler := strings.HasSuffix(spell(fn.Type()), "(⟦net/http⟧.ResponseWriter, *⟦net/http⟧.Request)")
	return isHandler || !f.changed[reach.Key(fn)] || !f.changed[main] && slices.Contains(f.Graph.Users(reach.Key(fn)), main)
}

// needsMain reports whether a function reads a variable that an edited main sets. No history runs main.
func (f *finder) needsMain(fn *types.Func) bool {
	main := fn.Pkg().Path() + ".main"
	if fn.Pkg().Name() != "main" || !f.changed[main] {
		return false
	}
	d, below := f.Graph.Decls[main][0], f.Graph.Below(reach.Key(fn))
	return slices.ContainsFunc(d.File.Package.WrittenGlobals(d.Cursor), func(v *types.Var) bool { return below.Has(reach.Key(v)) })
}

// addPackage adds the rest of a changed package's exported names.
func (f *finder) addPackage(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.TypeName:
			f.findHidden(obj)
		case *types.Func:
			if obj.Exported() && pkg.Name() != "main" {
				f.later(func() { f.addFunction(obj, Function) })
			}
		}
	}
}

func (f *finder) addSentinels(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		if v, ok := pkg.Scope().Lookup(name).(*types.Var); ok && v.Exported() && source.IsErrorType(v.Type()) && f.isKeptObject(v) && f.homes[pkg.Path()] {
			f.Errors = append(f.Errors, Sentinel{pkg.Name() + "." + name, qualified(v)})
		}
	}
}

// findMakers adds the functions and variables that give a value of t, and the types that it can hold.
func (f *finder) findMakers(t *Type) {
	f.addLibraryMakers(t)
	named := reach.Named(t.typ)
	if t.IsAny() {
		f.addSamples()
	}
	if t.IsAny() || t.Name == "error" || named == nil || named.Obj().Pkg() == nil || f.Runtime(named.Obj().Pkg().Path()) != "" {
		return
	}
	var packages []*types.Package
	for _, pkg := range f.Scope {
		packages = append(packages, pkg.Types)
	}
	if own := named.Obj().Pkg(); f.isStandard(own) && !t.Has("ServeHTTP") {
		return
	} else if !f.isStandard(own) && f.inScope(own.Path()) == nil {
		packages = append(packages, own)
	}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if obj := pkg.Scope().Lookup(name); obj.Exported() || f.isHomemade(named) && pkg.Path() == named.Obj().Pkg().Path() {
				f.addIfMakes(obj, t, named)
			}
		}
	}
}

func (f *finder) addIfMakes(obj types.Object, t *Type, named *types.Named) {
	gives := func(result types.Type) bool {
		if other := reach.Named(result); other == nil || other.Obj().Pkg() == nil {
			return false
		} else if other.TypeArgs().Len() > 0 || other.TypeParams().Len() > 0 {
			return reach.Key(other.Obj()) == reach.Key(named.Obj())
		}
		fit := FitOf(f.typeOf(result), t)
		return fit != NoFit && fit != Asserted
	}
	returns := func(fn *types.Func) bool {
		return slices.ContainsFunc(slices.Collect(fn.Signature().Results().Variables()), func(v *types.Var) bool { return gives(v.Type()) })
	}
	switch obj := obj.(type) {
	case *types.Func:
		if returns(obj) {
			f.addFunction(obj, Function)
		}
	case *types.Var:
		if gives(obj.Type()) && obj.Exported() {
			f.addVariable(obj)
		}
	case *types.TypeName:
		for _, owner := range f.instances(obj) {
			for _, held := range []types.Type{owner, types.NewPointer(owner)} {
				if t.Kind == reflect.Interface && !types.IsInterface(owner) && gives(held) {
					f.need(f.typeOf(held))
					break
				}
			}
			for selection := range methodsOf(owner).Methods() {
				if fn := selection.Obj().(*types.Func); t.Kind != reflect.Interface && fn.Exported() && returns(fn) {
					f.addMethod(owner, fn)
				}
			}
		}
	}
}

func methodsOf(named *types.Named) *types.MethodSet {
	if types.IsInterface(named) {
		return types.NewMethodSet(named)
	}
	return types.NewMethodSet(types.NewPointer(named))
}

// use adds what a caller can do with a value of t.
func (f *finder) use(t *Type) {
	if t.Kind == reflect.Pointer && !t.IsNamed() {
		t = t.Elem
	}
	if t.isUsed || t.Kind == reflect.Invalid {
		return
	}
	t.isUsed = true
	f.addLibraryUsers(t)
	named, ok := t.typ.(*types.Named)
	if !ok || named.Obj().Pkg() == nil || f.Runtime(named.Obj().Pkg().Path()) != "" {
		return
	}
	for selection := range methodsOf(named).Methods() {
		fn := selection.Obj().(*types.Func)
		if f.isStandard(named.Obj().Pkg()) && isStandardUser(named, fn) || !f.isStandard(named.Obj().Pkg()) && (fn.Exported() || f.isEntry(fn)) {
			f.addMethod(named, fn)
		}
	}
	if t.Kind == reflect.Struct && f.inScope(named.Obj().Pkg().Path()) != nil {
		f.addFields(t, named)
	}
}

// hidePrivateTypes makes a method private if callers never hold a value of its type, but at most an interface.
func (f *finder) hidePrivateTypes() {
	nameOf := func(t *Type) string { return strings.TrimLeft(t.Name, "*[]") }
	held := make(map[string]bool)
	isHidden := func(fn *Func) bool {
		return fn.Role == Method && f.Host.Types.Name() != "main" && !f.isPublic(fn.Params[0].Type) && !held[nameOf(fn.Params[0].Type)]
	}
	for known := -1; known < len(held); {
		known = len(held)
		for _, fn := range f.Funcs {
			for i := 0; i < len(fn.Results) && fn.Role != Action && !fn.IsPrivate && !isHidden(fn); i++ {
				held[nameOf(fn.Results[i])] = true
			}
		}
	}
	for _, fn := range f.Funcs {
		fn.IsPrivate = fn.IsPrivate || isHidden(fn)
	}
}

// connect lists each type's makers and users among all the functions that were found.
func (f *finder) connect() {
	for _, t := range f.order {
		if t.IsStub() || t.IsAny() {
			continue
		}
		isData := t.IsLiteral && (!t.IsNamed() || t.typ == t.typ.Underlying()) && t.Kind != reflect.Pointer
		for _, fn := range f.Funcs {
			if (fn.Role == Method || fn.Key == Respond || fn.Key == AddToHeaders) && slices.Contains([]Fit{AsItIs, Address, Target}, FitOf(t, fn.Params[0].Type)) && (!isData || fn.Picks()) {
				t.Users = append(t.Users, fn)
			}
			for slot, result := range fn.Results {
				fit := FitOf(result, t)
				// Whatever has a String method is no way to make a Stringer.
				isChance := t.Kind == reflect.Interface && result != t && f.isStandardType(t) && !t.Has("ServeHTTP") && fn.Role != Maker && fn.Role != Function
				isField := fn.Role == Method && fn.Object == nil && strings.HasPrefix(fn.Template, "$0.") && !hasPrivateFields(fn.Params[0].Type.Elem)
				if t.isNeeded && !isField && !isData && fit != NoFit && fit != Asserted && !isChance && fn.Role != Setting && fn.Role != Action && !fn.Picks() && (t.Name != "error" || fn.Role == Maker && slot == 0) && (!fn.IsPrivate || !f.isPublic(t)) {
					t.Makers = append(t.Makers, Source{fn, slot})
				}
			}
		}
		for _, held := range f.order {
			if t.Kind == reflect.Interface && held.isNeeded && held.Kind != reflect.Interface && held.isAssignable(t) && f.isPublic(held) && !f.isStandardType(held) && f.isHarmless(held) {
				t.Held = append(t.Held, held)
			}
		}
	}
}

func (f *finder) isStandardType(t *Type) bool {
	named := reach.Named(t.typ)
	return named != nil && (named.Obj().Pkg() == nil || f.isStandard(named.Obj().Pkg()))
}
