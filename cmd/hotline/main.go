// Hotline finds the lines that make Go code slow, says why they are slow, and
// writes a patch that it has checked and measured. See "hotline help".
package main

import (
	"os"

	"github.com/hotline/hotline/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
