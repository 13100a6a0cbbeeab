package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command/fix"
	"github.com/hotline/hotline/internal/command/fix/agent"
	"github.com/hotline/hotline/internal/textfile"
)

var allSettings = []string{fix.SettingGOGC, fix.SettingLimit, fix.SettingPGO}

func newFix() *cobra.Command {
	var (
		work      workloadFlags
		options   fix.Options
		output    outputFlags
		patchFile string
	)
	cmd := &cobra.Command{
		Use:   "fix [PACKAGES | PACKAGE -- ARGS]",
		Short: "Write a patch for the slowest lines, then check and measure it",
		Long: `Fix profiles the packages, then rewrites the slowest lines one at a time. It
keeps a change only if the code passes the checks and is measurably faster or
allocates less. It prints a patch, and changes your files only if you pass -w.

To stop it from rewriting a statement or a function, add a //hotline:ignore
comment.`,
		Example: "  hotline fix ./parser\n  hotline fix ./... --short -o faster.patch\n  hotline fix --only rebuilt-per-call -w\n  hotline fix ./parser --agent claude --budget 20m\n  hotline fix ./cmd/server --url http://localhost:8080/ --deps --settings",
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.WithTries < 1 || options.WithFindings < 1 {
				return errors.New("--with-tries and --with-findings take numbers from 1 up")
			}
			if err := checkAgentFlags(cmd, options); err != nil {
				return err
			}
			for i, name := range options.Settings {
				if options.Settings[i] = strings.ToLower(name); !slices.Contains(allSettings, options.Settings[i]) {
					return fmt.Errorf("there is no setting %q; the settings are %s", name, strings.Join(allSettings, ", "))
				}
			}
			chosen, err := work.options(cmd, args)
			if err != nil {
				return err
			}
			options.Options = chosen
			output.attach(&options.Output)
			fixed, err := fix.Run(cmd.Context(), workspaceOf(cmd), options)
			if fixed != nil && patchFile != "" && (cmd.Context().Err() == nil || fixed.Patch != "") {
				err = errors.Join(err, textfile.Write(patchFile, []byte(fixed.GitPatch)))
			}
			return finish(cmd, args, &output, fixed, err)
		},
	}
	cmd.Flags().BoolVarP(&options.Write, "write", "w", false, "apply the patch to your files")
	cmd.Flags().StringVarP(&patchFile, "output", "o", "", "save the patch in `file`")
	cmd.Flags().StringArrayVar(&work.Profiles, "profile", nil, "use this existing profile `file` to choose what to rewrite; may be repeated")
	cmd.Flags().BoolVar(&options.Deps, "deps", false, "also try newer versions of the dependencies that are slow")
	cmd.Flags().StringSliceVar(&options.Settings, "settings", nil, "also measure the effect of GOGC, GOMEMLIMIT and PGO; to select some, write --settings=gogc,pgo")
	cmd.Flags().Lookup("settings").NoOptDefVal = strings.Join(allSettings, ",")
	work.program.addConsent(cmd)
	options.WithTimeout = 15 * time.Minute
	cmd.Flags().StringVar(&options.Agent, "agent", "", "ask this coding agent for more changes: "+strings.Join(agent.Names(), ", "))
	cmd.Flags().Var((*permissionsValue)(&options.Permit), "permit", "let the agent change more: dependencies, unsafe, assembly, api, cache; may be repeated")
	cmd.Flags().StringVar(&options.With, "with", "", "run this shell `command` to edit the code where hotline has no rewrite")
	cmd.Flags().IntVar(&options.WithTries, "with-tries", 3, "how many attempts the agent or the --with command gets for each function")
	cmd.Flags().IntVar(&options.WithFindings, "with-findings", 5, "how many functions to give to the --with command, or to the agent without a gain")
	cmd.Flags().Var((*durationValue)(&options.WithTimeout), "with-timeout", "time limit for each run of the agent or the --with command")
	work.add(cmd)
	work.addProfiling(cmd)
	addCauseFlags(cmd, &work.Causes)
	addBudgetFlag(cmd, &options.Budget)
	addGoalFlags(cmd, &options.Goal)
	addCheckFlags(cmd, &options.CheckOptions)
	output.addTop(cmd, 3)
	output.add(cmd)
	output.addMarkdown(cmd)
	output.addSARIF(cmd)
	return cmd
}

func checkAgentFlags(cmd *cobra.Command, options fix.Options) error {
	switch {
	case cmd.Flags().Changed("agent") && options.Agent == "":
		return errors.New("--agent is empty\nname one of " + strings.Join(agent.Names(), ", "))
	case options.Agent != "" && options.With != "":
		return errors.New("--agent and --with each name a program to ask\npass only one of them")
	case options.Agent == "" && len(options.Permit) > 0:
		return errors.New("--permit lifts the limits of an agent\npass --agent too")
	}
	return nil
}

type permissionsValue []agent.Permission

func (v *permissionsValue) Type() string { return "what" }
func (v *permissionsValue) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]agent.Permission(*v)), "[]"), " ", ",")
}

func (v *permissionsValue) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		p := agent.Permission(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(agent.Permissions, p) {
			return errors.New("write dependencies, unsafe, assembly, api or cache")
		}
		*v = append(*v, p)
	}
	return nil
}
