// Package txtregistry reads the TXT registry in which external-dns notes the records
// that it manages, so that an owner can take them over.
//
// With the policy
//
//	changeset.Policy{Owner: "cluster-a", AdoptRegistry: registry}
//
// for the external-dns owner "blue", and www and api desired, the zone
//
//	www    A    192.0.2.1
//	a-www  TXT  "heritage=external-dns,external-dns/owner=blue"
//	api    A    192.0.2.2
//	a-api  TXT  "heritage=external-dns,external-dns/owner=green"
//
// loses a-www, in the request that marks www as cluster-a's. The key api is held.
//
// An encrypted registry is not read. The keys that its records seem to be for are held.
package txtregistry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Options has the flags that external-dns was run with. Nil means none of them.
type Options struct {
	// Prefix and Suffix are --txt-prefix and --txt-suffix, which exclude each other.
	// Either may contain %{record_type}.
	Prefix, Suffix string
	// WildcardReplacement is --txt-wildcard-replacement.
	WildcardReplacement string
}

// A Registry is the records of one external-dns owner, for
// [changeset.Policy.AdoptRegistry]. Make one with [New]. It is safe for concurrent use.
type Registry struct {
	owner  string
	naming naming
}

// New returns the registry of the external-dns whose --txt-owner-id was owner. Without
// that flag it was "default".
func New(owner string, o *Options) (*Registry, error) {
	if owner == "" {
		return nil, errors.New(`no external-dns owner: give its --txt-owner-id, which is "default" unless it was set`)
	}
	n, err := newNaming(*cmp.Or(o, &Options{}))
	if err != nil {
		return nil, err
	}
	return &Registry{owner, n}, nil
}

// Claims implements [changeset.Registry].
func (r *Registry) Claims(set changeset.RRSet, setsAt func(changeset.Name) []changeset.RRSet) ([]changeset.Claim, error) {
	if r == nil || r.owner == "" {
		return nil, errors.New("make a Registry with New")
	}
	if owners := ownersIn(set); len(owners) > 0 {
		return nil, fmt.Errorf("it is a record of the external-dns registry, for the owner %q", owners[0])
	}
	z := zoneView{r.naming, setsAt}
	var claims []changeset.Claim
	for _, record := range z.recordsOf(set) {
		sharedWith, elsewhere := z.othersRelyingOn(record, set.Key())
		switch {
		case len(elsewhere) == 0:
			if err := r.checkOwner(record); err != nil {
				return nil, err
			}
			claims = append(claims, changeset.Claim{Record: record.Key(), SharedWith: sharedWith})
		case z.wouldBeReadAsClaiming(record, set):
			return nil, fmt.Errorf("it is ambiguous whether the external-dns record %s claims it or %s", record.Key(), elsewhere[0])
		}
	}
	return claims, nil
}

// checkOwner refuses a record that is not just the owner's. An older record counts even
// beside a newer one, as external-dns would fall back on it once that one has gone.
func (r *Registry) checkOwner(record changeset.RRSet) error {
	owners := ownersIn(record)
	if i := slices.IndexFunc(owners, func(owner string) bool { return owner != r.owner }); i >= 0 {
		return fmt.Errorf("the external-dns record %s gives it to the owner %q", record.Key(), owners[i])
	}
	if len(owners) < len(record.Texts()) {
		return fmt.Errorf("its claim is ambiguous, as the external-dns record %s shares its set with other text: take that record out first", record.Key())
	}
	return nil
}

// A zoneView finds the registry's records, and the sets that they are for.
type zoneView struct {
	naming naming
	setsAt func(changeset.Name) []changeset.RRSet
}

// recordsAt returns the registry's records for set that have those forms.
func (z zoneView) recordsAt(set changeset.RRSet, forms []form) []changeset.RRSet {
	var records []changeset.RRSet
	for _, f := range forms {
		place := changeset.Key{Name: z.naming.recordName(set.Key().Name, f), Type: changeset.TXT, SetID: set.Key().SetID}
		if place.Name.IsZero() {
			continue
		}
		for _, found := range z.setsAt(place.Name) {
			if found.Key() == place && len(ownersIn(found)) > 0 {
				records = append(records, found)
			}
		}
	}
	return records
}

func (z zoneView) recordsOf(set changeset.RRSet) []changeset.RRSet {
	return z.recordsAt(set, slices.Concat(typedForms(set), olderForms(set)))
}

// reliesOn reports whether external-dns needs record to know that set is its own. It
// falls back on the old form only if there is no record in the new.
func (z zoneView) reliesOn(set, record changeset.RRSet) bool {
	records := z.recordsAt(set, typedForms(set))
	if len(records) == 0 {
		records = z.recordsAt(set, olderForms(set))
	}
	return slices.ContainsFunc(records, record.Equal)
}

// othersRelyingOn returns the live keys besides key that rely on record: those at its
// name, and those at the other names that the record's name can stand for.
func (z zoneView) othersRelyingOn(record changeset.RRSet, key changeset.Key) (atName, elsewhere []changeset.Key) {
	for _, name := range z.naming.subjects(record.Key().Name) {
		for _, other := range z.setsAt(name) {
			if other.Key() == key || len(ownersIn(other)) > 0 || !z.reliesOn(other, record) {
				continue
			}
			if name == key.Name {
				atName = append(atName, other.Key())
			} else {
				elsewhere = append(elsewhere, other.Key())
			}
		}
	}
	return atName, elsewhere
}

// wouldBeReadAsClaiming is for a record that a set at another name relies on. Nobody
// writes the old form any more, so it cannot come to claim a set that is yet to be made.
func (z zoneView) wouldBeReadAsClaiming(record, set changeset.RRSet) bool {
	isLive := slices.ContainsFunc(z.setsAt(set.Key().Name), set.Equal)
	if isLive {
		return z.reliesOn(set, record)
	}
	return slices.ContainsFunc(z.recordsAt(set, typedForms(set)), record.Equal)
}
