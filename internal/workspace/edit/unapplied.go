package edit

import "fmt"

// An Unapplied is a difference between two versions that snapshots cannot hold, so both have the file as it is on disk.
type Unapplied struct {
	Path string
	Why  Obstacle
}

// An Obstacle is what keeps a file out of a snapshot.
type Obstacle string

// The obstacles.
const (
	Submodule Obstacle = "is a submodule"
	Link      Obstacle = "is a symbolic link"
	NotAFile  Obstacle = "is no longer a file"
	TooLarge  Obstacle = "is too large to compare"
	OtherMode Obstacle = "has another mode"
)

// Describe says what follows from it, with its path as seen from dir.
func (u Unapplied) Describe(dir string) string {
	return fmt.Sprintf("%s has changed and %s, so both sides had it as it is on disk", Relative(dir, u.Path), u.Why)
}
