package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hotline/hotline/internal/report"
)

// code is lines of fixed-width text, each with a class.
type code struct{ Lines []codeLine }

type codeLine struct{ Class, Text string }

func codeOf(c report.Code) *code {
	if c.Language == report.Diff {
		return diffCode(c.Text)
	}
	return plainCode(c.Text)
}

func plainCode(text string) *code {
	const mostLines = 3000
	c := new(code)
	for line := range strings.Lines(text) {
		if len(c.Lines) == mostLines {
			return &code{append(c.Lines, codeLine{"faint", "(the rest is left out)"})}
		}
		c.Lines = append(c.Lines, codeLine{Text: strings.TrimRight(line, "\r\n")})
	}
	return c
}

func diffCode(diff string) *code {
	c, inHunk := new(code), false
	for _, line := range plainCode(diff).Lines {
		switch text := line.Text; {
		case strings.HasPrefix(text, "diff --git "):
			_, name, _ := strings.Cut(text, " b/")
			line, inHunk = codeLine{"file", cmp.Or(name, text)}, false
		case strings.HasPrefix(text, "@@"):
			line.Class, inHunk = "faint", true
		case !inHunk:
			continue
		case strings.HasPrefix(text, "+"):
			line.Class = "added"
		case strings.HasPrefix(text, "-"):
			line.Class = "removed"
		}
		c.Lines = append(c.Lines, line)
	}
	return c
}

// statementCode lists the changed statements, each with whether a check ran it.
func statementCode(statements report.Statements) *code {
	c := new(code)
	for i, s := range statements {
		if i == 0 || s.File != statements[i-1].File {
			c.Lines = append(c.Lines, codeLine{"file", s.File})
		}
		line := codeLine{"removed", fmt.Sprintf("not run %4d  %s", s.Line, s.Source)}
		if s.Ran {
			line = codeLine{"", fmt.Sprintf("ran     %4d  %s", s.Line, s.Source)}
		}
		c.Lines = append(c.Lines, line)
	}
	return c
}
