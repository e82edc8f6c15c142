package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

const (
	verbCheck   = "check"
	verbPlan    = "plan"
	verbApply   = "apply"
	verbAdd     = "add"
	verbRemove  = "remove"
	verbUndo    = "undo"
	verbShow    = "show"
	verbExport  = "export"
	verbPurge   = "purge"
	verbRelease = "release"
)

var verbs = []string{verbPlan, verbApply, verbCheck, verbAdd, verbRemove, verbUndo, verbShow, verbExport, verbPurge, verbRelease}

// options is a checked command line.
type options struct {
	verb string
	// operands are the verb's FILEs, RECORDs or PLAN.
	operands []string

	zoneText string
	zone     changeset.Name
	where    target.Flags

	scope                           changeset.Name
	ignorePatterns                  []string
	isIgnored                       func(changeset.Key) bool
	owner                           string
	prune, force, overwrite, apexNS bool
	adopt, adoptReplaced, share     bool
	adoptFrom                       []string
	externalDNSOwner                string
	txtNaming                       txtregistry.Options
	// registry is made from those two, if there is such an owner.
	registry changeset.Registry

	out, savedPlan                    string
	json, detailedExitCode, wait, yes bool
	strict, literal, showsUndo        bool
	noJournal                         bool
	waitTimeout                       time.Duration
	help, version                     bool
}

// flagSet leaves describing the flags to the help text.
func (o *options) flagSet() *pflag.FlagSet {
	fs := pflag.NewFlagSet("zonesync", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	o.where.Register(fs)
	for name, value := range map[string]*string{
		"zone": &o.zoneText, "owner": &o.owner, "out": &o.out, "plan": &o.savedPlan, "adopt-external-dns": &o.externalDNSOwner,
		"txt-prefix": &o.txtNaming.Prefix, "txt-suffix": &o.txtNaming.Suffix, "txt-wildcard-replacement": &o.txtNaming.WildcardReplacement,
	} {
		fs.StringVar(value, name, "", "")
	}
	for name, value := range map[string]*bool{
		"prune": &o.prune, "force": &o.force, "overwrite": &o.overwrite, "apex-ns": &o.apexNS,
		"adopt": &o.adopt, "adopt-replaced": &o.adoptReplaced, "strict": &o.strict, "undo": &o.showsUndo,
		"literal": &o.literal, "share": &o.share, "no-journal": &o.noJournal,
		"json": &o.json, "detailed-exitcode": &o.detailedExitCode, "wait": &o.wait, "yes": &o.yes, "version": &o.version,
	} {
		fs.BoolVar(value, name, false, "")
	}
	fs.TextVar(&o.scope, "scope", changeset.Name{}, "")
	fs.StringArrayVar(&o.ignorePatterns, "ignore", nil, "")
	fs.StringArrayVar(&o.adoptFrom, "adopt-from", nil, "")
	fs.StringArrayVar(&o.where.Secondaries, "secondary", nil, "")
	fs.DurationVar(&o.waitTimeout, "wait-timeout", defaultWaitTimeout, "")
	fs.BoolVarP(&o.help, "help", "h", false, "")
	return fs
}

func parseArgs(args []string) (*options, error) {
	if slices.ContainsFunc(args, holdsKey) {
		return nil, target.ErrInlineSecret
	}
	o := &options{}
	fs := o.flagSet()
	err := fs.ParseAll(args, func(flag *pflag.Flag, value string) error { return o.setFlag(fs, flag, value) })
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return nil, unknownFlag(fs, unknown)
	} else if err != nil {
		return nil, err
	}
	if fs.NArg() > 0 {
		o.verb, o.operands = fs.Arg(0), fs.Args()[1:]
	}
	o.help = o.help || o.verb == "help"
	if o.help || o.version {
		return o, nil
	}
	given := target.Given(fs)
	for _, step := range []func(given []string) error{o.checkVerb, o.checkTarget, o.checkRules, o.checkValues, o.checkOperands, o.complete} {
		if err = step(given); err != nil {
			return nil, err
		}
	}
	return o, nil
}

var textRecord = regexp.MustCompile(`(?i)\sTXT\s`)

// holdsKey spares a RECORD such as "@ TXT site:token", which looks like a key to dig.
func holdsKey(arg string) bool { return target.HoldsKey(arg) && !textRecord.MatchString(arg) }

// complete fills in what follows from the flags.
func (o *options) complete([]string) (err error) {
	if o.isIgnored, err = changeset.MatchKeys(o.zone, o.ignorePatterns...); err != nil {
		return fmt.Errorf("--ignore: %w", err)
	}
	if o.externalDNSOwner != "" {
		o.registry, err = txtregistry.New(o.externalDNSOwner, &o.txtNaming)
	}
	return err
}

// either lists words as in "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func (o *options) setFlag(fs *pflag.FlagSet, flag *pflag.Flag, value string) error {
	// An unset shell variable must not widen a run to the whole zone, nor swallow the next flag.
	if value == "" || strings.HasPrefix(value, "--") {
		return fmt.Errorf("--%s needs a value", flag.Name)
	}
	wasGiven, earlier := flag.Changed, flag.Value.String()
	err := fs.Set(flag.Name, value)
	// "The last one wins" could be mistaken for "all of them". A script may override a pace or a switch.
	mayRepeat := slices.Contains([]string{"bool", "stringArray", "duration", "float64"}, flag.Value.Type())
	if err == nil && wasGiven && !mayRepeat && flag.Value.String() != earlier {
		return fmt.Errorf("--%s can be given only once: drop one, or run once for each", flag.Name)
	}
	switch {
	case err == nil:
		return nil
	case flag.Name == "rate":
		return target.ErrRate
	case flag.Name == "wait-timeout":
		return errWaitTimeout
	case flag.Value.Type() == "bool":
		return fmt.Errorf("--%s takes no value", flag.Name)
	}
	return err
}

// unknownFlag echoes no value, which may be a secret, as after dig's -y.
func unknownFlag(fs *pflag.FlagSet, err *pflag.NotExistError) error {
	var names []string
	fs.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	name := err.GetSpecifiedName()
	if letters, _, _ := strings.Cut(err.GetSpecifiedShortnames(), "="); letters != "" {
		return fmt.Errorf("unknown flag -%s%s", name, suggest(letters, "--", names))
	}
	if name == "dry-run" {
		return errors.New("unknown flag --dry-run; the verb plan is the dry run")
	}
	return fmt.Errorf("unknown flag --%s%s", name, suggest(name, "--", names))
}

// defaultWaitTimeout leaves ample room, as Route 53 usually needs under a minute.
const defaultWaitTimeout = 10 * time.Minute

func (o *options) policy() changeset.Policy {
	p := changeset.Policy{
		Owner: o.owner, Share: o.share, ApexNS: o.apexNS, Overwrite: o.overwrite,
		Adopt: o.adopt, AdoptReplaced: o.adoptReplaced, AdoptFrom: o.adoptFrom, AdoptRegistry: o.registry,
	}
	if o.prune {
		p.Prune = &changeset.Prune{Force: o.force}
	}
	if !o.scope.IsZero() || o.ignorePatterns != nil {
		p.Scope = func(key changeset.Key) bool { return o.whyOutOfScope(key) == "" }
	}
	return p
}

// whyOutOfScope returns "" for a key that the flags leave in scope. Ignored keys are out
// of it, so that they do not count among the sets that the delete guard sees staying.
func (o *options) whyOutOfScope(key changeset.Key) string {
	switch {
	case !o.scope.IsZero() && !key.Name.Within(o.scope):
		return "outside --scope"
	case o.ignorePatterns != nil && o.isIgnored(key):
		return "matched by --ignore"
	}
	return ""
}
