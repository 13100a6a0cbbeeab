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

// checkFlagNames are those that say how a change is checked.
var checkFlagNames = []string{"tests", "test-timeout", "ignore", "allow", "corpus", "effort", "seed"}

// rerun returns the arguments that select the same workload in another command, with no credentials.
func rerun(cmd *cobra.Command, args []string) string {
	targets, programArgs := splitArgs(cmd, args)
	text := retype(cmd, targets, workloadFlagNames)
	if cmd.ArgsLenAtDash() >= 0 {
		text += " --"
	}
	for _, arg := range traffic.RedactArguments(programArgs) {
		text += " " + report.Quote(arg)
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

// retype returns the targets, and those of the named flags that were given, with all that may be a secret masked.
func retype(cmd *cobra.Command, targets, names []string) string {
	words := slices.Clone(targets)
	for i, target := range targets {
		if cmd.Name() == "load" && !cmd.Flags().Changed("merge") || isURL(target) {
			words[i] = traffic.RedactText(target)
		}
	}
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := valuesOf(flag)
		if flag.Value.Type() != "stringArray" {
			values = []string{strings.Join(values, ",")}
		}
		for _, value := range values {
			value = redactFlag(flag, value)
			words = append(words, strings.TrimSuffix("--"+name+"="+value, "="+cmp.Or(flag.NoOptDefVal, "\x00")))
		}
	}
	for i, word := range words {
		words[i] = report.Quote(word)
	}
	return strings.Join(words, " ")
}

func redactFlag(flag *pflag.Flag, value string) string {
	name, rest, _ := strings.Cut(value, ":")
	switch placeholder, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "auth": // some services take their key as the user
		return traffic.RedactField(traffic.Field{Name: "user", Value: name}) + ":" + traffic.Mask
	case flag.Name == "header":
		plain := strings.TrimSpace(rest)
		if masked := traffic.RedactField(traffic.Field{Name: strings.TrimSpace(name), Value: plain}); masked != plain {
			return name + ":" + masked
		}
		return value
	case flag.Name == "content-type":
		return traffic.RedactField(traffic.Field{Name: "Content-Type", Value: value})
	case flag.Name == "ldflags":
		return strings.Join(traffic.RedactArguments(strings.Split(value, " ")), " ")
	case placeholder == "URL" || placeholder == "host:port" || isURL(value):
		return traffic.RedactText(value)
	}
	return traffic.RedactURLs(value)
}
