// Package rt holds the source of the runtimes: the code that hotline compiles
// into the user's binaries. Package instrument adds them to a build.
//
// A runtime imports only the standard library and other runtimes. Each file has
// a go1.22 build constraint, so that it compiles in a module of any Go version.
package rt

import "embed"

// Source has a folder for each runtime.
//
//go:embed agent calls capture gate probe replay trace value witness worker world xtest
var Source embed.FS

// ImportPrefix starts the path by which one runtime imports another.
const ImportPrefix = "github.com/hotline/hotline/internal/rt/"
