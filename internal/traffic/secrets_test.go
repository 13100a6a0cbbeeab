package traffic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func TestCredentialsAreMaskedWhereverTheyStand(t *testing.T) {
	for _, c := range []struct{ query, kind, body string }{
		{query: "api%5Fkey=sesame&pageToken=kept&sig=sesame"},
		{query: "next=%2Fx%3Ftoken%3Dsesame%26a%3Dkept"},
		{body: `{"credentials": {"pass": "sesame"}, "token": ["sesame"], "user.password": "sesame", "secretary": "kept"}`},
		{body: `[{"session_id": "sesame-sesame-sesame", "password": 424242, "token_type": "kept"}]`},
		{body: `{"a": "kept", "password": "sesame", "cut`},
		{kind: "multipart/form-data; boundary=b", body: "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\nkept\r\n--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\nsesame\r\n--b--\r\n"},
	} {
		u, err := ParseURL("http://h/?" + c.query)
		if err != nil {
			t.Fatal(err)
		}
		r := Masked(Request{URL: u, Header: Header{{"Content-Type", c.kind}}, Body: []byte(c.body)})
		if all := r.URL.String() + string(r.Body); strings.Contains(all, "sesame") || strings.Contains(all, "424242") || !strings.Contains(all, "kept") {
			t.Error(all)
		}
	}
	for _, value := range []string{"/cb?a=kept&access_token=sesame", `{"access_token":"sesame","a":"kept"}`, "see https://ann:sesame@h/kept"} {
		if got := MaskText(value); strings.Contains(got, "sesame") || !strings.Contains(got, "kept") {
			t.Error(got)
		}
	}
}

const (
	form          = "application/x-www-form-urlencoded"
	multipartForm = "multipart/form-data; boundary=b"
)

func part(disposition, content string) string {
	return "--b\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
}

// A place is a request with a SECRET in it, and what is left of that.
type place struct{ target, field, kind, body, want string }

var places = []place{
	{target: "/a?item=7&zork=SECRET&q=oak", want: "/a?item=7&zork=REDACTED&q=oak"},
	{target: "/a?q=SECRET&id=SECRET&SECRET&SECRET=1", want: "/a?q=REDACTED&id=REDACTED&REDACTED&REDACTED"},
	{target: "/a?item=7;zork=SECRET", want: "/a?item=REDACTED"},
	{target: "/a%2Fb/hooks/SECRET/c;zork=SECRET", want: "/a%2Fb/hooks/REDACTED/c;zork=REDACTED"},
	{target: "/?next=https%3A%2F%2Fann%3ASECRET%40h%2F%3Fzork%3DSECRET", want: "https%3A%2F%2Fh%2F%3Fzork%3DREDACTED"},
	{target: `/?variables={"item":7,"zork":"SECRET"}`, want: url.QueryEscape(`{"item":7,"zork":"REDACTED"}`)},
	{field: "X-Zork: SECRET", want: "X-Zork: REDACTED"},
	{field: "Cookie: zork=SECRET", want: "Cookie: REDACTED"},
	{field: "Referer: http://h/a?q=oak&zork=SECRET#zork=SECRET", want: "http://h/a?q=oak&zork=REDACTED#zork=REDACTED"},
	{kind: "text/plain; zork=SECRET", want: "text/plain; zork=REDACTED"},
	{kind: form, body: "q=red oak&zork=SECRET\n", want: "q=red oak&zork=REDACTED\n"},
	{body: `{"item": 7, "zork": ["SECRET", {"note": "use SECRET"}], "SECRET": 1}`, want: `{"item": 7, "zork": ["REDACTED", {"note": "REDACTED"}], "REDACTED1": 1}`},
	{body: `{"zork": "{\"item\":7,\"zork\":\"SECRET\"}"}`, want: `{\"item\":7,\"zork\":\"REDACTED\"}`},
	{body: `{"item": 7} SECRET`, want: `{"item": 7}REDACTED`},
	{body: `{"item": 7, "zork": "SECRET`, want: `{"item": 7, "zork"REDACTED`},
	{kind: "text/xml", body: `<?xml version="1.0"?><s:a xmlns:s="urn:x9z8y7" n='1'><item>7</item><!-- SECRET --><zork zork="SECRET"/><b><![CDATA[SECRET]]></b></s:a>`,
		want: `<?xml version="1.0"?><s:a xmlns:s="urn:x9z8y7" n='1'><item>7</item><zork zork="REDACTED"/><b>REDACTED</b></s:a>`},
	{body: `<a><password><b>oak</b></password><field name="pin" value="1">2</field></a>`, want: `<b>REDACTED</b></password><field name="pin" value="REDACTED">REDACTED</field>`},
	{body: `<!DOCTYPE a [<!ENTITY b "SECRET">]><a/>`, want: "\r\n\r\nREDACTED\n"},
	{kind: "application/graphql", body: "{ item(id: 7, zork: \"SECRET\", b: \"\"\"SECRET\"\"\") { name } } # SECRET", want: `{ item(id: 7, zork: "REDACTED", b: "REDACTED") { name } }`},
	{body: `{"query": "mutation M($pin: Int = 12) { login(q: \"oak\", password: \"oak\", auth: {a: 1}, zork: SECRET) { token: id } }"}`,
		want: `mutation M($pin: Int = 0) { login(q: \"oak\", password: \"REDACTED\", auth: {a: 0}, zork: REDACTED) { token: id } }`},
	{kind: multipartForm, body: "SECRET\r\n" + part(`name="q"`, "oak") + part(`name=zork`, "SECRET") + part(`name="file"; filename="SECRET"`, "a: SECRET") + "--b--\r\nSECRET",
		want: part(`name="q"`, "oak") + part(`name=zork`, "REDACTED")},
	{kind: multipartForm, body: part(`name="q"`, "SECRET"), want: "\r\n\r\nREDACTED\n"},
	{kind: "application/x-protobuf", body: "\x0a\x0cSECRET", want: "\r\n\r\nREDACTED\n"},
	{kind: "application/yaml", body: "user: ann\nzork: SECRET\n", want: "\r\n\r\nREDACTED\n"},
	{field: "Content-Encoding: lzma", body: `{"q": "SECRET"}`, want: "Host: h\r\nContent-Length: 8\r\n\r\nREDACTED\n"},
	{field: "Content-Encoding: gzip", body: `{"q": "SECRET"}`, want: "Host: h\r\nContent-Length: 8\r\n\r\nREDACTED\n"},
}

func (p place) with(secret string) Request {
	fill := strings.NewReplacer("SECRET", secret).Replace
	u, err := ParseURL("http://h" + fill(p.target))
	if err != nil {
		panic(err)
	}
	r := Request{Method: "POST", URL: u, Body: []byte(fill(p.body))}
	if field, err := ParseField(fill(p.field)); err == nil {
		r.Header = append(r.Header, field)
	}
	if p.kind != "" {
		r.Header = append(r.Header, Field{"Content-Type", fill(p.kind)})
	}
	return r
}

// recorded returns all that a recording keeps of a request.
func recorded(r Request) string {
	text := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: %s\r\n", r.Method, r.URL.RequestURI(), r.URL.Host)
	for _, f := range r.Header {
		text += f.Name + ": " + f.Value + "\r\n"
	}
	if len(r.Body) > 0 {
		text += fmt.Sprintf("Content-Length: %d\r\n", len(r.Body))
	}
	return text + "\r\n" + string(r.Body) + "\n"
}

func TestASecretIsMaskedWhateverItsName(t *testing.T) {
	const secret = "Zq7Rk2Vx9Tb4"
	for _, p := range places {
		r := p.with(secret)
		before := recorded(r)
		if got := recorded(Masked(r)); strings.Contains(got, secret) || !strings.Contains(got, p.want) {
			t.Errorf("want %q in:\n%s", p.want, got)
		}
		if recorded(r) != before {
			t.Errorf("the request itself has changed:\n%s", recorded(r))
		}
	}
}

// madeUp draws a key as a service would issue it.
func madeUp(t *rapid.T) string {
	const small, capital, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	alphabet := rapid.SampledFrom([]string{small + capital + digits, small + digits, capital + digits, small + capital}).Draw(t, "alphabet")
	random, key := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1)), make([]byte, rapid.IntRange(12, 40).Draw(t, "length"))
	for i := range key {
		key[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(key)
}

func TestNoKeySurvivesAnyPlaceOrDamage(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		secret := madeUp(t)
		for _, p := range places {
			r := p.with(secret)
			if got := recorded(Masked(r)) + Redact(r.URL); strings.Contains(got, secret) {
				t.Fatal(got)
			}
			r.Body = property.Damage(t, r.Body)
			if got := recorded(Masked(r)); strings.Contains(got, secret) {
				t.Fatalf("%q became %s", r.Body, got)
			}
		}
	})
}

func TestAPackedBodyIsMaskedInsideAndStaysPacked(t *testing.T) {
	for encoding, empty := range map[string]string{
		"gzip": "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00", "deflate": "\x78\x9c\x03\x00\x00\x00\x00\x01", "br": "\x3b", "zstd": "",
	} {
		_, pack, err := unpack(encoding, []byte(empty))
		if err != nil {
			t.Fatal(encoding, err)
		}
		r := place{field: "Content-Encoding: " + encoding}.with("")
		r.Body = pack([]byte(`{"item": 7, "zork": "Zq7Rk2Vx9Tb4"}`))
		masked := Masked(r)
		if plain, _, err := unpack(encoding, masked.Body); err != nil || string(plain) != `{"item": 7, "zork": "REDACTED"}` || len(masked.Header) != 1 {
			t.Errorf("%s: %q, %v", encoding, plain, err)
		}
		if r.Body = pack(make([]byte, maxUnpacked+1)); string(Masked(r).Body) != Mask {
			t.Errorf("%s: a body that is too large to read is kept", encoding)
		}
	}
}

func TestOrdinaryRequestsAreKeptByteForByte(t *testing.T) {
	all := []place{
		{target: "/api/v1beta1/users/1234567/orders/550e8400-e29b-41d4-a716-446655440000/@ann/getUserById.json?verbose&q=red+oak%20table&ids=1,2&wood=pine"},
		{target: "/a%2Fb/healthz?from=2026-03-14T15:04:05Z&sort=-createdAt&filter[color]=turquoise&lat=52.370216&pageToken=Zq7Rk2Vx9Tb4&email=ann%40example.com"},
		{field: "User-Agent: Mozilla/5.0 (iPhone) Mobile/15E148", kind: "application/json; charset=utf-8", body: " {\"id\": \"u-1041\", \"imp\": [{\"banner\": {\"w\": 300}, \"bidfloor\": 0.03}],\n" +
			`"site": {"page": "https://example.com/news?p=2"}, "device": {"ip": "10.0.0.7"}, "note": "Leave it at the door, café", "x": [true, null, 1500, 250000]}` + "\n"},
		{field: `SOAPAction: "http://example.com/GetItem"`, body: `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"> <q lang='en'>oak &amp; pine</q><empty/></s:Envelope>`},
		{body: `{"operationName": "Items", "query": "query Items($n: Int!) { items(first: $n, q: \"oak\", sort: PRICE_ASC) { ...Fields } }", "variables": {"n": 7}}`},
		{kind: multipartForm, body: part(`name="item"`, "7") + part(`name="file"; filename="order.json"`, `{"q": "oak"}`) + "--b--\r\n"},
		{field: "X-Tenant: walmart", kind: "text/plain", body: "hello world"},
	}
	bids, err := os.ReadFile("../../examples/bidder/traffic.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(bids)) {
		all = append(all, place{target: strings.TrimSpace(line[strings.Index(line, "/bid"):])})
	}
	for _, p := range all {
		if r := p.with(""); recorded(Masked(r)) != recorded(r) {
			t.Errorf("%s\nbecame\n%s", recorded(r), recorded(Masked(r)))
		}
	}
}

func TestMaskedJSONIsJSONWithTheSameShape(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		members := rapid.MapOf(rapid.SampledFrom([]string{"q", "zork", "password", "Zq7Rk2Vx9Tb4", "Rk2Vx9Tb4Zq7"}), rapid.SliceOf(rapid.String()))
		type document struct {
			Items  []map[string][]string
			Number float64
		}
		sent := document{rapid.SliceOf(members).Draw(t, "items"), rapid.Float64Range(-1e30, 1e30).Draw(t, "number")}
		text, _ := json.Marshal(sent)
		masked := Masked(place{body: string(text)}.with("")).Body
		var got document
		if err := json.Unmarshal(masked, &got); err != nil || !slices.EqualFunc(got.Items, sent.Items, func(a, b map[string][]string) bool { return len(a) == len(b) }) {
			t.Fatalf("%s became %s: %v", text, masked, err)
		}
		if again := Masked(Request{URL: new(url.URL), Body: masked}).Body; !bytes.Equal(again, masked) {
			t.Fatalf("%s became %s", masked, again)
		}
	})
}

func TestURLsThatDifferOnlyInASecretAreToldApart(t *testing.T) {
	var urls []*url.URL
	for _, text := range []string{"h/?zork=4821", "h/?q=oak&zork=4821", "h/?zork=4822", "h/?zork=4821", "ann:a@h/", "ann:b@h/"} {
		u, _ := ParseURL("http://" + text)
		urls = append(urls, u)
	}
	const want = "[http://h/?zork=REDACTED#1 http://h/?q=oak&zork=REDACTED http://h/?zork=REDACTED#2 http://h/?zork=REDACTED#1 http://h/#1 http://h/#2]"
	if got := fmt.Sprint(RedactAll(urls)); got != want {
		t.Error(got)
	}
}

func TestTextIsMaskedAndStillReads(t *testing.T) {
	for text, want := range map[string]string{
		`Get "http://ann:p"w@h/a?zork=sesame&q=oak": refused`: `Get "http://h/a?zork=REDACTED&q=oak": refused`,
		"see http://h:80/@ann, or h:80/?zork=sesame.":         "see http://h:80/@ann, or h:80/?zork=REDACTED.",
	} {
		if got := RedactURLs(text); got != want || RedactURLs(got) != got {
			t.Error(got)
		}
	}
	r := place{target: "/?q=pine&zork=open%20sesame", field: "X-Zork: hunter2", body: `<zork>swordfish</zork>`}.with("")
	if got := Scrub("pine open%20sesame open sesame hunter2 swordfish", ListOf(r).All()); got != "pine REDACTED REDACTED REDACTED REDACTED" {
		t.Error(got)
	}
	args := strings.Fields("serve -addr 127.0.0.1:8080 -v -n=1500 --out a/result.txt -password oak -zork sesame --zork=hunter2 Zq7Rk2Vx9Tb4 -db ann:sesame@tcp(h)/a -db pg://ann:sesame@h/a")
	const want = "serve -addr 127.0.0.1:8080 -v -n=1500 --out a/result.txt -password REDACTED -zork REDACTED --zork=REDACTED REDACTED -db REDACTED -db pg://h/a"
	if got := strings.Join(RedactArguments(args), " "); got != want || ScrubArguments("serve hunter2", args) != "serve REDACTED" {
		t.Error(got)
	}
}

func TestAKeyInAStandardHeaderIsMasked(t *testing.T) {
	if got := RedactField(Field{"Accept", "text/html;q=0.9;zork=Xk39fLq0Zr7TbW2m"}); got != "text/html;q=0.9;zork=REDACTED" {
		t.Error(got)
	}
	for _, f := range []Field{{"Prefer", "return=representation"}, {"Range", "bytes=1048576-2097151"}, {"Forwarded", "for=10.0.0.7;host=shop-frontend.example"}} {
		if got := RedactField(f); got != f.Value {
			t.Error(got)
		}
	}
}

func TestAMaskedRequestIsKnown(t *testing.T) {
	for query, want := range map[string]bool{"wood=walnut": false, "zork=swordfish": true} {
		if r := (Request{URL: &url.URL{Path: "/", RawQuery: query}}); HasMask(Masked(r)) != want {
			t.Error(query)
		}
	}
}

func TestOnlyAGRPCSchemeSparesAPath(t *testing.T) {
	const path = "/hooks/Zk81Qw7Lp02Xv5Tn"
	for origin, isKept := range map[string]bool{"grpc://shop:9090": true, "grpcs://shop": true, "grpc-gateway:8080": false, "grpc": false, "http://grpc": false} {
		if got := RedactText(origin + path); strings.HasSuffix(got, path) != isKept {
			t.Errorf("%s%s is shown as %s", origin, path, got)
		}
	}
}
