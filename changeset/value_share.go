package changeset

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A Share is one owner's part of a set that several serve. See [Policy.Share].
type Share struct {
	// Owner is the ID of the owner.
	Owner string `json:"owner"`
	// Set has the TTL that the owner asks for, and those of its values that the zone has. It is
	// zero if the zone has lost them all.
	Set RRSet `json:"set"`
}

// Shares returns whose the values of s are, in the order of the owners. It is nil unless marker
// is that of a shared set. [Policy.MarkerKey] says where that is.
func (s RRSet) Shares(marker RRSet) []Share {
	m, _ := marker.Marker()
	var all []Share
	for _, one := range m.shares {
		all = append(all, Share{one.owner, shares{one}.serve(&s, &s)})
	}
	return all
}

// ShareOf returns the part of s that the owner of p may change: its share with any that it adopts,
// or all of s if that is not shared or p has no owner.
func (s RRSet) ShareOf(p Policy, marker RRSet) RRSet {
	m, _ := marker.Marker()
	if m.shares == nil || p.Owner == "" {
		return s
	}
	return m.shares.only(append([]string{p.Owner}, p.AdoptFrom...)).serve(&s, &s)
}

// canBeShared is false for the sets that take only one value.
func (s *RRSet) canBeShared() bool {
	return s.rdata != "" && s.typ != CNAME && s.typ != DNAME && s.typ != SOA
}

// A share is what a marker says of one. The zero share is none.
type share struct {
	owner string
	ttl   uint32
	// digests has that of each value, in order, with commas between.
	digests string
}

func shareFor(owner string, set *RRSet) share {
	var digests []string
	for wire := range set.RData() {
		digests = append(digests, digestOf(wire))
	}
	slices.Sort(digests)
	return share{owner, set.ttl, strings.Join(slices.Compact(digests), ",")}
}

// shares are those of one key, in the order of their owners. Nil is none.
type shares []share

func compareOwners(a, b share) int { return cmp.Compare(a.owner, b.owner) }

func (all shares) of(owner string) share {
	if i := slices.IndexFunc(all, func(s share) bool { return s.owner == owner }); i >= 0 {
		return all[i]
	}
	return share{}
}

func (all shares) only(owners []string) shares {
	return slices.DeleteFunc(slices.Clone(all), func(s share) bool { return !slices.Contains(owners, s.owner) })
}

func (all shares) without(owners ...string) (rest shares) {
	for _, s := range all {
		if !slices.Contains(owners, s.owner) {
			rest = append(rest, s)
		}
	}
	return rest
}

// with adds s, unless that is zero, in place of any other share of its owner.
func (all shares) with(s share) shares {
	if s == (share{}) {
		return all
	}
	return slices.SortedFunc(slices.Values(append(all.without(s.owner), s)), compareOwners)
}

// serve returns the set that the shares ask for, with the key and attributes of model. A digest does
// not give its value back, so the values are picked from sources. The set is zero if none is there.
func (all shares) serve(model *RRSet, sources ...*RRSet) RRSet {
	spec := Spec{Type: model.typ, SetID: model.Key().SetID, TTL: math.MaxInt32, Attrs: model.extras().attrs}
	isClaimed := map[string]bool{}
	for _, s := range all {
		spec.TTL = min(spec.TTL, s.ttl)
		for digest := range strings.SplitSeq(s.digests, ",") {
			isClaimed[digest] = true
		}
	}
	var values []byte
	for _, source := range sources {
		for wire := range valueOf(source).RData() {
			if isClaimed[digestOf(wire)] {
				values = append(append(values, byte(len(wire)>>8), byte(len(wire))), wire...)
			}
		}
	}
	if values == nil {
		return RRSet{}
	}
	set := spec.withoutValues(model.name)
	set.rdata = sortValues(string(values))
	return set
}
