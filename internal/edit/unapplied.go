package edit

import "fmt"

// An Unapplied is a difference between two versions that trees cannot hold, so both have the file as it is on disk.
type Unapplied struct {
	Path string
	Why  Obstacle
}

// An Obstacle is what keeps a file out of a tree.
type Obstacle string

// The obstacles.
const (
	Submodule Obstacle = "is a submodule"
	Link      Obstacle = "is a symbolic link"
	NotAFile  Obstacle = "is no longer a file"
	TooLarge  Obstacle = "is too large to compare"
	OtherMode Obstacle = "has another mode"
)

// Gap says what has not been checked because of it, with its path as seen from dir.
func (u Unapplied) Gap(dir string) string {
	return fmt.Sprintf("%s has changed and %s, so both sides had it as it is on disk; make that a change of its own", Relative(dir, u.Path), u.Why)
}
