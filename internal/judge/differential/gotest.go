package differential

import (
	"fmt"
	"go/format"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// An assertion is what the old code does at the end of a counterexample.
type assertion struct {
	expression, want string
	varies           bool // so the test can only show the answer
	panics           bool // want is how the last step panics
}

// A testWriter turns cases into Go source.
type testWriter struct {
	harness *harness
	lines   []string
	types   map[string]string // of the variables so far
	bytes   []string          // the variables that hold a []byte
}

// write returns the statements of cases, up to a step of the last, and a test
// that passes on the old code and fails on the new.
func (w *testWriter) write(function string, cases []driver.Case, lastStep int, a *assertion) (input, test string) {
	var earlier []string
	for i, c := range cases {
		w.lines, w.types, w.bytes = nil, map[string]string{}, nil
		if i < len(cases)-1 {
			w.steps(c.Steps, "")
			earlier = append(earlier, "func() {\ndefer func() { _ = recover() }()\n"+strings.Join(w.lines, "\n")+"\n}()")
		}
	}
	steps := cases[len(cases)-1].Steps
	check := ""
	if a != nil && !a.panics {
		// The driver names the types of the package under test in full.
		expression := strings.NewReplacer(".("+w.harness.pkg.Listed.Name+".", ".(", ".(*"+w.harness.pkg.Listed.Name+".", ".(*", "["+w.harness.pkg.Listed.Name+".", "[").Replace(a.expression)
		check = fmt.Sprintf("if have, want := fmt.Sprintf(\"%%#v\", %s), %s; have != want {\nt.Errorf(\"%%s is %%s, and was %%s\", %s, have, want)\n}",
			expression, quote(a.want), quote(expression))
		if a.varies {
			check = fmt.Sprintf("// A part of the answer varies from run to run, so compare by eye.\nt.Logf(\"now %%#v, and before %%s\", %s, %s)", expression, quote(a.want))
		}
	}
	w.steps(steps[:min(lastStep+1, len(steps))], check)
	if lastStep == len(steps) {
		for _, name := range w.bytes {
			w.lines = append(w.lines, fmt.Sprintf(`copy(%[1]s, strings.Repeat("#", len(%[1]s)))`, name))
		}
	}
	input = strings.Join(append(earlier, w.lines...), "\n")
	body := input + "\n" + check
	if a != nil && a.panics && a.want != "" {
		condition := `r == nil`
		if message, explicit := strings.CutPrefix(a.want, "panic("); explicit {
			condition = "fmt.Sprint(r) != " + strings.TrimSuffix(message, ")")
		}
		body = fmt.Sprintf("defer func() {\nif r := recover(); %s {\nt.Errorf(\"recovered %%v, and before: %%s\", r, %s)\n}\n}()\n%s", condition, quote(a.want), input)
	}
	name := "Test" + titled(function) + "IsUnchanged"
	return tidy(input), tidy(fmt.Sprintf("package %s\n\nimport (\n%s)\n\nfunc %s(t *testing.T) {\n%s\n}\n", w.harness.pkg.Listed.Name, w.imports(body), name, strings.TrimSpace(body)))
}

var (
	notLetters = regexp.MustCompile(`[^\pL\pN]+`)
	quoted     = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`")
	qualifier  = regexp.MustCompile(`(?:^|[^\w.])([a-z]\w*)\.[A-Z]`)
)

func titled(function string) string {
	name := ""
	for _, word := range notLetters.Split(function, -1) {
		if word != "" {
			runes := []rune(word)
			name += strings.ToUpper(string(runes[0])) + string(runes[1:])
		}
	}
	return name
}

func tidy(code string) string {
	if formatted, err := format.Source([]byte(code)); err == nil {
		return string(formatted)
	}
	return code
}

func quote(text string) string {
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

func (w *testWriter) imports(body string) string {
	known := map[string]string{"httptest": "net/http/httptest", "http": "net/http", "url": "net/url", "iotest": "testing/iotest"}
	for _, name := range strings.Fields("bufio bytes context errors fmt io math regexp strings time") {
		known[name] = name
	}
	maps.Copy(known, w.harness.packages)
	paths := []string{`"testing"` + "\n"}
	for _, m := range qualifier.FindAllStringSubmatch(quoted.ReplaceAllString(body, `""`), -1) {
		if path := known[m[1]]; path != "" && w.types[m[1]] == "" {
			paths = append(paths, strconv.Quote(path)+"\n")
		}
	}
	slices.Sort(paths)
	return strings.Join(slices.Compact(paths), "")
}

// steps writes statements, with variables only for what is used again, by
// later steps or by check.
func (w *testWriter) steps(steps []driver.Step, check string) {
	for i, step := range steps {
		usedLater := func(name string) bool {
			return regexp.MustCompile(`\b`+name+`(Calls)?\b`).MatchString(quoted.ReplaceAllString(check, "")) ||
				slices.ContainsFunc(steps[i+1:], func(later driver.Step) bool { return refersTo(later, name) })
		}
		var args []string
		for _, arg := range step.Args {
			text := arg.Name
			if _, declared := w.types[arg.Name]; !declared {
				text = w.value(arg.Value, arg.Name)
				if isBytes := arg.Value.Kind == driver.Text && arg.Value.Type == "[]byte"; usedLater(arg.Name) || isBytes && check != "" || arg.Name == "recv" && arg.Value.Kind != driver.Variable {
					w.lines = append(w.lines, arg.Name+" := "+typed(text, arg.Value))
					if w.types[arg.Name], text = arg.Value.Type, arg.Name; isBytes {
						w.bytes = append(w.bytes, arg.Name)
					}
				}
			}
			args = append(args, text)
		}
		function := step.Function
		if function[0] == '(' {
			function, args = "("+args[0]+")"+function[strings.LastIndex(function, "."):], args[1:]
			function = plainReceiver.ReplaceAllString(function, "$1")
		} else if step.Serves {
			function += ".ServeHTTP"
		}
		if step.Variadic {
			args[len(args)-1] += "..."
		}
		call := function + "(" + strings.Join(args, ", ") + ")"
		names := slices.Clone(step.Results)
		for j, name := range names {
			if name == "_" || !usedLater(name) {
				names[j] = "_"
			} else {
				w.types[name] = step.ResultType
			}
		}
		if slices.ContainsFunc(names, func(name string) bool { return name != "_" }) {
			call = strings.Join(names, ", ") + " := " + call
		}
		w.lines = append(w.lines, call)
	}
}

var plainReceiver = regexp.MustCompile(`^\(&?(\w+)\)`)

func refersTo(step driver.Step, name string) bool {
	var within func(v driver.Value) bool
	within = func(v driver.Value) bool {
		return v.Kind == driver.Variable && v.Name == name || slices.ContainsFunc(v.Items, within)
	}
	return step.Function == name || slices.ContainsFunc(step.Args, func(arg driver.Argument) bool { return arg.Name == name || within(arg.Value) })
}

// typed gives a constant or nil its type, for a variable's declaration.
func typed(text string, v driver.Value) string {
	if text == "nil" {
		return "(" + v.Type + ")(nil)"
	}
	if (v.Kind == driver.Number || v.Kind == driver.Text || v.Kind == driver.Zero) && !strings.HasPrefix(text, v.Type) && v.Type != "string" && v.Type != "int" {
		return v.Type + "(" + text + ")"
	}
	return text
}

func (w *testWriter) value(v driver.Value, variable string) string {
	var items []string
	if v.Kind != driver.Supplied {
		for _, item := range v.Items {
			items = append(items, w.value(item, variable))
		}
	}
	switch v.Kind {
	case driver.Number:
		return number(v)
	case driver.Text:
		if v.Shape == driver.BytesShape {
			return v.Type + "(" + quote(v.Text) + ")"
		}
		return quote(v.Text)
	case driver.Map:
		var pairs []string
		for i := len(items) - 2; i >= 0; i -= 2 { // of equal keys, the last counts
			if !slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, items[i]+": ") }) {
				pairs = slices.Insert(pairs, 0, items[i]+": "+items[i+1])
			}
		}
		return v.Type + "{" + strings.Join(pairs, ", ") + "}"
	case driver.Struct, driver.List:
		for i, name := range v.Names {
			items[i] = name + ": " + items[i]
		}
		return v.Type + "{" + strings.Join(items, ", ") + "}"
	case driver.Pointer:
		if strings.HasSuffix(items[0], "}") {
			return "&" + items[0]
		}
		return fmt.Sprintf("&[]%s{%s}[0]", v.Items[0].Type, items[0])
	case driver.Dynamic:
		return typed(items[0], v.Items[0])
	case driver.Variable:
		if have := w.types[v.Name]; have == "*"+v.Type {
			return "*" + v.Name
		} else if "*"+have == v.Type {
			return "&" + v.Name
		}
		return v.Name
	case driver.Supplied:
		return w.supplied(v, variable)
	}
	return map[driver.Shape]string{
		driver.BoolShape: "false", driver.StringShape: `""`, driver.SignedShape: "0", driver.UnsignedShape: "0", driver.FloatShape: "0",
		driver.CompositeShape: v.Type + "{}", driver.NilShape: "nil", driver.BytesShape: "nil",
	}[v.Shape]
}

func number(v driver.Value) string {
	switch f := math.Float64frombits(v.Bits); {
	case v.Shape == driver.BoolShape:
		return strconv.FormatBool(v.Bits != 0)
	case v.Shape == driver.SignedShape:
		return strconv.FormatInt(int64(v.Bits), 10)
	case v.Shape == driver.UnsignedShape:
		return strconv.FormatUint(v.Bits, 10)
	case math.IsNaN(f):
		return v.Type + "(math.NaN())"
	case math.IsInf(f, 0):
		return fmt.Sprintf("%s(math.Inf(%.0f))", v.Type, math.Copysign(1, f))
	case f == 0 && math.Signbit(f):
		return v.Type + "(math.Copysign(0, -1))"
	default:
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
}

func (w *testWriter) supplied(v driver.Value, variable string) string {
	text := quote(v.Text)
	reader := "strings.NewReader(" + text + ")"
	switch v.Name {
	case driver.Reader:
		if v.Bits == 1 {
			reader = "iotest.OneByteReader(" + reader + ")"
		}
		return "io.NopCloser(" + reader + ")"
	case driver.Writer:
		if v.Bits == 1 {
			return "func() io.WriteCloser { r, w := io.Pipe(); r.Close(); return w }()"
		}
		if strings.Contains(v.Type, "Closer") {
			return "&struct {\nbytes.Buffer\nio.Closer\n}{Closer: io.NopCloser(nil)}"
		}
		return "new(bytes.Buffer)"
	case driver.Context:
		if v.Bits == 1 {
			return "func() context.Context { ctx, cancel := context.WithCancel(context.Background()); cancel(); return ctx }()"
		}
		return "context.Background()"
	case driver.Request:
		request := fmt.Sprintf("httptest.NewRequest(%q, %q, strings.NewReader(%s))", v.Items[0].Text, v.Items[1].Text, quote(v.Items[2].Text))
		if len(v.Items) == 3 {
			return strings.Replace(request, `strings.NewReader(""))`, "nil)", 1)
		}
		request = "func() *http.Request {\nr := " + request
		for i := 3; i+1 < len(v.Items); i += 2 {
			request += fmt.Sprintf("\nr.Header.Add(%q, %q)", v.Items[i].Text, v.Items[i+1].Text)
		}
		return request + "\nreturn r\n}()"
	case driver.Callback:
		return "nil /* in hotline's run, " + variable + " was a " + v.Type + " that it supplied */"
	}
	return map[string]string{
		driver.SeekReader:   reader,
		driver.BufioReader:  "bufio.NewReader(" + reader + ")",
		driver.Buffer:       "bytes.NewBufferString(" + text + ")",
		driver.Builder:      "func() *strings.Builder { b := new(strings.Builder); b.WriteString(" + text + "); return b }()",
		driver.Error:        "errors.New(" + text + ")",
		driver.Time:         fmt.Sprintf("time.Unix(0, %d).UTC()", int64(v.Bits)),
		driver.URL:          "func() *url.URL { u, _ := url.Parse(" + text + "); return u }()",
		driver.Regexp:       "regexp.MustCompile(" + text + ")",
		driver.Response:     "httptest.NewRecorder()",
		driver.InnerHandler: "http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.URL.String()+" + text + ") })",
	}[v.Name]
}
