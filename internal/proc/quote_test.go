package proc

import "testing"

func TestQuote(t *testing.T) {
	for arg, want := range map[string][2]string{
		"./...":        {"./...", "./..."},
		"":             {"''", `""`},
		"it's $x":      {`'it'\''s $x'`, `"it's $x"`},
		`C:\a\b.patch`: {`'C:\a\b.patch'`, `C:\a\b.patch`},
		`C:\my dir\`:   {`'C:\my dir\'`, `"C:\my dir\\"`},
		`^A$|say "b"`:  {`'^A$|say "b"'`, `"^A$|say ""b"""`},
	} {
		if got := [2]string{quoteForPOSIX(arg), quoteForWindows(arg)}; got != want {
			t.Errorf("%s: got %s, want %s", arg, got, want)
		}
	}
}

func TestCmdGetsALineAsItWasTyped(t *testing.T) {
	const want = `cmd /D /S /C ""C:\My Tools\fix.exe" -m "a b" > out.txt"`
	if got := shellOf("windows", `"C:\My Tools\fix.exe" -m "a b" > out.txt`, t.TempDir()); got.commandLine != want || got.Args != nil {
		t.Errorf("got %+v", got)
	}
}
