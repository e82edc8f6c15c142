package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// A valueEdit is all the RECORDs of one key.
type valueEdit struct {
	key changeset.Key
	// values is zero if the whole set is to be removed.
	values changeset.RRSet
}

// wholeSet matches a RECORD with no value, and captures its name and its type.
var wholeSet = regexp.MustCompile(`(?i)^(\S+)(?:\s+(?:\d\w*|IN)){0,2}\s+([a-z][\w-]*)(\s*)$`)

// readRecords reads each RECORD by itself, so that none takes its name or TTL from another.
func (c command) readRecords() ([]valueEdit, error) {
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

func (c command) readRecord(label, text string) (valueEdit, error) {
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

func (c command) readLine(label, text string) (changeset.RRSet, error) {
	sets, warnings, err := zonefile.Read(c.zone, []zonefile.File{{Name: label, Reader: strings.NewReader(text)}}, nil)
	c.ui.warn(warnings)
	if err != nil {
		return changeset.RRSet{}, err
	}
	if len(sets) != 1 {
		return changeset.RRSet{}, fmt.Errorf("%s must be one record", label)
	}
	return sets[0], nil
}
