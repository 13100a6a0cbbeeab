package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/traffic"
)

// workloadFlagNames are those that select a workload.
var workloadFlagNames = []string{
	"bench", "skip-bench", "run", "cpu", "short", "tags", "ldflags", "time", "benchtime", "only", "skip",
	"stdin", "url", "targets", "writes", "format", "rate", "concurrency", "method", "header", "auth", "body", "content-type", "insecure", "root-certs", "cert", "key",
}

// rerun returns the arguments that select the same workload in another command, with no credentials.
func rerun(cmd *cobra.Command, args []string) string {
	targets, programArgs := splitArgs(cmd, args)
	text := retype(cmd, targets, workloadFlagNames)
	if cmd.ArgsLenAtDash() >= 0 {
		text += " --"
	}
	for _, arg := range programArgs {
		text += " " + report.Quote(traffic.RedactArgument(arg))
	}
	return text
}

// commandLine returns the command as a page shows it. A page is shared, so it lacks what may hold a secret of any name.
func commandLine(cmd *cobra.Command, args []string) string {
	var names []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"html", "json", "markdown", "sarif", "out", "with", "cookie", "ldflags"}, flag.Name) {
			names = append(names, flag.Name)
		}
	})
	targets, _ := splitArgs(cmd, args)
	return cmd.CommandPath() + " " + retype(cmd, targets, names)
}

// retype returns the targets, and those of the named flags that were given, with credentials masked.
func retype(cmd *cobra.Command, targets, names []string) string {
	words := slices.Clone(targets)
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Value.Type() == "stringArray" {
			values = list.GetSlice()
		} else if ok {
			values[0] = strings.Join(list.GetSlice(), ",")
		}
		for _, value := range values {
			if field, rest, _ := strings.Cut(value, ":"); name == "auth" || name == "header" && traffic.IsSecret(field, rest) {
				value = field + ":" + traffic.Mask
			}
			words = append(words, strings.TrimSuffix("--"+name+"="+value, "="+cmp.Or(flag.NoOptDefVal, "\x00")))
		}
	}
	for i, word := range words {
		words[i] = report.Quote(traffic.RedactURLs(word))
	}
	return strings.Join(words, " ")
}
