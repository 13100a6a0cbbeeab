//go:build go1.22

package driver

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// This file is compiled in only for a program that has net/http already.

func init() {
	suppliers[Response] = func(Value) reflect.Value { return reflect.ValueOf(httptest.NewRecorder()) }
	suppliers[Request] = func(v Value) reflect.Value {
		r := httptest.NewRequest(v.Items[0].Text, v.Items[1].Text, strings.NewReader(v.Items[2].Text))
		for i := 3; i+1 < len(v.Items); i += 2 {
			r.Header.Add(v.Items[i].Text, v.Items[i+1].Text)
		}
		return reflect.ValueOf(r)
	}
	suppliers[InnerHandler] = func(v Value) reflect.Value {
		return reflect.ValueOf(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.URL.String()+v.Text) }))
	}
	specials = append(specials, observeHTTP)
	capturers = append(capturers, captureRequest)
}

func observeHTTP(o *observer, value any, path, expr string) bool {
	switch value := value.(type) {
	case *httptest.ResponseRecorder:
		o.leaf(path+" status", expr+".Code", strconv.Itoa(value.Code))
		// What a client sees is the header as it was at the first write.
		header := value.Result().Header
		var names []string
		for name := range header {
			names = append(names, name)
		}
		slices.Sort(names)
		for _, name := range names {
			o.leaf(path+" header "+name, fmt.Sprintf("%s.Result().Header[%q]", expr, name), fmt.Sprintf("%#v", header[name]))
		}
		o.leaf(path+" body", expr+".Body.String()", strconv.Quote(value.Body.String()))
	case *http.Request:
		// Its other fields only cache what was parsed.
		o.leaf(path, expr+`.Method + " " + `+expr+".URL.String()", strconv.Quote(value.Method+" "+fmt.Sprint(value.URL)))
		o.walk(reflect.ValueOf(&value.Header).Elem(), path+".Header", expr+".Header")
	default:
		return false
	}
	return true
}

func captureRequest(value any) (Value, bool) {
	r, ok := value.(*http.Request)
	if !ok || r.URL == nil {
		return Value{}, false
	}
	var body []byte
	if r.Body != nil && r.ContentLength > 0 && r.ContentLength < longestCapture {
		body, _ = io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	v := Value{Kind: Supplied, Name: Request, Items: []Value{{Kind: Text, Text: r.Method}, {Kind: Text, Text: r.URL.RequestURI()}, {Kind: Text, Text: string(body)}}}
	for name := range r.Header {
		v.Items = append(v.Items, Value{Kind: Text, Text: name}, Value{Kind: Text, Text: r.Header.Get(name)})
	}
	return v, true
}
