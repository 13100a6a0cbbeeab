package proc

import (
	"regexp"
	"runtime"
	"strings"
)

// Quote returns an argument as the user would type it in this system's shell.
func Quote(arg string) string {
	if runtime.GOOS == "windows" {
		return quoteForWindows(arg)
	}
	return quoteForPOSIX(arg)
}

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=:+"

func quoteForPOSIX(arg string) string {
	if arg != "" && strings.Trim(arg, plainCharacters+",@%") == "" {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}

// Backslashes are special only in front of a quote, which includes the closing one.
var backslashesBeforeQuote = regexp.MustCompile(`(\\+)("|$)`)

// quoteForWindows uses double quotes, since cmd knows no others. A doubled quote keeps cmd inside the string, where \" would end it.
func quoteForWindows(arg string) string {
	if arg != "" && strings.Trim(arg, plainCharacters+`\`) == "" {
		return arg
	}
	return `"` + strings.ReplaceAll(backslashesBeforeQuote.ReplaceAllString(arg, "$1$1$2"), `"`, `""`) + `"`
}
