package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/traffic"
)

// workloadFlagNames are those that select a workload. They mean the same in each command that has them.
var workloadFlagNames = []string{
	"bench", "skip-bench", "run", "cpu", "short", "tags", "ldflags", "benchtime", "args", "only", "skip", "source", "profile",
	"stdin", "url", "targets", "writes", "format", "rate", "concurrency", "method", "header", "auth", "body", "content-type", "vary", "csv", "protoset", "insecure", "root-certs", "cert", "key",
}

// checkFlagNames are those that say which change is made, and how it is checked.
var checkFlagNames = []string{
	"base", "deps", "settings", "agent", "permit", "tests", "test-timeout", "ignore", "allow", "corpus", "effort", "seed", "require", "margin", "func", "size", "keep-credentials",
}

// reruns returns, for each command that a report may suggest, the arguments that give it the same work, with no credentials.
func reruns(cmd *cobra.Command, args []string) map[string][]string {
	all := make(map[string][]string)
	targets, programArgs := splitArgs(cmd, args)
	for _, other := range cmd.Root().Commands() {
		if other.Name() == "record" && slices.ContainsFunc(targets, isURL) { // it has to build what it records
			continue
		}
		// --time is for profiling in some commands, and for measuring in others. --seed is for checks in some, and for requests in all.
		names := slices.DeleteFunc(slices.Concat(workloadFlagNames, []string{"time"}, checkFlagNames), func(name string) bool {
			own, theirs := cmd.Flags().Lookup(name), other.Flags().Lookup(name)
			mayDiffer := name == "time" || name == "seed" && firstGiven(cmd, "vary", "csv") == ""
			return own == nil || theirs == nil || mayDiffer && own.Usage != theirs.Usage
		})
		words := retype(cmd, targets, names)
		if cmd.ArgsLenAtDash() >= 0 {
			words = append(words, "--")
		}
		for _, arg := range traffic.RedactArguments(programArgs) {
			words = append(words, proc.Quote(arg))
		}
		all[other.Name()] = words
	}
	return all
}

// commandLine returns the command as a page shows it. A page is shared, so it lacks what may hold a secret of any name.
func commandLine(cmd *cobra.Command, args []string) string {
	var names []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"html", "json", "markdown", "sarif", "out", "with", "cookie", "ldflags", "args"}, flag.Name) {
			names = append(names, flag.Name)
		}
	})
	targets, _ := splitArgs(cmd, args)
	return cmd.CommandPath() + " " + strings.Join(retype(cmd, targets, names), " ")
}

// retype returns the targets, and those of the named flags that were given, quoted and with all that may be a secret masked.
func retype(cmd *cobra.Command, targets, names []string) []string {
	var words []string
	for _, target := range targets {
		if cmd.Name() == "load" && !cmd.Flags().Changed("merge") || isURL(target) {
			target = traffic.RedactText(target)
		}
		words = append(words, proc.Quote(target))
	}
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := valuesOf(flag)
		if name == "args" {
			values = traffic.RedactArguments(values)
		} else if flag.Value.Type() != "stringArray" {
			values = []string{strings.Join(values, ",")}
		}
		for _, value := range values {
			if flag.NoOptDefVal != "" && value == flag.NoOptDefVal {
				words = append(words, "--"+name)
			} else {
				words = append(words, "--"+name+"="+proc.Quote(redactFlag(flag, value)))
			}
		}
	}
	return words
}

func redactFlag(flag *pflag.Flag, value string) string {
	name, rest, _ := strings.Cut(value, ":")
	switch placeholder, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "auth" || flag.Name == "proxy-auth": // some services take their key as the user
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
