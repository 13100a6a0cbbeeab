package traffic

import (
	"strings"
	"testing"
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
