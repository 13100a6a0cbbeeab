package proc

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
)

// Browse asks the user's browser to open a URL. Unlike any other child, it may outlive hotline.
func Browse(url string) error {
	cmd := exec.Command(cmp.Or(os.Getenv("BROWSER"), map[string]string{"darwin": "open", "windows": "explorer"}[runtime.GOOS], "xdg-open"), url)
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait()
	return nil
}
