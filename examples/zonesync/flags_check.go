package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

// A rule says where a flag makes sense. Anywhere else it is refused, since an
// ignored flag would let its user believe in something that did not happen.
type rule struct {
	verbs    []string // nil is any
	needs    string   // another flag
	planning bool     // a saved plan has already decided it
}

func ruleFor(flag, verb string) rule {
	planning, editing := []string{verbCheck, verbPlan, verbApply}, []string{verbAdd, verbRemove}
	writing := []string{verbApply, verbAdd, verbRemove, verbUndo, verbPurge, verbRelease}
	switch flag {
	case "prune", "overwrite", "ignore", "default-ttl":
		return rule{verbs: planning, planning: true}
	case "scope":
		return rule{verbs: planning, planning: true, needs: "zone"}
	case "zone":
		return rule{verbs: slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return verb == verbZones })}
	case "markdown":
		return rule{verbs: []string{verbPlan, verbShow}}
	case "apex-ns":
		return rule{verbs: slices.Concat(planning, editing), planning: true}
	case "force":
		if verb == verbUndo {
			return rule{}
		}
		return rule{verbs: append(planning, verbUndo), planning: true, needs: "prune"}
	case "adopt-replaced":
		return rule{verbs: planning, planning: true, needs: "prune"}
	case "adopt", "adopt-from", "share":
		return rule{verbs: slices.Concat(planning, editing), planning: true, needs: "owner"}
	case "adopt-external-dns":
		return rule{verbs: planning, planning: true, needs: "owner"}
	case "txt-prefix", "txt-suffix", "txt-wildcard-replacement":
		return rule{verbs: planning, planning: true, needs: "adopt-external-dns"}
	case "owner":
		return rule{verbs: slices.Concat(planning, editing, []string{verbPurge, verbRelease}), planning: true}
	case "strict":
		return rule{verbs: slices.Concat(planning, editing)}
	case "literal":
		return rule{verbs: slices.Concat(planning, editing), planning: true}
	case "out":
		return rule{verbs: append([]string{verbPlan, verbExport}, writing...)}
	case "detailed-exitcode":
		return rule{verbs: []string{verbPlan}}
	case "plan":
		return rule{verbs: []string{verbApply}}
	case "undo":
		return rule{verbs: []string{verbShow}}
	case "wait", "no-journal":
		return rule{verbs: writing}
	case "wait-timeout":
		return rule{verbs: writing, needs: "wait"}
	case "secondary":
		return rule{verbs: writing, needs: "wait"}
	case "yes":
		return rule{verbs: []string{verbPurge, verbRelease}}
	}
	return rule{}
}

func (o *options) isOffline() bool   { return o.verb == verbCheck || o.verb == verbShow }
func (o *options) editsValues() bool { return o.verb == verbAdd || o.verb == verbRemove }

// checkZoneIsOptional says what a verb needs to work on many zones.
func (o *options) checkZoneIsOptional() error {
	switch {
	case o.verb == verbShow || o.verb == verbZones || o.verb == verbUndo || o.savedPlan != "":
		return nil
	case o.verb == verbExport && o.out == "":
		return errors.New("--zone is required, or --out FOLDER for all the zones")
	case o.editsValues() || o.verb == verbPurge || o.verb == verbRelease:
		return errors.New("--zone is required")
	case o.verb != verbExport && (len(o.operands) != 1 || !isFolder(o.operands[0])):
		return errors.New("--zone is required, or one FOLDER in place of files")
	}
	return nil
}

// checkTarget lets the offline verbs take a whole TARGET, so that a script can give every verb the same.
func (o *options) checkTarget(given []string) (err error) {
	if o.zoneText != "" {
		if o.zone, err = o.where.ParseZone(o.zoneText); err != nil {
			return fmt.Errorf("--zone: %w", err)
		}
	} else if err = o.checkZoneIsOptional(); err != nil {
		return err
	}
	isForProvider := func(flag string) bool { return flag == "provider" || target.ProvidersOf(flag) != nil }
	switch {
	case !o.isOffline():
		return o.where.Check(given)
	case slices.ContainsFunc(given, isForProvider):
		return o.where.CheckProvider(given)
	}
	return nil
}

func (o *options) checkRules(given []string) error {
	for _, flag := range given {
		switch r := ruleFor(flag, o.verb); {
		case r.verbs != nil && !slices.Contains(r.verbs, o.verb):
			return fmt.Errorf("--%s is for %s, not for %s", flag, either(r.verbs), o.verb)
		case r.planning && o.verb == verbApply && o.savedPlan != "":
			return fmt.Errorf("--%s cannot change a saved plan; give it to plan --out", flag)
		case r.needs != "" && !slices.Contains(given, r.needs):
			return fmt.Errorf("--%s needs --%s", flag, r.needs)
		}
	}
	return nil
}

var (
	errWaitTimeout = errors.New("--wait-timeout takes a time above zero with its unit, such as 90s or 5m")
	errDefaultTTL  = errors.New("--default-ttl takes a number of seconds, from 1 to 2147483647")
)

func (o *options) checkValues(given []string) error {
	actsOnOwner := o.verb == verbPurge || o.verb == verbRelease
	switch {
	case o.waitTimeout <= 0:
		return errWaitTimeout
	case slices.Contains(given, "default-ttl") && (o.defaultTTL == 0 || o.defaultTTL > math.MaxInt32):
		return errDefaultTTL
	case o.json && o.markdown:
		return errors.New("give --json or --markdown, not both")
	case !o.scope.IsZero() && !o.scope.Within(o.zone):
		return fmt.Errorf("--scope %s is outside the zone %s; give the full name", o.scope, o.zone)
	case o.out == stdinName:
		return errors.New("--out needs a file; --json prints the plan")
	case o.out != "" && o.noJournal:
		return errors.New("give --out or --no-journal, not both")
	case actsOnOwner && o.owner == "":
		return fmt.Errorf("%s needs --owner", o.verb)
	case actsOnOwner && o.wait && !o.yes:
		return errors.New("--wait needs --yes, as a preview changes nothing")
	case actsOnOwner && o.out != "" && !o.yes:
		return errors.New("--out needs --yes, as a preview changes nothing")
	}
	return nil
}

func (o *options) checkOperands([]string) error {
	stdin, n := slices.Index(o.operands, stdinName), len(o.operands)
	switch {
	case o.verb == verbExport || o.verb == verbZones || o.verb == verbPurge || o.verb == verbRelease:
		if n > 0 {
			return fmt.Errorf("%s takes no FILE", o.verb)
		}
	case o.verb == verbUndo || o.verb == verbShow:
		if n != 1 {
			return fmt.Errorf("%s takes one PLAN", o.verb)
		}
	case o.savedPlan != "":
		if n > 0 {
			return errors.New("--plan takes the place of FILE; give one or the other")
		}
	case n == 0 && o.editsValues():
		return fmt.Errorf("%s needs a RECORD, in quotes, such as 'www 300 A 192.0.2.1'", o.verb)
	case n == 0:
		return fmt.Errorf(`%s needs a FILE, or "-" for standard input`, o.verb)
	case stdin >= 0 && slices.Contains(o.operands[stdin+1:], stdinName):
		return errors.New("standard input can be read only once")
	}
	return nil
}
