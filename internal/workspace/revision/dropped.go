package revision

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	hunkHeader  = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
	commitStart = regexp.MustCompile(`^(From|commit) [0-9a-f]{40}`)
	onlyNamed   = regexp.MustCompile(`^(Only in .+: .+|(Binary files|Files|Symbolic links) .+ and .+ differ)$`)
)

// checkNothingIsDropped refuses a patch with changes that the parser takes for
// prose between its parts. Judging the rest would pass a change that no one made.
func checkNothingIsDropped(patch []byte) error {
	lines := strings.Split(string(patch), "\n")
	hunk := 0        // the line of the last hunk's header; 0 in a commit's message
	old, new := 0, 0 // the lines that it still counts
	for i, line := range lines {
		isFileHeader := strings.HasPrefix(line, "--- ") && strings.HasPrefix(lines[i+1], "+++ ")
		switch header := hunkHeader.FindStringSubmatch(line); {
		case strings.HasPrefix(line, `\`):
		case old > 0 || new > 0:
			if !strings.HasPrefix(line, "+") {
				old--
			}
			if !strings.HasPrefix(line, "-") {
				new--
			}
		case header != nil:
			hunk = i + 1
			old, _ = strconv.Atoi(cmp.Or(header[1], "1"))
			new, _ = strconv.Atoi(cmp.Or(header[2], "1"))
		case isFileHeader || commitStart.MatchString(line):
			hunk = 0
		case onlyNamed.MatchString(line):
			return fmt.Errorf("line %d names a change without its contents: %s\nmake the patch with \"git diff --binary\" or \"diff -ruN\"", i+1, line)
		case isMailSignature(lines[i:]):
		case hunk > 0 && (strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-")):
			return fmt.Errorf("line %d lies past the count of the hunk at line %d, and would be dropped\ncorrect the numbers in %q, or apply the patch with \"git apply --recount\" and use --base",
				i+1, hunk, hunkHeader.FindString(lines[hunk-1]))
		}
	}
	return nil
}

// isMailSignature matches the two lines with which "git format-patch" ends a mail. The space may have been stripped.
func isMailSignature(lines []string) bool {
	return strings.TrimSpace(lines[0]) == "--" && lines[1] != "" && !strings.ContainsAny(lines[1][:1], "+- ")
}
