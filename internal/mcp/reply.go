package mcp

import (
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/brief"
	"github.com/hotline/hotline/internal/traffic"
)

type status string

const (
	running status = "running"
	done    status = "done"
	failed  status = "failed"
)

// A reply is the structured content of an answer.
type reply struct {
	Status   status `json:"status" jsonschema:"running, done or failed"`
	Job      string `json:"job,omitempty"`
	Progress string `json:"progress,omitempty"`
	Error    string `json:"error,omitempty"`
	brief.Brief
}

func failure(job string, err error) reply {
	const longest = 4000
	message := report.Printable(traffic.RedactURLs(err.Error()))
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + " …"
	}
	return reply{Status: failed, Job: job, Error: message}
}

// send returns the reply as a tool's handler does. Some clients show a model only the text, and others only the structure.
func (r reply) send() (*sdk.CallToolResult, reply, error) {
	switch r.Status {
	case running:
		r.Next = fmt.Sprintf("Call wait with the job %q. Until it is done, edit no files and run nothing.", r.Job)
		return textResult(fmt.Sprintf("running: %s\nNext: %s\n", r.Progress, r.Next)), r, nil
	case failed:
		answer := textResult("failed: " + r.Error + "\n")
		answer.IsError = true
		return answer, r, nil
	}
	return textResult(r.Text()), r, nil
}

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
