package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

const (
	verbPlan   = "plan"
	verbApply  = "apply"
	verbExport = "export"
	verbPurge  = "purge"

	providerRoute53 = "route53"
	providerRFC2136 = "rfc2136"
)

var (
	verbs     = []string{verbPlan, verbApply, verbExport, verbPurge}
	providers = []string{providerRoute53, providerRFC2136}
)

// options is a checked command line.
type options struct {
	verb  string
	files []string

	zone                 changeset.Name
	provider             string
	zoneID, visibility   string
	servers, secondaries []string
	view                 string
	keyFile, caFile      string
	noTSIG, tls          bool
	rate                 float64

	scope                           changeset.Name
	owner                           string
	prune, force, overwrite, apexNS bool
	adopt, adoptReplaced            bool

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
	planning, writing := []string{verbPlan, verbApply}, []string{verbApply, verbPurge}
	switch flag {
	case "zone-id", "visibility":
		return rule{provider: providerRoute53}
	case "server", "tsig-key", "no-tsig", "tls", "view":
		return rule{provider: providerRFC2136}
	case "tls-ca":
		return rule{provider: providerRFC2136, needs: "tls"}
	case "prune", "overwrite", "scope", "apex-ns":
		return rule{verbs: planning, planning: true}
	case "force":
		return rule{verbs: planning, planning: true, needs: "prune"}
	case "adopt":
		return rule{verbs: planning, planning: true, needs: "owner"}
	case "adopt-replaced":
		return rule{verbs: planning, planning: true, needs: "prune"}
	case "owner":
		return rule{verbs: []string{verbPlan, verbApply, verbPurge}, planning: true}
	case "out", "detailed-exitcode":
		return rule{verbs: []string{verbPlan}}
	case "plan":
		return rule{verbs: []string{verbApply}}
	case "wait":
		return rule{verbs: writing}
	case "wait-timeout":
		return rule{verbs: writing, needs: "wait"}
	case "secondary":
		return rule{verbs: writing, provider: providerRFC2136, needs: "wait"}
	case "yes":
		return rule{verbs: []string{verbPurge}}
	}
	return rule{}
}

// flagSet leaves describing the flags to the help text.
func (o *options) flagSet() *pflag.FlagSet {
	fs := pflag.NewFlagSet("zonesync", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	for name, value := range map[string]*string{
		"provider": &o.provider, "zone-id": &o.zoneID, "visibility": &o.visibility, "tsig-key": &o.keyFile,
		"owner": &o.owner, "out": &o.out, "plan": &o.savedPlan, "view": &o.view, "tls-ca": &o.caFile,
	} {
		fs.StringVar(value, name, "", "")
	}
	for name, value := range map[string]*bool{
		"prune": &o.prune, "force": &o.force, "overwrite": &o.overwrite, "apex-ns": &o.apexNS,
		"adopt": &o.adopt, "adopt-replaced": &o.adoptReplaced, "no-tsig": &o.noTSIG, "tls": &o.tls,
		"json": &o.json, "detailed-exitcode": &o.detailedExitCode, "wait": &o.wait, "yes": &o.yes, "version": &o.version,
	} {
		fs.BoolVar(value, name, false, "")
	}
	fs.TextVar(&o.zone, "zone", changeset.Name{}, "")
	fs.TextVar(&o.scope, "scope", changeset.Name{}, "")
	fs.StringArrayVar(&o.servers, "server", nil, "")
	fs.StringArrayVar(&o.secondaries, "secondary", nil, "")
	fs.DurationVar(&o.waitTimeout, "wait-timeout", defaultWaitTimeout, "")
	fs.Float64Var(&o.rate, "rate", 0, "")
	fs.BoolVarP(&o.help, "help", "h", false, "")
	return fs
}

func parseArgs(args []string) (*options, error) {
	if slices.ContainsFunc(args, holdsKey) {
		return nil, errInlineSecret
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
		return nil, errors.New("a verb is needed: plan, apply, export or purge")
	case !slices.Contains(verbs, o.verb):
		if hint := suggest(o.verb, "", verbs); hint != "" {
			return nil, fmt.Errorf("unknown verb %q%s", o.verb, hint)
		}
		return nil, fmt.Errorf("unknown verb %q: use plan, apply, export or purge", o.verb)
	}
	var given []string
	fs.Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() != "bool" || flag.Value.String() == "true" {
			given = append(given, flag.Name)
		}
	})
	for _, check := range []func(given []string) error{o.checkProvider, o.checkRules, o.checkValues, o.checkOperands} {
		if err := check(given); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func setFlag(fs *pflag.FlagSet, flag *pflag.Flag, value string) error {
	switch {
	// An unset shell variable must not widen a run to the whole zone, nor
	// swallow the next flag.
	case value == "" || strings.HasPrefix(value, "--"):
		return fmt.Errorf("--%s needs a value", flag.Name)
	// Here "the last one wins" could be mistaken for "all of them".
	case flag.Changed && (flag.Name == "scope" || flag.Name == "owner" || flag.Name == "view"):
		return fmt.Errorf("--%s can be given only once", flag.Name)
	}
	err := fs.Set(flag.Name, value)
	switch {
	case err == nil:
		return nil
	case flag.Name == "rate":
		return errRate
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

func (o *options) checkProvider([]string) error {
	switch {
	case o.zone.IsZero():
		return errors.New("--zone is required")
	case o.provider == "":
		return errors.New("--provider is required: route53 or rfc2136")
	case !slices.Contains(providers, o.provider):
		return fmt.Errorf("--provider is route53 or rfc2136, not %q", o.provider)
	case o.provider == providerRFC2136 && o.servers == nil:
		return errors.New("--provider rfc2136 needs --server")
	}
	return nil
}

func (o *options) checkRules(given []string) error {
	for _, flag := range given {
		switch r := ruleFor(flag); {
		case r.verbs != nil && !slices.Contains(r.verbs, o.verb):
			return fmt.Errorf("--%s is for %s, not for %s", flag, strings.Join(r.verbs, " or "), o.verb)
		case r.provider != "" && r.provider != o.provider:
			return fmt.Errorf("--%s is for --provider %s, not %s", flag, r.provider, o.provider)
		case r.planning && o.verb == verbApply && o.savedPlan != "":
			return fmt.Errorf("--%s cannot change a saved plan; give it to plan --out", flag)
		case r.needs != "" && !slices.Contains(given, r.needs):
			return fmt.Errorf("--%s needs --%s", flag, r.needs)
		}
	}
	return nil
}

const minRate = 0.001

var errRate = fmt.Errorf("--rate takes a number of requests a second, at least %v", minRate)

// defaultWaitTimeout leaves ample room, as Route 53 usually needs under a minute.
const defaultWaitTimeout = 10 * time.Minute

var errWaitTimeout = errors.New("--wait-timeout takes a time above zero with its unit, such as 90s or 5m")

func (o *options) checkValues(given []string) error {
	visibility := route53.Visibility(o.visibility)
	switch {
	case slices.Contains(given, "rate") && (o.rate < minRate || math.IsNaN(o.rate) || math.IsInf(o.rate, 0)):
		return errRate
	case o.waitTimeout <= 0:
		return errWaitTimeout
	case o.noTSIG && o.keyFile != "":
		return errors.New("give --tsig-key or --no-tsig, not both")
	case visibility != "" && visibility != route53.Public && visibility != route53.Private:
		return fmt.Errorf("--visibility is public or private, not %q", o.visibility)
	case !o.scope.IsZero() && !o.scope.Within(o.zone):
		return fmt.Errorf("--scope %s is outside the zone %s; give the full name", o.scope, o.zone)
	case o.out == stdinName:
		return errors.New("--out needs a file; --json prints the plan")
	case o.verb == verbPurge && o.owner == "":
		return errors.New("purge needs --owner")
	case o.verb == verbPurge && o.wait && !o.yes:
		return errors.New("--wait needs --yes, as a preview changes nothing")
	}
	return o.policy().Validate(o.zone)
}

func (o *options) checkOperands([]string) error {
	stdin := slices.Index(o.files, stdinName)
	switch {
	case o.verb == verbExport || o.verb == verbPurge:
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
	p := changeset.Policy{Owner: o.owner, Adopt: o.adopt, AdoptReplaced: o.adoptReplaced, ApexNS: o.apexNS, Overwrite: o.overwrite}
	if o.prune {
		p.Prune = &changeset.Prune{Force: o.force}
	}
	if !o.scope.IsZero() {
		p.Scope = func(key changeset.Key) bool { return key.Name.Within(o.scope) }
	}
	return p
}
