// Package refactor edits the user's Go files.
//
// A [Rewrite] collects text edits, and takes care of what every edit needs: imports, names that
// clash with nothing, parentheses, comments, gofmt, line endings and //hotline:ignore.
package refactor

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Rewrite collects edits to one file. They need not be indented or complete
// with imports: Finish sees to that.
type Rewrite struct {
	*source.File
	edits   []udiff.Edit
	imports []newImport
	dead    []ast.Node
	named   map[string]bool
	helpers map[string]string // those that it adds, by name
	others  []*Rewrite
}

// New starts a rewrite of a file.
func New(f *source.File) *Rewrite {
	return &Rewrite{File: f, named: map[string]bool{}, helpers: map[string]string{}}
}

func (r *Rewrite) offset(pos token.Pos) int { return int(pos - r.Syntax.FileStart) }

// At returns the part of the rewrite for the file that holds pos, which may be
// another file of the program.
func (r *Rewrite) At(pos token.Pos) *Rewrite {
	file := r.Package.Program.FileAt(pos)
	for _, part := range append([]*Rewrite{r}, r.others...) {
		if part.File == file {
			return part
		}
	}
	other := &Rewrite{File: file, named: r.named, helpers: r.helpers}
	r.others = append(r.others, other)
	return other
}

// ReplaceRange puts text in place of what stands between two positions.
func (r *Rewrite) ReplaceRange(from, to token.Pos, text string) {
	r.edits = append(r.edits, udiff.Edit{Start: r.offset(from), End: r.offset(to), New: text})
}

// Replace puts text in place of a node.
func (r *Rewrite) Replace(n ast.Node, text string) { r.ReplaceRange(n.Pos(), n.End(), text) }

// Insert puts text at a position, after what was inserted there before.
func (r *Rewrite) Insert(pos token.Pos, text string) { r.ReplaceRange(pos, pos, text) }

// InsertBefore puts lines above a statement or declaration and its comment.
func (r *Rewrite) InsertBefore(n ast.Node, lines string) {
	pos := n.Pos()
	if above := r.commentAbove(n); above != nil {
		pos = above.Pos()
	}
	r.Insert(pos, lines+"\n")
}

// InsertAfter puts lines below a statement and any comment at its end.
func (r *Rewrite) InsertAfter(n ast.Node, lines string) {
	pos := n.End()
	if beside := r.commentBeside(n); beside != nil {
		pos = beside.End()
	}
	r.Insert(pos, "\n"+lines)
}

// Cut removes a statement with its lines, and returns the comments above and
// beside it, which go too, for the caller to put elsewhere.
func (r *Rewrite) Cut(n ast.Node) (comments string) {
	from, to := n.Pos(), n.End()
	if above := r.commentAbove(n); above != nil {
		from, comments = above.Pos(), r.Source(above)+"\n"
	}
	if beside := r.commentBeside(n); beside != nil {
		to, comments = beside.End(), comments+r.Source(beside)+"\n"
	}
	r.deleteLines(from, to)
	return comments
}

// Remove cuts a statement, and leaves its comments to the next.
func (r *Rewrite) Remove(statement inspector.Cursor) {
	comments := r.Cut(statement.Node())
	if next, ok := statement.NextSibling(); ok && comments != "" {
		r.InsertBefore(next.Node(), strings.TrimSuffix(comments, "\n"))
	}
}

// Delete removes dead code with its lines and the comments within it.
func (r *Rewrite) Delete(n ast.Node) {
	r.deleteLines(n.Pos(), n.End())
	r.dead = append(r.dead, n)
}

// DeleteWithComments is like Delete, and also removes the comments above and beside.
func (r *Rewrite) DeleteWithComments(n ast.Node) {
	r.Cut(n)
	for _, group := range []*ast.CommentGroup{r.commentAbove(n), r.commentBeside(n)} {
		if group != nil {
			r.dead = append(r.dead, group)
		}
	}
	r.dead = append(r.dead, n)
}

// HasComment reports whether a comment stands above or beside a statement.
func (r *Rewrite) HasComment(n ast.Node) bool {
	return r.commentAbove(n) != nil || r.commentBeside(n) != nil
}

func (r *Rewrite) deleteLines(from, to token.Pos) {
	start, end := wholeLines(r.Text, r.offset(from), r.offset(to))
	r.edits = append(r.edits, udiff.Edit{Start: start, End: end})
}

// wholeLines widens a range to its lines if nothing else stands on them.
func wholeLines(text []byte, start, end int) (int, int) {
	lineStart := bytes.LastIndexByte(text[:start], '\n') + 1
	rest, _, _ := bytes.Cut(text[end:], []byte("\n"))
	if len(bytes.TrimSpace(text[lineStart:start])) > 0 || len(bytes.TrimSpace(rest)) > 0 {
		return start, end
	}
	return lineStart, min(len(text), end+len(rest)+1)
}

func (r *Rewrite) commentAbove(n ast.Node) *ast.CommentGroup {
	for _, group := range r.Syntax.Comments {
		if r.Line(group.End())+1 == r.Line(n.Pos()) && r.startsLine(group.Pos()) && r.startsLine(n.Pos()) {
			return group
		}
	}
	return nil
}

func (r *Rewrite) commentBeside(n ast.Node) *ast.CommentGroup {
	for _, group := range r.Syntax.Comments {
		if group.Pos() >= n.End() && strings.Trim(r.Between(n.End(), group.Pos()), " \t") == "" {
			return group
		}
	}
	return nil
}

func (r *Rewrite) startsLine(pos token.Pos) bool {
	before := bytes.TrimRight(r.Text[:r.offset(pos)], " \t")
	return len(before) == 0 || before[len(before)-1] == '\n'
}

// Edited returns the text of a node with the edits so far that lie within it,
// and takes those edits back, so that the caller can replace the node.
func (r *Rewrite) Edited(n ast.Node) string {
	start, end := r.offset(n.Pos()), r.offset(n.End())
	var inner []udiff.Edit
	r.edits = slices.DeleteFunc(r.edits, func(e udiff.Edit) bool {
		within := start <= e.Start && e.End <= end
		if within {
			inner = append(inner, udiff.Edit{Start: e.Start - start, End: e.End - start, New: e.New})
		}
		return within
	})
	text, err := udiff.Apply(r.Source(n), inner)
	if err != nil {
		// Put back, so that Finish reports the overlap.
		for _, e := range inner {
			r.edits = append(r.edits, udiff.Edit{Start: e.Start + start, End: e.End + start, New: e.New})
		}
	}
	return text
}

// Finish returns the new contents of the edited files, with their imports right,
// the changed lines formatted, and all else as it was. An error says why they
// cannot be rewritten so.
func (r *Rewrite) Finish() (edit.Tree, error) {
	files := make(edit.Tree)
	for _, part := range append([]*Rewrite{r}, r.others...) {
		if len(part.edits) == 0 {
			continue
		}
		var err error
		if files[part.Path], err = part.content(); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (r *Rewrite) content() ([]byte, error) {
	if r.Generated() {
		return nil, source.ErrGenerated
	}
	if r.touchesProtected() {
		return nil, source.ErrProtected
	}
	text, err := udiff.ApplyBytes(r.Text, r.edits)
	if err != nil {
		return nil, fmt.Errorf("the edits conflict: %w", err)
	}
	for _, group := range r.Syntax.Comments {
		for _, comment := range group.List {
			if r.overwrites(comment) && bytes.Count(text, []byte(comment.Text)) < bytes.Count(r.Text, []byte(comment.Text)) {
				return nil, fmt.Errorf("the comment on line %d would be lost", r.Line(comment.Pos()))
			}
		}
	}
	if text, err = fixImports(r.Text, text, r.imports); err == nil {
		text, err = formatChanged(r.Text, text)
	}
	if err != nil {
		return nil, fmt.Errorf("the rewrite is not valid Go: %w", err)
	}
	return edit.Restore(r.Raw, text), nil
}

func (r *Rewrite) overwrites(n ast.Node) bool {
	if slices.ContainsFunc(r.dead, func(dead ast.Node) bool { return dead.Pos() <= n.Pos() && n.End() <= dead.End() }) {
		return false
	}
	return slices.ContainsFunc(r.edits, func(e udiff.Edit) bool { return e.Start < r.offset(n.End()) && r.offset(n.Pos()) < e.End })
}

func (r *Rewrite) touchesProtected() bool {
	line := func(offset int) int { return r.Line(r.Syntax.FileStart + token.Pos(offset)) }
	protected := r.Protected()
	return slices.ContainsFunc(r.edits, func(e udiff.Edit) bool {
		touched := edit.Span{Start: line(e.Start), End: line(max(e.Start, e.End-1)) + 1}
		return slices.ContainsFunc(protected, touched.Overlaps)
	})
}

// formatChanged applies gofmt to edited. If the original was not formatted,
// it keeps only what gofmt does to the changed lines.
func formatChanged(original, edited []byte) ([]byte, error) {
	formatted, err := format.Source(edited)
	if err != nil {
		return nil, err
	}
	if clean, err := format.Source(original); err == nil && bytes.Equal(clean, original) {
		return formatted, nil
	}
	changed := edit.Compare(original, edited)
	oldLines, newLines := slices.Collect(bytes.Lines(edited)), slices.Collect(bytes.Lines(formatted))
	var out [][]byte
	next := 1
	for _, h := range edit.Compare(edited, formatted) {
		if slices.ContainsFunc(changed, func(c edit.Hunk) bool { return c.New.Start <= h.Old.End && h.Old.Start <= c.New.End }) {
			out = append(append(out, oldLines[next-1:h.Old.Start-1]...), newLines[h.New.Start-1:h.New.End-1]...)
			next = h.Old.End
		}
	}
	partial := slices.Concat(append(out, oldLines[next-1:]...)...)
	// A diff can pair lines so that half of it means something else.
	if again, err := format.Source(partial); err != nil || !bytes.Equal(again, formatted) {
		return formatted, nil
	}
	return partial, nil
}
