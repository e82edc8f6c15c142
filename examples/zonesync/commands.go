package main

// Cobra parses the command line, and prints help and completions. This file describes the verbs to it.

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

const about = `zonesync makes DNS zones match files, on Route 53 or Cloud DNS, or over RFC 2136.

With --zone, FILE is a zone file, octoDNS' .yaml, Route 53's listing or change
batch in .json, gcloud's listing, or "-". Without it, FOLDER has a file for each
zone, named ZONE.zone, ZONE.json or ZONE.yaml.

Exit status: 0 for success; 1 for any error, or any key held or failed.`

const examples = `  zonesync plan --zone example.com --provider route53 --prune example.com.zone
  zonesync plan --provider route53 --prune --markdown --out plan.json zones/
  zonesync apply --zone example.com --provider rfc2136 \
      --server ns1.example.com:53 --tsig-key update.key example.com.zone`

func verbCommands() []*cobra.Command {
	return []*cobra.Command{
		{Use: "check FILE... | FOLDER", Short: "Find faults in the files, with no request", Example: "  zonesync check --zone example.com example.com.zone"},
		{Use: "plan FILE... | FOLDER", Short: "Show what apply would change", Example: "  zonesync plan --provider route53 --prune zones/"},
		{Use: "apply FILE... | FOLDER | --plan PLAN", Short: "Change it, asking no question", Example: "  zonesync apply --provider route53 --plan plan.json"},
		{Use: "add RECORD...", Short: "Add values to sets", Example: `  zonesync add --zone example.com --provider route53 '@ 300 TXT "verify=1"'`},
		{Use: "remove RECORD...", Short: "Remove values, or whole sets", Example: "  zonesync remove --zone example.com --provider route53 'www A 192.0.2.1' 'old A'"},
		{Use: "undo JOURNAL", Short: "Take back a run that wrote"},
		{Use: "show PLAN", Short: "Print a saved plan or a journal, with no request"},
		{Use: "zones", Short: "List the account's zones"},
		{Use: "export", Short: "Print a live zone, or write each to a folder", Example: "  zonesync export --provider route53 --json --out zones/"},
		{Use: "purge", Short: "Delete all that an owner has"},
		{Use: "release", Short: "Delete an owner's markers, and leave its sets"},
	}
}

// newRoot returns the commands. All that a verb does here is to put its name and operands in o.
func newRoot(o *options, flags *pflag.FlagSet) *cobra.Command {
	root := &cobra.Command{
		Use: "zonesync", Long: about, Example: examples, Args: cobra.ArbitraryArgs,
		SilenceErrors: true, SilenceUsage: true, SuggestionsMinimumDistance: 2,
		RunE: func(root *cobra.Command, args []string) error { return unknownVerb(root, o, args) },
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return flagError(flags, err) })
	addFlags(root, flags, func(name string) bool { return name == "version" || name == "help" })
	for _, verb := range verbCommands() {
		verb.Run = func(_ *cobra.Command, args []string) { o.verb, o.operands = verb.Name(), args }
		addFlags(verb, flags, func(name string) bool { return name != "version" && isShownFor(name, verb.Name()) })
		root.AddCommand(verb)
		for flag, words := range map[string][]string{"provider": target.Providers(), "visibility": {"public", "private"}} {
			_ = verb.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
		}
	}
	return root
}

// addFlags gives every command every flag, so that flags can go anywhere, and one that is
// for another verb gets an error that says so.
func addFlags(command *cobra.Command, flags *pflag.FlagSet, isShown func(name string) bool) {
	flags.VisitAll(func(flag *pflag.Flag) {
		own := *flag
		own.Value, own.Hidden = checkedValue{flag.Value, flags, flag}, !isShown(flag.Name)
		if flag.DefValue == "[]" {
			own.DefValue = "" // which help would print
		}
		command.Flags().AddFlag(&own)
	})
}

func isShownFor(flag, verb string) bool {
	if verb == verbShow || verb == verbCheck {
		if target.ProvidersOf(flag) != nil || flag == "rate" || flag == "provider" && verb == verbShow {
			return false
		}
	}
	verbs := ruleFor(flag, verb).verbs
	return verbs == nil || slices.Contains(verbs, verb)
}

// parseArgs returns no options if the command line asked only for help, the version or completions.
func parseArgs(args []string, out io.Writer) (*options, error) {
	if slices.ContainsFunc(args, holdsKey) {
		return nil, target.ErrInlineSecret
	}
	o := &options{}
	flags := o.flagSet()
	root := newRoot(o, flags)
	root.SetArgs(append([]string{}, args...)) // nil would mean the process's own
	root.SetOut(out)
	root.SetErr(io.Discard)
	switch err := root.Execute(); {
	case err != nil:
		return nil, err
	case o.version:
		_, err = fmt.Fprintln(out, "zonesync", version())
		return nil, err
	case o.verb == "":
		return nil, nil
	}
	return o, o.check(target.Given(flags))
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// A usageError is a fault in the command line.
type usageError struct{ error }

func unknownVerb(root *cobra.Command, o *options, args []string) error {
	switch {
	case o.version:
		return nil
	case len(args) == 0:
		return errors.New("a verb is needed: " + either(verbs))
	case len(args[0]) >= minSecretLength && target.MayBeSecret(args[0]):
		return errors.New("unknown verb, which is not shown as it may be a secret: use " + either(verbs))
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown verb %q; did you mean %s?", args[0], either(near))
	}
	return fmt.Errorf("unknown verb %q: use %s", args[0], either(verbs))
}

// flagError echoes no value, which may be a secret, as after dig's -y.
func flagError(flags *pflag.FlagSet, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return invalid.Unwrap()
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	typed, word := "--"+unknown.GetSpecifiedName(), unknown.GetSpecifiedName()
	if letters, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "="); letters != "" {
		typed, word = typed[1:], letters
	}
	if word == "dry-run" {
		return errors.New("unknown flag --dry-run; the verb plan is the dry run")
	}
	// Cobra suggests only commands, so the flags pose as some.
	names := &cobra.Command{SuggestionsMinimumDistance: 2}
	flags.VisitAll(func(flag *pflag.Flag) {
		names.AddCommand(&cobra.Command{Use: "--" + flag.Name, Run: func(*cobra.Command, []string) {}})
	})
	if near := names.SuggestionsFor("--" + word); len(near) > 0 {
		return fmt.Errorf("unknown flag %s; did you mean %s?", typed, either(near))
	}
	return errors.New("unknown flag " + typed)
}
