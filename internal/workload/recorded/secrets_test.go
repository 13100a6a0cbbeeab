package recorded

import (
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/rt/value"
)

const secret = "Zq7Rk2VxTb4Wm9Lp"

func text(s string) value.Value { return value.Value{Kind: value.Text, Of: reflect.String, Text: s} }

func fields(pairs ...string) value.Value {
	v := value.Value{Kind: value.Struct}
	for pair := range slices.Chunk(pairs, 2) {
		v.Items = append(v.Items, value.Value{Kind: value.Text, Of: reflect.String, Field: pair[0], Text: pair[1]})
	}
	return v
}

func list(of reflect.Kind, items ...value.Value) value.Value {
	return value.Value{Kind: value.List, Of: of, Items: items}
}

func scrubbed(args ...value.Value) (*Recording, map[string]int) {
	r, s := &Recording{Params: []string{"a", "b"}[:len(args)], Calls: []Call{{Args: args}}}, NewScrubber()
	s.Find(r)
	return r, s.Replace(r)
}

func TestNoSecretIsLeft(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("ann:" + secret))
	cases := []value.Value{
		fields("apiKey", secret), fields("signingKey", secret), fields("password", secret, "copy", base64.StdEncoding.EncodeToString([]byte(secret))), fields("Name", "X-Auth-Token", "Value", secret), fields("RawQuery", "k="+secret),
		list(reflect.Map, text("Authorization"), list(reflect.Slice, text("Basic "+basic))), list(reflect.Map, text("X-Shop-Ticket"), text(secret)),
		list(reflect.Slice, text("tool"), text("--password"), text(secret)),
		{Kind: value.Struct, Items: []value.Value{{Kind: value.List, Of: reflect.Map, Field: "sessions", Items: []value.Value{text(secret), {}}}}},
		{Kind: value.Struct, Items: []value.Value{{Kind: value.Struct, Field: "credentials", Items: fields("value", secret).Items}}},
	}
	for _, line := range []string{
		`GET /find?q=oak&access_token=% HTTP/1.1`, "Cookie: theme=dark; sid=%\r\n", `{"user":"ann","password": "a \" %"}`, `"{\"secret\":\"%\"}"`, "<pwd>%</pwd>",
		"client_secret: '%'", "postgres://ann:%@db.internal/shop", "ann:%@tcp(db:3306)/shop", "sent Bearer % twice", "https://hooks.example.com/services/%",
		"key is ghp_%%", "-----BEGIN PRIVATE KEY-----\n%\n-----END", "name=\"token\"\r\n\r\n%\r\n", "run --api-key % now", "eyJhbGciOiJIUzI1NiJ9.%.%",
		"db:\n  password: correct % battery\n", "db_password=ab&%\nport=5", "secret: |\n  first\n\n  %\nport: 5", "export DB_PASSWORD=a b %",
	} {
		cases = append(cases, text(strings.ReplaceAll(line, "%", secret)))
	}
	for _, v := range cases {
		before := (&Recording{Params: []string{"a"}, Calls: []Call{{Args: []value.Value{v}}}}).Encode(Options{}).Text
		r, replaced := scrubbed(v)
		after := string(r.Encode(Options{}).Text)
		if strings.Contains(after, secret[:8]) || strings.Contains(after, basic) || strings.Contains(after, base64.StdEncoding.EncodeToString([]byte(secret[:9]))) || len(after) != len(before) || len(replaced) == 0 {
			t.Errorf("%s\nbecame\n%s", before, after)
		}
	}
}

func TestATokenThatIsShortOrAWordIsReplaced(t *testing.T) {
	parsed := list(reflect.Slice, fields("token", "("), fields("token", "x"), fields("token", ")"))
	for _, token := range []string{"abc", "hunter2", "swordfish", "SUPERSECRET"} {
		for _, v := range []value.Value{
			fields("Token", token), fields("accessToken", token), list(reflect.Map, text("X-Token"), text(token)),
			text("/find?token=" + token), text(`{"api_token": "` + token + `"}`),
			list(reflect.Slice, fields("authToken", token), fields("authToken", "a"), fields("authToken", "b"), fields("authToken", "c")),
		} {
			r, _ := scrubbed(v, parsed.Clone())
			if after := string(r.Encode(Options{}).Text); strings.Contains(after, token) {
				t.Errorf("%s is left in\n%s", token, after)
			}
		}
	}
	if r, _ := scrubbed(fields("token", secret), parsed); strings.Contains(string(r.Encode(Options{}).Text), secret) {
		t.Error("a long token is left among those of a parser")
	}
}

func TestRunesAreReplaced(t *testing.T) {
	password := list(reflect.Slice)
	for _, r := range "ABé12" {
		password.Items = append(password.Items, value.Value{Kind: value.Number, Of: reflect.Int32, Bits: uint64(r)})
	}
	password.Field = "password"
	r, replaced := scrubbed(value.Value{Kind: value.Struct, Items: []value.Value{password.Clone()}})
	for i, item := range r.Calls[0].Args[0].Items[0].Items {
		if item.Bits == password.Items[i].Bits || replaced["password"] != 1 {
			t.Errorf("rune %d is still %c; replaced %v", i, item.Bits, replaced)
		}
	}
}

func TestASettingEndsWhereTheNextBegins(t *testing.T) {
	for before, kept := range map[string]string{"password=" + secret + "&user=ann": "&user=ann", "secret: >\n  " + secret + "\nport: 5": "\nport: 5"} {
		if after := NewScrubber().Text(before); !strings.HasSuffix(after, kept) || strings.Contains(after, secret) {
			t.Errorf("%q became %q", before, after)
		}
	}
}

func TestASecretHasOneStandIn(t *testing.T) {
	r, replaced := scrubbed(fields("Authorization", "Bearer "+secret), fields("expected", secret, "line", "<"+secret+">"))
	args := r.Calls[0].Args
	standIn := args[1].Items[0].Text
	if standIn == secret || args[0].Items[0].Text != "Bearer "+standIn || args[1].Items[1].Text != "<"+standIn+">" || !reflect.DeepEqual(replaced, map[string]int{"Authorization": 1}) {
		t.Errorf("got %+v, and %v", args, replaced)
	}
}

func TestOrdinaryDataStays(t *testing.T) {
	for _, v := range []value.Value{
		list(reflect.Slice, fields("token", "func"), fields("token", "("), fields("token", "x"), fields("token", ")"), fields("token", "continue")),
		fields("nextToken", "x", "author", "Ann Example", "key", "colour", "path", "/usr/share/dict/words"),
		text(`GET /orders/3f2b8c1e-9a4d-4c7e-b1a2-0e9d8c7b6a5f?q=walnut+table&page=2 {"tokenCount": 12345678, "authorized": true} at 12:30:05 ann@example.com`),
	} {
		if r, replaced := scrubbed(v.Clone()); !reflect.DeepEqual(r.Calls[0].Args[0], v) {
			t.Errorf("got %+v, after %v", r.Calls[0].Args[0], replaced)
		}
	}
}

func TestAStandInKeepsTheShape(t *testing.T) {
	shape := func(s string) string {
		for pattern, class := range map[string]string{"[0-9]": "0", "[a-z]": "a", "[A-Z]": "A"} {
			s = regexp.MustCompile(pattern).ReplaceAllString(s, class)
		}
		return s
	}
	property.Check(t, func(t *rapid.T) {
		in := rapid.StringMatching(`[0-9A-Za-z][0-9A-Za-z._=/ -]{0,30}`).Draw(t, "secret")
		if out := newScrambler().scramble(in); shape(out) != shape(in) || out[0] == in[0] {
			t.Fatalf("got %q", out)
		}
	})
}

func TestAnyTextKeepsItsLength(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		in := string(property.Damage(t, []byte(`Cookie: a=b;c=%zz {"password":"é\u00e9\"","pin": 1234} Authorization: Basic YTpi --token x <secret>`)))
		if r, _ := scrubbed(text(in), fields("password", in)); len(r.Calls[0].Args[0].Text) != len(in) || len(r.Calls[0].Args[1].Items[0].Text) != len(in) {
			t.Fatalf("got %+v", r.Calls)
		}
	})
}

func TestAFewCallsKeepTheMixOfCosts(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		took := slices.Repeat([]time.Duration{time.Microsecond}, 1500)
		for i := range 150 {
			took[i] = time.Millisecond
		}
		took = rapid.Permutation(took).Draw(t, "calls")
		n, costly := 10*rapid.IntRange(1, 100).Draw(t, "tens"), 0
		chosen := Thin(took, n)
		for _, i := range chosen {
			costly += int(took[i] / time.Millisecond)
		}
		if len(slices.Compact(chosen)) != n || costly != n/10 {
			t.Fatalf("%d of %d are costly", costly, len(chosen))
		}
	})
}
