package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/route53"
)

// input is what the FILEs ask for.
type input struct {
	// sets are the desired ones, or those that batch writes.
	sets  []changeset.RRSet
	batch *route53.ChangeBatch
	// unstated has the keys of the sets that a file mentions, and none states.
	unstated map[changeset.Key]bool

	skipped  keysByReason
	warnings []zonefile.Problem
}

// readFiles shows the warnings and notes, even if there are faults.
func (c command) readFiles(ctx context.Context) (input, error) {
	in, err := interruptible(ctx, func() (input, error) { return c.readInput(c.ui.in) })
	c.ui.warn(in.warnings)
	if err != nil {
		return in, err
	}
	onePage := slices.IndexFunc(in.warnings, func(w zonefile.Problem) bool { return errors.Is(w.Err, route53.ErrOnePage) })
	switch {
	case onePage >= 0 && c.prune && !c.force:
		return in, fmt.Errorf("%s may lack sets; to prune against it all the same, add --force", in.warnings[onePage].File)
	case in.batch != nil && len(c.operands) > 1:
		return in, errors.New("a change batch cannot be mixed with other files: apply each by itself")
	case in.batch != nil && c.prune:
		return in, errors.New("a change batch does not describe the whole zone, so it cannot be used with --prune")
	case in.batch != nil && in.batch.Comment != "":
		c.ui.note("the change batch's Comment is not sent")
	}
	for _, note := range in.skipped.lines() {
		c.ui.note("skipped " + note)
	}
	return in, nil
}

// readInput reads every file, even after a fault, to report all in one run.
func (o *options) readInput(stdin io.Reader) (input, error) {
	var (
		in        input
		errs      []error
		sources   []zonefile.Source
		zoneFiles []zonefile.File
		zoneNames []string
	)
	for _, path := range o.operands {
		r, name, err := open(path, stdin)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		defer r.Close() //nolint:errcheck // it is only read
		switch file, isJSON, err := sniff(path, name, r); {
		case err != nil:
			errs = append(errs, err)
		case isJSON:
			sets, err := in.readJSON(o.zone, file)
			sources, errs = append(sources, zonefile.Source{Name: name, Sets: sets}), append(errs, err)
		default:
			zoneFiles, zoneNames = append(zoneFiles, file), append(zoneNames, name)
		}
	}
	anyJSON := sources != nil
	if zoneFiles != nil {
		sets, warnings, err := zonefile.Read(o.zone, zoneFiles, nil)
		sources = append(sources, zonefile.Source{Name: strings.Join(zoneNames, " or "), Sets: sets})
		in.warnings, errs = append(in.warnings, warnings...), append(errs, err)
	}
	for i := range sources {
		sources[i].Sets = in.take(o, sources[i].Sets)
	}
	if anyJSON {
		errs = append(errs, zonefile.CheckTogether(sources...))
	}
	in.takeBatch(o)
	in.findUnstated()
	return in, errors.Join(errs...)
}

// readJSON returns the sets of a listing, or fills in the batch.
func (in *input) readJSON(zone changeset.Name, file zonefile.File) ([]changeset.RRSet, error) {
	var data bytes.Buffer
	file.Reader = io.TeeReader(file.Reader, &data)
	sets, warnings, err := route53.ReadJSON(zone, file, nil)
	in.warnings = append(in.warnings, warnings...)
	if !errors.Is(err, route53.ErrChangeBatch) {
		return sets, err
	}
	file.Reader = &data
	batch, err := route53.ReadChangeBatch(zone, file, nil)
	in.batch = &batch
	return nil, err
}

// take adds the sets that are not skipped. It returns them together with any SOA, which
// tells whether two files are of one zone.
func (in *input) take(o *options, sets []changeset.RRSet) []changeset.RRSet {
	soa := slices.IndexFunc(sets, func(set changeset.RRSet) bool { return set.Key().Type == changeset.SOA })
	var soas []changeset.RRSet
	if soa >= 0 {
		soas = append(soas, sets[soa])
	}
	sets = in.withoutSkipped(o, sets)
	if len(in.sets) == 0 {
		// Most runs have one source, which then needs no copy. Clipping keeps a second
		// source from overwriting the SOA that is appended below.
		in.sets = slices.Clip(sets)
	} else {
		in.sets = append(in.sets, sets...)
	}
	return append(sets, soas...)
}

func (in *input) takeBatch(o *options) {
	if b := in.batch; b != nil {
		b.Create, b.Upsert, b.Delete = in.withoutSkipped(o, b.Create), in.withoutSkipped(o, b.Upsert), in.withoutSkipped(o, b.Delete)
		in.sets = slices.Concat(b.Create, b.Upsert)
	}
}

// withoutSkipped drops the sets that plans leave alone, and notes why.
func (in *input) withoutSkipped(o *options, sets []changeset.RRSet) []changeset.RRSet {
	p := o.policy()
	return slices.DeleteFunc(sets, func(set changeset.RRSet) bool {
		key := set.Key()
		switch outside, err := o.whyOutOfScope(key), p.CheckManaged(o.zone, set); {
		case outside != "" && !key.IsMarker():
			in.skipped.add(key, outside)
		case err != nil && key == changeset.Key{Name: o.zone, Type: changeset.NS} && !p.ApexNS:
			in.skipped.add(key, "the apex NS is managed only with --apex-ns")
		case err != nil:
			in.skipped.add(key, strings.TrimPrefix(err.Error(), changeset.ErrProtected.Error()+": "))
		default:
			return false
		}
		return true
	})
}

// findUnstated turns the warnings that are no fault of a file into notes.
func (in *input) findUnstated() {
	var skips []*zonefile.SkipError
	in.unstated = map[changeset.Key]bool{}
	in.warnings = slices.DeleteFunc(in.warnings, func(w zonefile.Problem) bool {
		skip, isSkip := errors.AsType[*zonefile.SkipError](w.Err)
		if isSkip {
			skips, in.unstated[skip.Key] = append(skips, skip), true
		}
		return isSkip
	})
	for _, set := range in.sets {
		delete(in.unstated, set.Key())
	}
	for _, skip := range skips {
		if in.unstated[skip.Key] {
			in.skipped.add(skip.Key, skip.Reason+", so it stays as it is")
		}
	}
}

// narrow keeps p from pruning the unstated sets.
func (in *input) narrow(p changeset.Policy) changeset.Policy {
	if inScope := p.Scope; len(in.unstated) > 0 {
		p.Scope = func(key changeset.Key) bool { return !in.unstated[key] && (inScope == nil || inScope(key)) }
	}
	return p
}
