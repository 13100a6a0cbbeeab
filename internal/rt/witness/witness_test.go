package witness

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

type item struct {
	Price  int
	Tags   map[string]bool
	Next   *item
	Sold   map[int]time.Time
	hidden string
}

func find() (found []item, err error) {
	defer Returned("find", &found, &err)
	return []item{{Price: 3, Tags: map[string]bool{"b": true, "a": false}, Sold: map[int]time.Time{2: time.Unix(0, 0).UTC(), 1: time.Unix(1, 5).UTC()}, hidden: "x"}}, errors.New("no more")
}

func TestARecordHasWhatOtherPackagesCanSee(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	logPath = path
	state.file = nil
	_, _ = find()
	content, _ := os.ReadFile(path)
	var record Record
	if err := json.Unmarshal(content, &record); err != nil {
		t.Fatal(err)
	}
	got := make(map[string]string)
	for path, part := range record.Parts {
		got[path] = part.Start
	}
	want := map[string]string{
		"result 1": "1 items", "result 1[].Price": "3", "result 1[].Next": "nil",
		"result 1[].Tags": "2 keys", "result 1[].Tags keys": `"a" "b"`, "result 1[].Tags[]": "false true",
		"result 1[].Sold": "2 keys", "result 1[].Sold keys": "1 2", "result 1[].Sold[]": "1970-01-01T00:00:01.000000005Z 1970-01-01T00:00:00Z",
		"result 2": "set",
	}
	if record.Function != "find" || record.Call != 1 || !maps.Equal(got, want) {
		t.Errorf("call %d of %s: %q", record.Call, record.Function, got)
	}
}

func TestTheFolderOfTheBinaryIsHidden(t *testing.T) {
	binary, _ := filepath.Abs(os.Args[0])
	if got, want := quote("usage: "+binary), quote("usage: "+filepath.Join("0", filepath.Base(binary))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
