package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotline/hotline/internal/command/fix/agent"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/traffic/files"
)

// finishHelp wraps the help at 80 columns, and tells the shell what each flag takes.
func finishHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("flagHelp", flagHelp)
	root.SetUsageTemplate(strings.NewReplacer(".LocalFlags.FlagUsages ", "flagHelp .LocalFlags ").Replace(root.UsageTemplate()))
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(hotline completion bash)\n  hotline completion zsh --help"
	}
	choices := map[string][]string{"only": rules.Causes(), "skip": rules.Causes(), "settings": allSettings, "agent": agent.Names(), "sample-index": {"alloc_space", "alloc_objects", "inuse_space", "inuse_objects"}}
	for _, format := range files.Formats {
		choices["format"] = append(choices["format"], string(format))
	}
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if kind, _ := pflag.UnquoteUsage(flag); kind == "" || slices.Contains([]string{"file", "files", "dir"}, strings.ToLower(kind)) {
				return
			}
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
				for _, choice := range choices[flag.Name] {
					words = append(words, typed[:strings.LastIndex(typed, ",")+1]+choice)
				}
				return words, cobra.ShellCompDirectiveNoFileComp
			}))
		})
	}
}

// flagHelp shows a flag whose value may be left out as a switch, which its words then explain.
func flagHelp(flags *pflag.FlagSet) string {
	shown := pflag.NewFlagSet("", pflag.ContinueOnError)
	shown.SortFlags = flags.SortFlags
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" || flag.Value.Type() == "bool" {
			shown.AddFlag(flag)
		} else {
			shown.Bool(flag.Name, false, strings.ReplaceAll(flag.Usage, "`", ""))
		}
	})
	return shown.FlagUsagesWrapped(80)
}

func newExplain() *cobra.Command {
	return &cobra.Command{
		Use:               "explain [CAUSE]",
		Short:             "Explain a cause of slowness, with an example and its pitfalls",
		Example:           "  hotline explain\n  hotline explain slice-growth",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(rules.Causes(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return printText(os.Stdout, report.Causes(rules.All()))
			}
			rule, err := rules.Named(args[0])
			if err != nil {
				return err
			}
			return printText(os.Stdout, report.Explanation(rule))
		},
	}
}

// version is set by the linker in a release. Otherwise the go command has derived one from git.
var version string

func versionName() string {
	name := version
	if info, ok := debug.ReadBuildInfo(); ok {
		name = cmp.Or(name, info.Main.Version)
	}
	return cmp.Or(name, "(devel)")
}

func versionLine() string {
	return fmt.Sprintf("hotline %s %s %s/%s", versionName(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print hotline's version",
		Example: "  hotline version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println(versionLine())
			return err
		},
	}
}
