package revision

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// LargestPatch is the limit on a patch file's size.
const LargestPatch = 64 << 20

// Apply returns the files that a patch, from git or "diff -u", changes. Its
// paths may start from any of dirs, with or without leading directories such
// as "a/". It ignores line endings, and finds a hunk that has moved.
func Apply(patch []byte, dirs []string) (Version, error) {
	if !bytes.HasSuffix(patch, []byte("\n")) {
		patch = append(slices.Clip(patch), '\n')
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		return Version{}, fmt.Errorf("it is not a valid unified diff: %s", strings.TrimPrefix(err.Error(), "gitdiff: "))
	}
	if len(files) == 0 {
		return Version{}, errors.New("it holds no unified diff\nmake one with \"git diff\" or \"diff -u\"")
	}
	if err := checkNothingIsDropped(patch); err != nil {
		return Version{}, err
	}
	// Of several ways to read the paths, the first that finds the files counts.
	const mostStripped = 8
	var firstErr error
	for strip := range mostStripped {
		for _, dir := range dirs {
			a := &applier{dir: dir, strip: strip, aliases: headerNames(patch), tree: make(edit.Tree)}
			if !slices.ContainsFunc(files, a.misplaces) {
				if err := a.applyAll(files); err == nil {
					return Version{a.tree, a.unapplied}, nil
				} else if firstErr == nil {
					firstErr = err
				}
			}
		}
	}
	if firstErr == nil {
		a := &applier{dir: dirs[0], tree: make(edit.Tree)}
		missing := files[max(0, slices.IndexFunc(files, a.misplaces))]
		firstErr = fmt.Errorf("%s is not in %s\nrun hotline on the module that the patch is for", cmp.Or(missing.OldName, missing.NewName), dirs[0])
	}
	return Version{}, firstErr
}

var plainHeader = regexp.MustCompile(`(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n@@`)

// headerNames maps each new name to the old. In "diff -u f.go /tmp/new.go" the
// parser keeps only one of them, and it may be the wrong one.
func headerNames(patch []byte) map[string]string {
	names := make(map[string]string)
	for _, m := range plainHeader.FindAllSubmatch(patch, -1) {
		names[strings.Trim(string(m[2]), `"`)] = strings.Trim(string(m[1]), `"`)
	}
	return names
}

type applier struct {
	dir       string
	strip     int
	aliases   map[string]string
	tree      edit.Tree
	created   []string
	unapplied []edit.Unapplied
}

// path returns where a name leads, or "" if that is outside the directory.
func (a *applier) path(name string) string {
	if filepath.IsAbs(name) && a.strip == 0 {
		name = edit.Relative(a.dir, name)
	}
	parts := strings.Split(filepath.ToSlash(name), "/")
	if local := filepath.Join(parts[min(a.strip, len(parts)):]...); filepath.IsLocal(local) {
		return filepath.Join(a.dir, local)
	}
	return ""
}

// read returns a file as the patch has left it so far.
func (a *applier) read(path string) ([]byte, error) {
	if content, isPatched := a.tree[path]; isPatched {
		return content, nil
	}
	return edit.ReadDisk(path)
}

func isNew(f *gitdiff.File) bool {
	return f.IsNew || len(f.TextFragments) == 1 && f.TextFragments[0].OldPosition == 0 && f.TextFragments[0].OldLines == 0
}

// source returns the file that f starts from, or "" if there is none.
func (a *applier) source(f *gitdiff.File) string {
	for _, name := range []string{a.aliases[f.NewName], f.OldName} {
		if path := a.path(name); name != "" && path != "" {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() || slices.Contains(a.created, path) {
				return path
			}
		}
	}
	return ""
}

func (a *applier) misplaces(f *gitdiff.File) bool {
	if isNew(f) || f.IsRename || f.IsCopy {
		a.created = append(a.created, a.path(f.NewName))
	}
	if !isNew(f) {
		return a.source(f) == ""
	}
	// A new file proves nothing, but it is unlikely to start a directory "b".
	first, _, _ := strings.Cut(edit.Relative(a.dir, a.path(f.NewName)), "/")
	_, err := os.Stat(filepath.Join(a.dir, first))
	return a.path(f.NewName) == "" || first == "b" && err != nil
}

func (a *applier) applyAll(files []*gitdiff.File) error {
	for _, f := range files {
		from := a.source(f)
		to := from
		if isNew(f) || f.IsRename || f.IsCopy {
			to = a.path(f.NewName)
		}
		if isNew(f) {
			from = to
		}
		name := edit.Relative(a.dir, from)
		if !isPlainMode(f.OldMode) || !isPlainMode(f.NewMode) {
			return fmt.Errorf("%s is a symbolic link or a submodule\napply the patch, and use --base instead", name)
		}
		if f.OldMode != 0 && f.NewMode != 0 && f.OldMode != f.NewMode {
			a.unapplied = append(a.unapplied, edit.Unapplied{Path: to, Why: edit.OtherMode})
		}
		before, err := a.read(from)
		switch {
		case err != nil:
			return err
		case to == "":
			return fmt.Errorf("%s lies outside %s", f.NewName, a.dir)
		case isNew(f) && len(before) > 0:
			return fmt.Errorf("it creates %s, which exists\n%s", name, appliedHint)
		}
		after, err := patched(before, f)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if f.IsRename {
			a.tree[from] = nil
		}
		// "diff -N" shows a deleted file as one with no lines left.
		if a.tree[to] = append([]byte{}, after...); f.IsDelete || len(after) == 0 && len(before) > 0 && filepath.Ext(to) == ".go" {
			a.tree[to] = nil
		}
	}
	return nil
}

// isPlainMode takes a mode as git writes it, or 0 if the patch has none.
func isPlainMode(mode os.FileMode) bool { return mode == 0 || mode&0o170000 == 0o100000 }

const appliedHint = "the patch seems to be applied already; to judge the working tree, use --base instead"

func patched(before []byte, f *gitdiff.File) ([]byte, error) {
	if f.IsBinary {
		var after bytes.Buffer
		if err := gitdiff.Apply(&after, bytes.NewReader(before), f); err != nil {
			return nil, fmt.Errorf("its binary change does not apply (%w)\nmake the patch with \"git diff --binary\"", err)
		}
		return after.Bytes(), nil
	}
	lines := slices.Collect(strings.Lines(string(edit.Normalize(before))))
	var after []string
	next, drift := 0, 0
	for _, hunk := range f.TextFragments {
		var old, new []string
		for _, line := range hunk.Lines {
			text := string(edit.Normalize([]byte(line.Line)))
			if line.Old() {
				old = append(old, text)
			}
			if line.New() {
				new = append(new, text)
			}
		}
		stated := int(hunk.OldPosition) - min(len(old), 1)
		at := nearest(lines, old, next, stated+drift)
		if at < 0 && len(new) > 0 && nearest(lines, new, 0, stated) >= 0 {
			return nil, fmt.Errorf("the hunk at line %d does not apply\n%s", hunk.OldPosition, appliedHint)
		} else if at < 0 {
			return nil, fmt.Errorf("the hunk at line %d does not apply\nmake the patch again from the code as it is now", hunk.OldPosition)
		}
		after = append(append(after, lines[next:at]...), new...)
		next, drift = at+len(old), at-stated
	}
	return edit.Restore(before, []byte(strings.Join(append(after, lines[next:]...), ""))), nil
}

// nearest returns where wanted stands in lines, at or after first and closest to
// expected, or -1. Mail and editors strip the space at the ends of lines.
func nearest(lines, wanted []string, first, expected int) int {
	same := func(a, b string) bool { return strings.TrimRight(a, " \t\n") == strings.TrimRight(b, " \t\n") }
	expected = max(0, min(expected, len(lines)))
	for distance := range len(lines) + 1 {
		for _, at := range []int{expected + distance, expected - distance} {
			if at >= first && at+len(wanted) <= len(lines) && slices.EqualFunc(lines[at:at+len(wanted)], wanted, same) {
				return at
			}
		}
	}
	return -1
}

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
