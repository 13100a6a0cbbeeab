package check

import (
	"errors"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

func passed(detail string) result.Check { return result.Check{Status: result.Passed, Detail: detail} }

func skipped(detail string) result.Check { return result.Check{Status: result.Skipped, Detail: detail} }

func failed(detail, output string) result.Check {
	return result.Check{Status: result.Failed, Detail: detail, Output: clip(output)}
}

// clip keeps the start of a tool's output, which names the fault.
func clip(output string) string {
	const maxLines, maxWidth = 40, 400
	lines := strings.Split(strings.Trim(output, "\n"), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "...")
	}
	for i, line := range lines {
		if len(line) > maxWidth {
			lines[i] = strings.ToValidUTF8(line[:maxWidth], "") + "..."
		}
	}
	return strings.Join(lines, "\n")
}

func isComplaint(err error) bool {
	_, ok := errors.AsType[*gotool.Error](err)
	return ok
}

// list joins the first few names.
func list(names []string) string { return result.SomeOf(names, 4) }
