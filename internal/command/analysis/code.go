package analysis

import (
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// projectCode is the hotspot.Code of one version of a project.
type projectCode struct {
	project  *gotool.Project
	snapshot edit.Snapshot
	owners   map[string]hotspot.Owner
	untimed  map[string]map[int]bool
}

// CodeOf tells whose the lines of a version are.
func CodeOf(project *gotool.Project, snapshot edit.Snapshot) hotspot.Code {
	return &projectCode{project, snapshot, map[string]hotspot.Owner{}, map[string]map[int]bool{}}
}

func (c *projectCode) Owner(file string) hotspot.Owner {
	owner, known := c.owners[file]
	if known {
		return owner
	}
	switch pkg := c.project.PackageOf(file); {
	case pkg == nil:
	case c.project.Owns(pkg) && strings.HasSuffix(file, "_test.go"):
		owner = hotspot.UserTest
	case c.project.Owns(pkg):
		owner = hotspot.User
	case !pkg.Standard:
		owner = hotspot.Dependency
	}
	c.owners[file] = owner
	return owner
}

func (c *projectCode) Untimed(file string, line int) bool {
	lines, known := c.untimed[file]
	if !known {
		text, _ := c.snapshot.Read(file) // a file that cannot be read counts as timed
		lines = source.UntimedLines(text)
		c.untimed[file] = lines
	}
	return lines[line]
}
