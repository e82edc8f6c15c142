package main

import (
	"cmp"
	"fmt"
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
	verbZones   = "zones"
	verbExport  = "export"
	verbPurge   = "purge"
	verbRelease = "release"
)

var verbs = []string{verbPlan, verbApply, verbCheck, verbAdd, verbRemove, verbUndo, verbShow, verbZones, verbExport, verbPurge, verbRelease}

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
	noJournal, markdown               bool
	defaultTTL                        uint32
	waitTimeout                       time.Duration
	version                           bool

	subfolders subfolders
}

func (o *options) flagSet() *pflag.FlagSet {
	fs := pflag.NewFlagSet("zonesync", pflag.ContinueOnError)
	o.where.Register(fs)
	fs.StringVar(&o.zoneText, "zone", "", "the one zone to work on, by `NAME`")
	fs.BoolVar(&o.prune, "prune", false, "delete the sets that the files lack")
	fs.BoolVar(&o.force, "force", false, "with --prune, even if they are many; for undo, a killed run or keys found in place")
	fs.StringArrayVar(&o.ignorePatterns, "ignore", nil, "leave alone what matches `PATTERN`, such as '_dmarc.*' or '*:TXT'")
	fs.TextVar(&o.scope, "scope", changeset.Name{}, "manage only `NAME` and the names below it")
	fs.BoolVar(&o.overwrite, "overwrite", false, "write even if a set has changed since it was read")
	fs.BoolVar(&o.apexNS, "apex-ns", false, "manage the NS set at the apex too")
	fs.Uint32Var(&o.defaultTTL, "default-ttl", 0, "`SECONDS` for a record whose file gives no TTL, in place of its live one")
	fs.BoolVar(&o.literal, "literal", false, "read lines that look like mistakes as BIND or octoDNS does")
	fs.BoolVar(&o.strict, "strict", false, "stop at a warning, before anything is written")

	fs.StringVar(&o.owner, "owner", "", "mark new sets as `ID`'s, and change only its sets")
	fs.BoolVar(&o.share, "share", false, "serve each set together with other owners who share it")
	fs.BoolVar(&o.adopt, "adopt", false, "claim the wanted sets that have no marker")
	fs.StringArrayVar(&o.adoptFrom, "adopt-from", nil, "take over the wanted sets of the owner `ID`")
	fs.BoolVar(&o.adoptReplaced, "adopt-replaced", false, "prune unmarked addresses and CNAMEs that are in the way")
	fs.StringVar(&o.externalDNSOwner, "adopt-external-dns", "", "take over the wanted sets of the external-dns with this `OWNER`")
	fs.StringVar(&o.txtNaming.Prefix, "txt-prefix", "", "the `TEXT` that external-dns had for this flag")
	fs.StringVar(&o.txtNaming.Suffix, "txt-suffix", "", "the `TEXT` that external-dns had for this flag")
	fs.StringVar(&o.txtNaming.WildcardReplacement, "txt-wildcard-replacement", "", "the `TEXT` that external-dns had for this flag")

	fs.StringVar(&o.out, "out", "", "save the plan or the journal at `PATH`; for export, the folder to write to")
	fs.StringVar(&o.savedPlan, "plan", "", "apply a `PLAN` that was saved, in place of files")
	fs.BoolVar(&o.noJournal, "no-journal", false, "keep no journal, so that there is no undo")
	fs.BoolVar(&o.showsUndo, "undo", false, "print the undo of the plan")
	fs.BoolVar(&o.json, "json", false, "print JSON")
	fs.BoolVar(&o.markdown, "markdown", false, "print Markdown, for a pull request")
	fs.BoolVar(&o.detailedExitCode, "detailed-exitcode", false, "exit 2 if there are changes")
	fs.BoolVar(&o.wait, "wait", false, "wait until the zones' servers have the changes")
	fs.DurationVar(&o.waitTimeout, "wait-timeout", defaultWaitTimeout, "the longest `TIME` to wait")
	fs.StringArrayVar(&o.where.Secondaries, "secondary", nil, "rfc2136: wait for `HOST:PORT` in place of the zones' name servers")
	fs.BoolVar(&o.yes, "yes", false, "do it, and not just preview")
	fs.BoolVar(&o.version, "version", false, "print the version")
	fs.BoolP("help", "h", false, "print this help")
	return fs
}

func (o *options) check(given []string) error {
	for _, step := range []func(given []string) error{o.checkTarget, o.checkRules, o.checkValues, o.checkOperands, o.complete} {
		if err := step(given); err != nil {
			return err
		}
	}
	return nil
}

var textRecord = regexp.MustCompile(`(?i)\sTXT\s`)

// holdsKey spares a RECORD such as "@ TXT site:token", which looks like a key to dig.
func holdsKey(arg string) bool { return target.HoldsKey(arg) && !textRecord.MatchString(arg) }

// complete fills in what follows from the flags.
func (o *options) complete([]string) (err error) {
	if o.externalDNSOwner != "" {
		o.registry, err = txtregistry.New(o.externalDNSOwner, &o.txtNaming)
	}
	o.subfolders = subfolders{}
	return cmp.Or(o.completeForZone(), err)
}

// completeForZone checks the flags against some zone if there is none yet.
func (o *options) completeForZone() (err error) {
	zone := cmp.Or(o.zone, changeset.MustParseName("example"))
	if o.isIgnored, err = changeset.MatchKeys(zone, o.ignorePatterns...); err != nil {
		return fmt.Errorf("--ignore: %w", err)
	}
	return o.policy().Validate(zone)
}

// either lists words as in "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// A checkedValue sets a flag of flags, if the value is one that can have been meant.
type checkedValue struct {
	pflag.Value
	flags *pflag.FlagSet
	flag  *pflag.Flag
}

func (v checkedValue) Set(value string) error {
	fs, flag := v.flags, v.flag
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
	case flag.Name == "default-ttl":
		return errDefaultTTL
	case flag.Value.Type() == "bool":
		return fmt.Errorf("--%s takes no value", flag.Name)
	}
	return err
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
