package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A valueEdit is all the RECORDs of one key.
type valueEdit struct {
	key changeset.Key
	// values is zero if the whole set is to be removed.
	values changeset.RRSet
}

// wholeSet matches a RECORD with no value, and captures its name and its type.
var wholeSet = regexp.MustCompile(`(?i)^(\S+)(?:\s+(?:\d\w*|IN)){0,2}\s+([a-z][\w-]*)(\s*)$`)

// A record is one RECORD, and what messages call it.
type record struct{ label, text string }

type recordReader struct {
	command
	// unsure has the RECORDs with a target such as ns.sub, by the name that it is if it is relative.
	unsure map[changeset.Name]record
}

// readAll reads each RECORD by itself, so that none takes its name or TTL from another.
func (c recordReader) readAll() ([]valueEdit, error) {
	var edits []valueEdit
	var errs []error
	position := map[changeset.Key]int{}
	for i, text := range c.operands {
		edit, err := c.readRecord(fmt.Sprintf("RECORD %d", i+1), text)
		at, isRepeated := position[edit.key]
		switch {
		case err != nil:
		case !isRepeated:
			position[edit.key] = len(edits)
			edits = append(edits, edit)
		case edit.values.IsZero() || edits[at].values.IsZero():
			edits[at].values = changeset.RRSet{}
		default:
			edits[at].values, err = edits[at].values.AddValues(edit.values)
		}
		errs = append(errs, err)
	}
	return edits, errors.Join(errs...)
}

func (c recordReader) readRecord(label, text string) (valueEdit, error) {
	if len(strings.Fields(text)) < 2 {
		return valueEdit{}, fmt.Errorf("%s is not a whole record: put each in quotes, as in 'www 300 A 192.0.2.1'", label)
	}
	match := wholeSet.FindStringSubmatch(text)
	if match == nil || c.verb != verbRemove {
		set, err := c.readLine(label, text)
		return valueEdit{set.Key(), set}, err
	}
	if match[3] != "" {
		return valueEdit{}, fmt.Errorf("%s ends in a space, as if its value were an empty variable; without the space it removes the whole set", label)
	}
	recordType, err := changeset.ParseType(match[2])
	if err != nil {
		return valueEdit{}, fmt.Errorf("%s: %w", label, err)
	}
	// Any value will do to have the name read as in a zone file.
	named, err := c.readLine(label, match[1]+" TXT x")
	return valueEdit{key: changeset.Key{Name: named.Key().Name, Type: recordType}}, err
}

func (r record) files() []zonefile.File {
	return []zonefile.File{{Name: r.label, Reader: strings.NewReader(r.text)}}
}

func (c recordReader) readLine(label, text string) (changeset.RRSet, error) {
	r, reading := record{label, text}, c.reading()
	reading.Exists = func(name changeset.Name) bool {
		c.unsure[name] = r
		return true
	}
	sets, warnings, err := zonefile.Read(c.zone, r.files(), reading)
	c.ui.warn(warnings)
	if err != nil {
		return changeset.RRSet{}, err
	}
	if len(sets) != 1 {
		return changeset.RRSet{}, fmt.Errorf("%s must be one record", label)
	}
	return sets[0], nil
}

// checkTargets refuses a target that may lack its final dot, unless the zone or another RECORD
// shows that it is relative.
func (c recordReader) checkTargets(ctx context.Context, client *provider.Client, edits []valueEdit) error {
	defer c.reads.start()()
	var faults []error
	for _, name := range slices.SortedFunc(maps.Keys(c.unsure), changeset.Name.Compare) {
		exists := slices.ContainsFunc(edits, func(edit valueEdit) bool { return edit.key.Name == name })
		for _, t := range []changeset.Type{changeset.A, changeset.AAAA, changeset.CNAME} {
			if exists || !name.Within(c.zone) {
				break
			}
			live, err := client.Get(ctx, changeset.Key{Name: name, Type: t})
			if err != nil && !errors.Is(err, provider.ErrDenied) {
				return err
			}
			exists = !live.IsZero() || err != nil // only glue is there and cannot be read without a transfer
		}
		if !exists {
			_, _, err := zonefile.Read(c.zone, c.unsure[name].files(), c.reading())
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}
