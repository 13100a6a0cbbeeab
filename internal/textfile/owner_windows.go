package textfile

import (
	"io/fs"
	"os"
)

// copyOwner does nothing: a new file inherits the rights of its directory.
func copyOwner(*os.File, fs.FileInfo) {}
