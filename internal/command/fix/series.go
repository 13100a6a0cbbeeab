package fix

// This file saves each change as a commit for "git am".

import (
	"fmt"
	"mime"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workspace/edit"
)

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

// saveSeries saves the changes that are kept. If the run was cut short, it saves those that were kept until then, so
// that an agent's work is not lost; their messages say that they are unverified.
func (fx *fixer) saveSeries(r *result.Fix) error {
	const longestName = 50
	n := 0
	for _, a := range fx.attempts {
		isProposal := a.Try > 0
		if a.edits == nil || !a.Kept && !(r.Incomplete && isProposal) {
			continue
		}
		n++
		c := &a.Change
		c.Message = report.CommitMessage(*c)
		subject, body, _ := strings.Cut(c.Message, "\n\n")
		slug := notInFileNames.ReplaceAllString(strings.ToLower(subject), "-")
		name := fmt.Sprintf("%s/%04d-%s.patch", rundir.SeriesName, n, strings.Trim(slug[:min(len(slug), longestName)], "-"))
		mail := fmt.Sprintf("From: hotline <hotline@localhost>\nSubject: [PATCH] %s\nContent-Type: text/plain; charset=UTF-8\n\n%s---\n%s",
			mime.QEncoding.Encode("UTF-8", subject), body, edit.Patch(r.GitPatchDir, a.edits))
		file := rundir.File{Name: name, Kind: rundir.KindCommit}
		if isProposal {
			file.Kind = rundir.KindProposal
		}
		if err := fx.Raw.Save(file, []byte(mail)); err != nil {
			return err
		}
		c.PatchFile = filepath.Join(fx.Raw.Path(), filepath.FromSlash(name))
	}
	r.Changes = fx.changes()
	return nil
}
