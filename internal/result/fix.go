package result

import "slices"

// A Fix is the result of "hotline fix". Its findings are those of the code as
// it was, and all its positions refer to that code.
type Fix struct {
	Diagnosis
	Completion
	Changes List[Change] `json:"changes"` // kept and dropped, in the order tried
	// Rows compare the original with all kept changes, on fresh runs.
	Rows     List[Row]     `json:"rows"`
	Settings List[Setting] `json:"settings"`
	Patch    string        `json:"patch"`
	Agent    string        `json:"agent,omitempty"` // that was asked
	Written  bool          `json:"written"`         // the patch was applied

	// GitPatch is Patch with its paths starting at GitPatchDir, where git
	// expects them to start.
	GitPatch    string `json:"-"`
	GitPatchDir string `json:"-"`
}

// ChangeFor returns the last change that was tried for a finding, or nil. f may be nil.
func (f *Fix) ChangeFor(finding Finding) *Change {
	if f == nil {
		return nil
	}
	for i, c := range slices.Backward(f.Changes) {
		if (c.Position == finding.Position || c.File == finding.File && c.Function == finding.Function) && c.Cause == finding.Cause {
			return &f.Changes[i]
		}
	}
	return nil
}

// A Change is one rewrite that was tried.
type Change struct {
	Position
	Function    string `json:"function"`
	Cause       string `json:"cause"`
	Description string `json:"description"`
	Explanation string `json:"explanation"`     // of what was slow
	Agent       string `json:"agent,omitempty"` // that wrote it
	// Upgrade is set if the change is to a newer version of a dependency.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Try counts from 1 the proposals of the user's program for this finding.
	Try  int  `json:"try,omitempty"`
	Kept bool `json:"kept"`
	// Offered means that it gains, but too little for the lines that it adds.
	Offered bool `json:"offered"`
	Judgement
	// Diff is against the code with the earlier kept changes in it.
	Diff string `json:"diff"`
	// PatchFile holds a change that is kept as a commit, with Message.
	Message   string `json:"message,omitempty"`
	PatchFile string `json:"patch_file,omitempty"`
}

// An Upgrade is a move to another version of a module.
type Upgrade struct {
	Module     string `json:"module"`
	From       string `json:"from"`
	To         string `json:"to"`
	Unreleased bool   `json:"unreleased"` // it is the tip of the default branch
}

// A Task is what "hotline fix --with" gives the user's program on standard input.
type Task struct {
	Schema int `json:"schema"`
	Finding
	Try   int `json:"try"` // from 1
	Tries int `json:"tries"`
	// Rejected holds the program's earlier proposals for this finding, with why.
	Rejected List[Change] `json:"rejected"`
}
