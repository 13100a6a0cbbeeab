package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPatternReadsRecordingsInTheOrderOfTheirTimes(t *testing.T) {
	record := func(at int) string {
		return fmt.Sprintf("1 id%d %[1]d 0\nGET /%[1]d HTTP/1.1\r\nx-B: 1\r\nHost: h\r\nConnection: x-hop\r\nX-Hop: 1\r\nACCEPT: 2\r\n\r\n\n%s\n", at, gorMark)
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"r_10.gor": record(5) + "1 cut", "r_2.gor": record(1) + record(4), "r_3.gor": record(2) + record(3), "r_4.gor": "", "r.txt": "GET http://h/"} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	file, err := Open(filepath.Join(".", "r_*.gor"), FormatAny)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	got := ""
	for r := range file.Requests() {
		if got += r.URL.Path; fmt.Sprint(r.Header) != "[{x-B 1} {ACCEPT 2}]" {
			t.Errorf("the header is %v", r.Header)
		}
	}
	if got != "/1/2/3/4/5" || file.Damaged != 1 {
		t.Errorf("got %s, with %d damaged", got, file.Damaged)
	}
	for pattern, want := range map[string]string{"r*": "r.txt, which is no recording", "s*": "no file matches s*"} {
		if _, err := Open(pattern, FormatAny); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
