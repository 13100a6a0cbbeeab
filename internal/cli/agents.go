package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/mcp"
	"github.com/hotline/hotline/internal/skill"
	"github.com/hotline/hotline/internal/workspace/store"
)

func newMCP() *cobra.Command {
	options := mcp.Options{Patience: mcp.DefaultPatience}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve diagnose, verify and compare to a coding agent",
		Long: `Mcp is a Model Context Protocol server on standard input and output. Your
coding agent starts it. Its tools are diagnose, verify, compare, explain, wait
and cancel. It never changes your files.`,
		Example: "  claude mcp add hotline -- hotline mcp\n  codex mcp add hotline -- hotline mcp\n  gemini mcp add hotline hotline mcp",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Version, options.Store = versionName(), store.Default()
			return mcp.Serve(cmd.Context(), os.Stdin, os.Stdout, options)
		},
	}
	cmd.Flags().Var((*durationValue)(&options.Patience), "answer-within", "after this long, a call answers with a job to wait for")
	return cmd
}

func newSkill() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "skill",
		Short: "Print or install instructions that teach a coding agent to use hotline",
		Long: `Skill prints the instructions that teach a coding agent to use hotline's command
line. "hotline skill install" saves them where agents look for them.`,
		Example: "  hotline skill\n  hotline skill install",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(skill.Text)
			return err
		},
	}
	var force bool
	install := &cobra.Command{
		Use:     "install [DIR]",
		Short:   "Save the skill in a project's .agents and .claude folders",
		Example: "  hotline skill install\n  hotline skill install ~",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			paths, err := skill.Install(append(args, ".")[0], force)
			for _, path := range paths {
				fmt.Println("Saved", path)
			}
			return err
		},
	}
	install.Flags().BoolVar(&force, "force", false, "replace a skill that has other contents")
	cmd.AddCommand(install)
	return cmd
}
