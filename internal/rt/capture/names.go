//go:build go1.22

package capture

// This file decides which types, functions and variables a test in the function's package can name.

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/rt/value"
)

// nameOf returns the import path and the name of a declared type, without its type arguments.
func (f *function) nameOf(t reflect.Type) string {
	name, _, _ := strings.Cut(t.Name(), "[")
	return f.importPath(t.PkgPath()) + "." + name
}

func (f *function) importPath(path string) string {
	if path == "main" {
		return f.Main
	}
	return path
}

func splitName(name string) (path, last string) {
	dot := strings.LastIndex(name, ".")
	return name[:dot], name[dot+1:]
}

func (f *function) isUsers(path string) bool {
	return slices.ContainsFunc(f.Modules, func(module string) bool { return strings.HasPrefix(path+"/", module+"/") })
}

func (f *function) isStandard(path string) bool {
	host, _, _ := strings.Cut(path, "/")
	return !strings.Contains(host, ".") && !f.isUsers(f.importPath(path))
}

func (f *function) canName(name string) bool {
	path, last := splitName(name)
	if path == f.Package {
		return true
	}
	initial, _ := utf8.DecodeRuneInString(last)
	internal := strings.LastIndex("/"+path+"/", "/internal/")
	isHidden := internal == 0 || internal > 0 && !strings.HasPrefix(f.Package+"/", path[:internal]) || strings.HasPrefix(path, "vendor/") || strings.HasSuffix(path, "_test")
	return unicode.IsUpper(initial) && !isHidden && !f.isUnimportable[path]
}

// spell returns nil for a type that cannot be named.
func (f *function) spell(t reflect.Type) *value.Type {
	if t.PkgPath() != "" {
		name := f.nameOf(t)
		path, last := splitName(name)
		if last != t.Name() || !f.canName(name) || f.isUsers(path) && !f.isOwnType[name] {
			return nil
		}
		return &value.Type{Name: name}
	}
	spelled := &value.Type{Kind: t.Kind()}
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return nil
	case reflect.Interface, reflect.Struct:
		if t.Name() == "error" {
			return &value.Type{Name: "error"}
		} else if t.NumMethod() > 0 || t.Kind() == reflect.Struct && t.NumField() > 0 {
			return nil
		}
	case reflect.Map:
		if spelled.Key = f.spell(t.Key()); spelled.Key == nil {
			return nil
		}
		fallthrough
	case reflect.Pointer, reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Array {
			spelled.Len = t.Len()
		}
		if spelled.Elem = f.spell(t.Elem()); spelled.Elem == nil {
			return nil
		}
	}
	return spelled
}

// funcValue names a declared function. A closure has state that reflection cannot reach.
func (w *walk) funcValue(v reflect.Value) value.Value {
	if fn := runtime.FuncForPC(v.Pointer()); fn != nil {
		file, _ := fn.FileLine(fn.Entry())
		slash := strings.LastIndex(fn.Name(), "/") + 1
		pkg, last, _ := strings.Cut(fn.Name()[slash:], ".")
		name := w.importPath(strings.ReplaceAll(fn.Name()[:slash]+pkg, "%2e", ".")) + "." + last
		if !strings.ContainsAny(last, ".[") && w.canName(name) && !strings.HasSuffix(file, "_test.go") {
			return w.made(MakeFunc, name)
		}
	}
	return unknown("a closure")
}
