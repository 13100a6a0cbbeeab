package files

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestARecordingCutAnywhereAndJoinedLosesNothingInSilence(t *testing.T) {
	content, want := threeRecords(t)
	for size := len(content); size > 0; size-- {
		alone, _ := recovered(t, content[:size], FormatGor)
		got, damaged := recovered(t, slices.Concat(content[:size], content), FormatGor)
		if !slices.Equal(got, slices.Concat(alone, want)) {
			t.Fatalf("cut after %q: %q, and %d damaged", content[:size], got, damaged)
		}
	}
}

func TestRecordsWithNoMarkBetweenThem(t *testing.T) {
	const get, mark = "1 a1 1231 0\nGET /a HTTP/1.1\r\nHost: h\r\n\r\n", "\n" + gorMark + "\n"
	withBody := func(head, body string) string {
		return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", head, len(body), body)
	}
	for _, c := range []struct {
		name, text string
		requests   int
		damaged    int64
	}{
		{"none at all", get + get + "\ufeff" + get, 3, 0},
		{"after a body", withBody("1 b 1 0\nPOST / HTTP/1.1", "n=1") + get + mark, 2, 0},
		{"after a response", get + mark + "2 a1 1232 9\nHTTP/1.1 200 OK\r\n\r\nhi" + get + mark, 2, 0},
		{"after a body that is cut", strings.TrimSuffix(withBody("1 b 1 0\nPOST / HTTP/1.1", "n=12345"), "345") + get + mark, 1, 1},
		{"before something else", get + "what?" + mark, 1, 1},
		{"a record in a request's body", withBody("1 b 1 0\nPOST / HTTP/1.1", get) + mark, 1, 0},
		{"a record in a response's body", withBody("2 b 1 0\nHTTP/1.1 200 OK", get) + mark, 0, 0},
	} {
		if got, damaged := recovered(t, []byte(c.text), FormatAny); len(got) != c.requests || damaged != c.damaged {
			t.Errorf("%s: %q, and %d damaged", c.name, got, damaged)
		}
	}
}

func TestJoinedCapturesAndTargets(t *testing.T) {
	capture := func(seq uint32, request string) []byte {
		return capturePackets(t, []segment{{seq: seq, syn: true}, {seq: seq + 1, payload: request}}, false)
	}
	if got, damaged := recovered(t, slices.Concat(capture(1, streamed[0]), capture(900, streamed[3])), FormatAny); len(got) != 2 || damaged != 0 {
		t.Errorf("%q, and %d damaged", got, damaged)
	}
	for _, text := range []string{"GET http://h/aGET http://h/b", "http://h/aPOST http://h/b", "GET http://h/\nAccept: */*GET http://h/b"} {
		if _, err := parseTargets(text); err == nil || !strings.Contains(err.Error(), "joined") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestDamageThatMayHideManyRequests(t *testing.T) {
	records, _ := threeRecords(t)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	w.Write(records)
	w.Close()
	capture := capturePackets(t, []segment{{seq: 1, payload: streamed[0]}}, false)
	for name, c := range map[string]struct {
		content []byte
		want    bool
	}{
		"cut short":             {records[:len(records)-20], false},
		"compressed, cut short": {zipped.Bytes()[:zipped.Len()-8], false},
		"mostly overwritten":    {slices.Concat(records, make([]byte, 5000)), true},
		"no longer gzip":        {slices.Concat(zipped.Bytes(), records), true},
		"a capture cut short":   {capture[:len(capture)-5], false},
		"a capture out of step": {slices.Concat(capture, records), true},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, c.content, 0o666); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path, FormatAny)
		if err != nil {
			t.Fatal(err)
		}
		for range f.Requests() {
		}
		if f.Close(); f.Damaged != 1 || f.IsMuchLost != c.want {
			t.Errorf("%s: %d damaged; much lost: %v", name, f.Damaged, f.IsMuchLost)
		}
	}
}
