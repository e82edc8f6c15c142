package zonefile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const otherZoneAdvice = "so the files may be of different zones; if they are not, delete one SOA"

// A Source is sets that were read together, and the name of their file for messages.
type Source struct {
	// Name is the file's.
	Name string
	// Sets are what it has.
	Sets []changeset.RRSet
}

// CheckTogether finds the contradictions that [Read] finds among its own files, for
// sets that come from several readers: a key with two contents, a CNAME beside other
// data, and SOAs of different zones. A plan would only hold such keys, so call it where
// bad input must write nothing. The error joins up to 20 faults.
func CheckTogether(sources ...Source) error {
	seen := seenSets{byKey: map[changeset.Key]sighting{}, byName: map[changeset.Name]sighting{}}
	var faults []error
	for _, source := range sources {
		for _, set := range source.Sets {
			err := seen.add(sighting{set, printable(source.Name)})
			if err != nil && len(faults) == maxErrors {
				return errors.Join(append(faults, errTooMany)...)
			}
			if err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", printable(source.Name), err))
			}
		}
	}
	return errors.Join(faults...)
}

type sighting struct {
	set  changeset.RRSet
	file string
}

// seenSets has the first set at each key and at each name.
type seenSets struct {
	byKey  map[changeset.Key]sighting
	byName map[changeset.Name]sighting
}

func (seen seenSets) add(s sighting) error {
	key := s.set.Key()
	if first, isRepeated := seen.byKey[key]; isRepeated {
		return checkRepeated(first, s.set)
	}
	seen.byKey[key] = s
	if mayStandBesideCNAME(uint16(key.Type)) {
		return nil
	}
	first, isShared := seen.byName[key.Name]
	if !isShared {
		seen.byName[key.Name] = s
	} else if other := first.set.Key().Type; (other == changeset.CNAME) != (key.Type == changeset.CNAME) {
		return fmt.Errorf("%s has both %s and %s records, but a CNAME must be alone; the other is in %s", key.Name, other, key.Type, first.file)
	}
	return nil
}

func checkRepeated(first sighting, set changeset.RRSet) error {
	isSOA := set.Key().Type == changeset.SOA
	switch {
	case isSOA && authorityOf(set) != authorityOf(first.set):
		return fmt.Errorf("its SOA names another server or mailbox than that in %s, %s", first.file, otherZoneAdvice)
	case !isSOA && !set.Equal(first.set):
		return fmt.Errorf("%s is also in %s, with other contents", set.Key(), first.file)
	}
	return nil
}

// authorityOf returns an SOA's server and mailbox. Its numbers differ between two exports of one zone.
func authorityOf(soa changeset.RRSet) [2]string {
	server, rest := cutWord(strings.Join(soa.Values(), " "))
	mailbox, _ := cutWord(rest)
	return [2]string{server, mailbox}
}
