package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

const (
	verbPlan    = "plan"
	verbApply   = "apply"
	verbExport  = "export"
	verbPurge   = "purge"
	verbRelease = "release"
)

var verbs = []string{verbPlan, verbApply, verbExport, verbPurge, verbRelease}

// options is a checked command line.
type options struct {
	verb  string
	files []string

	zone  changeset.Name
	where target.Flags

	scope                           changeset.Name
	owner                           string
	prune, force, overwrite, apexNS bool
	adopt, adoptReplaced            bool
	adoptFrom                       []string
	externalDNSOwner                string
	txtNaming                       txtregistry.Options
	// registry is made from those two, if there is such an owner.
	registry changeset.Registry

	out, savedPlan                    string
	json, detailedExitCode, wait, yes bool
	waitTimeout                       time.Duration
	help, version                     bool
}

// A rule says where a flag makes sense. Anywhere else it is refused, since an
// ignored flag would let its user believe in something that did not happen.
type rule struct {
	verbs    []string // nil is any
	provider string   // empty is any
	needs    string   // another flag
	planning bool     // a saved plan has already decided it
}

func ruleFor(flag string) rule {
	planning, writing := []string{verbPlan, verbApply}, []string{verbApply, verbPurge, verbRelease}
	switch flag {
	case "prune", "overwrite", "scope", "apex-ns":
		return rule{verbs: planning, planning: true}
	case "force", "adopt-replaced":
		return rule{verbs: planning, planning: true, needs: "prune"}
	case "adopt", "adopt-from", "adopt-external-dns":
		return rule{verbs: planning, planning: true, needs: "owner"}
	case "txt-prefix", "txt-suffix", "txt-wildcard-replacement":
		return rule{verbs: planning, planning: true, needs: "adopt-external-dns"}
	case "owner":
		return rule{verbs: []string{verbPlan, verbApply, verbPurge, verbRelease}, planning: true}
	case "out", "detailed-exitcode":
		return rule{verbs: []string{verbPlan}}
	case "plan":
		return rule{verbs: []string{verbApply}}
	case "wait":
		return rule{verbs: writing}
	case "wait-timeout":
		return rule{verbs: writing, needs: "wait"}
	case "secondary":
		return rule{verbs: writing, provider: target.RFC2136, needs: "wait"}
	case "yes":
		return rule{verbs: []string{verbPurge, verbRelease}}
	}
	return rule{}
}

// flagSet leaves describing the flags to the help text.
func (o *options) flagSet() *pflag.FlagSet {
	fs := pflag.NewFlagSet("zonesync", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	o.where.Register(fs)
	for name, value := range map[string]*string{
		"owner": &o.owner, "out": &o.out, "plan": &o.savedPlan, "adopt-external-dns": &o.externalDNSOwner,
		"txt-prefix": &o.txtNaming.Prefix, "txt-suffix": &o.txtNaming.Suffix, "txt-wildcard-replacement": &o.txtNaming.WildcardReplacement,
	} {
		fs.StringVar(value, name, "", "")
	}
	for name, value := range map[string]*bool{
		"prune": &o.prune, "force": &o.force, "overwrite": &o.overwrite, "apex-ns": &o.apexNS,
		"adopt": &o.adopt, "adopt-replaced": &o.adoptReplaced,
		"json": &o.json, "detailed-exitcode": &o.detailedExitCode, "wait": &o.wait, "yes": &o.yes, "version": &o.version,
	} {
		fs.BoolVar(value, name, false, "")
	}
	fs.TextVar(&o.zone, "zone", changeset.Name{}, "")
	fs.TextVar(&o.scope, "scope", changeset.Name{}, "")
	fs.StringArrayVar(&o.adoptFrom, "adopt-from", nil, "")
	fs.StringArrayVar(&o.where.Secondaries, "secondary", nil, "")
	fs.DurationVar(&o.waitTimeout, "wait-timeout", defaultWaitTimeout, "")
	fs.BoolVarP(&o.help, "help", "h", false, "")
	return fs
}

func parseArgs(args []string) (*options, error) {
	if slices.ContainsFunc(args, target.HoldsKey) {
		return nil, target.ErrInlineSecret
	}
	o := &options{}
	fs := o.flagSet()
	err := fs.ParseAll(args, func(flag *pflag.Flag, value string) error { return setFlag(fs, flag, value) })
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return nil, unknownFlag(fs, unknown)
	} else if err != nil {
		return nil, err
	}
	if fs.NArg() > 0 {
		o.verb, o.files = fs.Arg(0), fs.Args()[1:]
	}
	o.help = o.help || o.verb == "help"
	switch {
	case o.help || o.version:
		return o, nil
	case o.verb == "":
		return nil, errors.New("a verb is needed: " + either(verbs))
	case !slices.Contains(verbs, o.verb):
		if hint := suggest(o.verb, "", verbs); hint != "" {
			return nil, fmt.Errorf("unknown verb %q%s", o.verb, hint)
		}
		return nil, fmt.Errorf("unknown verb %q: use %s", o.verb, either(verbs))
	}
	o.where.FindSecondaries = o.wait && o.where.Secondaries == nil
	given := target.Given(fs)
	for _, check := range []func(given []string) error{o.checkTarget, o.checkRules, o.checkValues, o.checkOperands} {
		if err := check(given); err != nil {
			return nil, err
		}
	}
	if o.externalDNSOwner != "" {
		o.registry, err = txtregistry.New(o.externalDNSOwner, &o.txtNaming)
	}
	return o, err
}

// either lists words as in "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func setFlag(fs *pflag.FlagSet, flag *pflag.Flag, value string) error {
	switch {
	// An unset shell variable must not widen a run to the whole zone, nor
	// swallow the next flag.
	case value == "" || strings.HasPrefix(value, "--"):
		return fmt.Errorf("--%s needs a value", flag.Name)
	// Here "the last one wins" could be mistaken for "all of them".
	case flag.Changed && slices.Contains([]string{"scope", "owner", "view", "adopt-external-dns"}, flag.Name):
		return fmt.Errorf("--%s can be given only once", flag.Name)
	}
	err := fs.Set(flag.Name, value)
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

func (o *options) checkTarget(given []string) error {
	if o.zone.IsZero() {
		return errors.New("--zone is required")
	}
	return o.where.Check(given)
}

func (o *options) checkRules(given []string) error {
	for _, flag := range given {
		switch r := ruleFor(flag); {
		case r.verbs != nil && !slices.Contains(r.verbs, o.verb):
			return fmt.Errorf("--%s is for %s, not for %s", flag, either(r.verbs), o.verb)
		case r.provider != "" && r.provider != o.where.Provider:
			return fmt.Errorf("--%s is for --provider %s, not %s", flag, r.provider, o.where.Provider)
		case r.planning && o.verb == verbApply && o.savedPlan != "":
			return fmt.Errorf("--%s cannot change a saved plan; give it to plan --out", flag)
		case r.needs != "" && !slices.Contains(given, r.needs):
			return fmt.Errorf("--%s needs --%s", flag, r.needs)
		}
	}
	return nil
}

// defaultWaitTimeout leaves ample room, as Route 53 usually needs under a minute.
const defaultWaitTimeout = 10 * time.Minute

var errWaitTimeout = errors.New("--wait-timeout takes a time above zero with its unit, such as 90s or 5m")

func (o *options) checkValues([]string) error {
	actsOnOwner := o.verb == verbPurge || o.verb == verbRelease
	switch {
	case o.waitTimeout <= 0:
		return errWaitTimeout
	case !o.scope.IsZero() && !o.scope.Within(o.zone):
		return fmt.Errorf("--scope %s is outside the zone %s; give the full name", o.scope, o.zone)
	case o.out == stdinName:
		return errors.New("--out needs a file; --json prints the plan")
	case actsOnOwner && o.owner == "":
		return fmt.Errorf("%s needs --owner", o.verb)
	case actsOnOwner && o.wait && !o.yes:
		return errors.New("--wait needs --yes, as a preview changes nothing")
	}
	return o.policy().Validate(o.zone)
}

func (o *options) checkOperands([]string) error {
	stdin := slices.Index(o.files, stdinName)
	switch {
	case o.verb == verbExport || o.verb == verbPurge || o.verb == verbRelease:
		if len(o.files) > 0 {
			return fmt.Errorf("%s takes no FILE", o.verb)
		}
	case o.savedPlan != "":
		if len(o.files) > 0 {
			return errors.New("--plan takes the place of FILE; give one or the other")
		}
	case len(o.files) == 0:
		return fmt.Errorf(`%s needs a FILE, or "-" for standard input`, o.verb)
	case stdin >= 0 && slices.Contains(o.files[stdin+1:], stdinName):
		return errors.New("standard input can be read only once")
	}
	return nil
}

func (o *options) policy() changeset.Policy {
	p := changeset.Policy{
		Owner: o.owner, ApexNS: o.apexNS, Overwrite: o.overwrite,
		Adopt: o.adopt, AdoptReplaced: o.adoptReplaced, AdoptFrom: o.adoptFrom, AdoptRegistry: o.registry,
	}
	if o.prune {
		p.Prune = &changeset.Prune{Force: o.force}
	}
	if !o.scope.IsZero() {
		p.Scope = func(key changeset.Key) bool { return key.Name.Within(o.scope) }
	}
	return p
}
