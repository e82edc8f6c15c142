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
	"github.com/dnsbatch/dnsbatch/changeset/octodns"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/gcloud"
	"github.com/dnsbatch/dnsbatch/route53"
)

// input is what the FILEs ask for.
type input struct {
	// sets are the desired ones, or those that batch writes.
	sets  []changeset.RRSet
	batch *route53.ChangeBatch
	// unstated has the keys of the sets that a file mentions, and none states.
	unstated map[changeset.Key]bool

	// skippedSets are those that plans leave alone, and skipped has the reasons.
	skippedSets []changeset.RRSet
	skipped     keysByReason
	warnings    []zonefile.Problem
}

// readQuietly shows only the warnings, even if there are faults.
func (c command) readQuietly(ctx context.Context) (input, error) {
	in, err := interruptible(ctx, func() (input, error) { return c.readInput(c.ui.in) })
	c.ui.warn(in.warnings)
	return in, err
}

// readFiles shows the notes too.
func (c command) readFiles(ctx context.Context) (input, error) {
	in, err := c.readQuietly(ctx)
	if err != nil {
		return in, err
	}
	switch {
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
func (o *options) readInput(stdin io.Reader) (in input, err error) {
	paths, err := withSplitZones(o.operands)
	var sources []zonefile.Source
	files := map[form][]zonefile.File{}
	for _, path := range paths {
		r, name, unopened := open(path, stdin)
		if unopened != nil {
			err = errors.Join(err, unopened)
			continue
		}
		defer r.Close() //nolint:errcheck // it is only read
		file, kind, bad := sniff(o.zone, path, name, r)
		if bad == nil && (kind == route53JSON || kind == gcloudListing) {
			var sets []changeset.RRSet
			sets, bad = in.readListing(o, kind, file)
			sources = append(sources, zonefile.Source{Name: name, Sets: sets})
		} else if bad == nil {
			files[kind] = append(files[kind], file)
		}
		err = errors.Join(err, bad)
	}
	err = errors.Join(err, in.finish(o, files, sources))
	return in, err
}

// finish reads the files of the forms that merge, and takes in those and the sources.
func (in *input) finish(o *options, files map[form][]zonefile.File, sources []zonefile.Source) (err error) {
	if yaml := files[octoDNSYAML]; yaml != nil && o.prune {
		err = errors.Join(err, o.subfolders.checkAllParts(o.zone, namesOf(yaml)))
	}
	// Zone files come last, as their reader asks what names the others have.
	for _, kind := range []form{octoDNSYAML, zoneText} {
		if files[kind] != nil {
			source, bad := in.readTogether(o, kind, files[kind], sources)
			sources, err = append(sources, source), errors.Join(err, bad)
		}
	}
	for i := range sources {
		sources[i].Sets = in.take(o, sources[i].Sets)
	}
	if len(sources) > 1 || files[zoneText] == nil {
		err = errors.Join(err, zonefile.CheckTogether(sources...))
	}
	err = errors.Join(err, in.takeBatch(o))
	in.findUnstated()
	return err
}

func (in *input) readTogether(o *options, kind form, files []zonefile.File, others []zonefile.Source) (zonefile.Source, error) {
	read, reading := octodns.Read, o.reading()
	if kind == zoneText {
		read, reading.Exists = zonefile.Read, namesIn(others)
	}
	// YAML whose records are all ignored is not empty, and input.desired protects those.
	refusesEmpty := !reading.AllowEmpty
	reading.AllowEmpty = reading.AllowEmpty || kind == octoDNSYAML
	sets, warnings, err := read(o.zone, files, reading)
	if i := slices.IndexFunc(warnings, func(w zonefile.Problem) bool { return errors.Is(w.Err, zonefile.ErrNoRecords) }); refusesEmpty && i >= 0 {
		warnings, err = nil, errors.Join(err, &zonefile.Error{Problems: warnings[i : i+1]})
	}
	in.warnings = append(in.warnings, warnings...)
	return zonefile.Source{Name: strings.Join(namesOf(files), " or "), Sets: sets}, err
}

func namesOf(files []zonefile.File) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

// reading lets an empty file pass unless a prune would act on it.
func (o *options) reading() *zonefile.Options {
	return &zonefile.Options{
		DefaultTTL: o.defaultTTL, Literal: o.literal, AllowEmpty: !o.prune || o.force, MaxFileSize: int64(o.where.Limit()), MaxRecords: o.where.Limit(),
	}
}

func namesIn(sources []zonefile.Source) func(changeset.Name) bool {
	names := map[changeset.Name]bool{}
	for _, source := range sources {
		for _, set := range source.Sets {
			names[set.Key().Name] = true
		}
	}
	return func(name changeset.Name) bool { return names[name] }
}

func (in *input) readListing(o *options, kind form, file zonefile.File) ([]changeset.RRSet, error) {
	if kind == route53JSON {
		return in.readJSON(o, file)
	}
	sets, warnings, err := gcloud.Read(o.zone, file, o.reading())
	in.warnings = append(in.warnings, warnings...)
	return sets, err
}

// readJSON returns the sets of a listing, or fills in the batch.
func (in *input) readJSON(o *options, file zonefile.File) ([]changeset.RRSet, error) {
	var data bytes.Buffer
	file.Reader = io.TeeReader(file.Reader, &data)
	sets, warnings, err := route53.ReadJSON(o.zone, file, o.reading())
	in.warnings = append(in.warnings, warnings...)
	if !errors.Is(err, route53.ErrChangeBatch) {
		return sets, err
	}
	file.Reader = &data
	batch, err := route53.ReadChangeBatch(o.zone, file, o.reading())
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

// takeBatch skips only what the flags leave out, as the rest of a batch must not land without
// a change that no plan may make.
func (in *input) takeBatch(o *options) error {
	b := in.batch
	if b == nil {
		return nil
	}
	ofOtherFiles := len(in.skippedSets)
	b.Create, b.Upsert, b.Delete = in.withoutSkipped(o, b.Create), in.withoutSkipped(o, b.Upsert), in.withoutSkipped(o, b.Delete)
	in.sets = slices.Concat(b.Create, b.Upsert)
	for _, set := range in.skippedSets[ofOtherFiles:] {
		if key := set.Key(); o.whyOutOfScope(key) == "" {
			return fmt.Errorf("the batch lands whole or not at all, and %s cannot be changed: %s; take that change out", key, o.whySkipped(o.policy(), set))
		}
	}
	return nil
}

// withoutSkipped drops the sets that plans leave alone, and notes why.
func (in *input) withoutSkipped(o *options, sets []changeset.RRSet) []changeset.RRSet {
	p := o.policy()
	return slices.DeleteFunc(sets, func(set changeset.RRSet) bool {
		why := o.whySkipped(p, set)
		if why != "" {
			in.skipped.add(set.Key(), why)
			in.skippedSets = append(in.skippedSets, set)
		}
		return why != ""
	})
}

// whySkipped returns "" for a set that plans under p, the flags' policy, manage.
func (o *options) whySkipped(p changeset.Policy, set changeset.RRSet) string {
	key := set.Key()
	switch outside, err := o.whyOutOfScope(key), p.CheckManaged(o.zone, set); {
	case outside != "" && !key.IsMarker():
		return outside
	case err != nil && key == changeset.Key{Name: o.zone, Type: changeset.NS} && !p.ApexNS:
		return "the apex NS is managed only with --apex-ns"
	case err != nil:
		return strings.TrimPrefix(err.Error(), changeset.ErrProtected.Error()+": ")
	}
	return ""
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

// desired returns the sets to plan under p. The planner learns from them what their files cannot
// say. So if all were skipped it gets those, and p is made to keep them as they are.
func (in *input) desired(p *changeset.Policy) []changeset.RRSet {
	if len(in.sets) > 0 {
		return in.sets
	}
	isSkipped := map[changeset.Key]bool{}
	for _, set := range in.skippedSets {
		isSkipped[set.Key()] = true
	}
	// With no set at all it cannot learn even that a key is unstated, or that routed sets are.
	p.Keep = func(key changeset.Key) bool {
		return isSkipped[key] || in.unstated[key] || key.SetID != "" && len(in.unstated) > 0
	}
	return in.skippedSets
}

// skipsAllForScope reports files that have sets, and none within --scope.
func (o *options) skipsAllForScope(in input) bool {
	isInScope := func(set changeset.RRSet) bool { return set.Key().Name.Within(o.scope) }
	deletes := in.batch != nil && len(in.batch.Delete) > 0
	return !o.scope.IsZero() && len(in.sets) == 0 && !deletes && len(in.skippedSets) > 0 && !slices.ContainsFunc(in.skippedSets, isInScope)
}
