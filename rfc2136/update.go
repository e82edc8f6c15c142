package rfc2136

// One encoding for BIND, Knot and PowerDNS. docs/reference/rfc2136.md has the table of
// what each server would do with the more obvious ones.

import (
	"fmt"
	"slices"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const anyType = changeset.Type(dns.TypeANY)

// An update is an UPDATE message being filled. It serves as the meter for
// packing too, so what was planned to fit does fit.
type update struct {
	*message
	backend     *Backend
	signature   int
	groups      int
	deletions   int
	unconfirmed []changeset.Key
}

func (b *Backend) newUpdate() *update {
	return &update{message: newMessage(b.zone), backend: b, signature: b.options.signatureSize()}
}

func (b *Backend) newMeter() changeset.Meter {
	u := b.newUpdate()
	u.isOnlyMeasured = true
	return u.add
}

// add is a [changeset.Meter].
func (u *update) add(g changeset.Group) (fill float64, err error) {
	around := surroundingsOf(g)
	for _, set := range g.Guards {
		u.requireValues(set)
	}
	for _, whole := range g.Changes {
		c := takeApart(whole)
		u.requireUnchanged(&c, around)
		u.requireEffective(&c, around)
		u.addUpdates(&c, around)
	}
	u.groups++
	o, size := &u.backend.options, u.size()+u.signature
	switch {
	case size > o.MaxMessageSize:
		return 1, fmt.Errorf("%w: it takes %d bytes, and the limit for one message is %d", changeset.ErrTooLarge, size, o.MaxMessageSize)
	case u.deletions > o.MaxDeletions && u.groups > 1:
		return 1, fmt.Errorf("%w: it takes %d deletions, and the limit for one message is %d", changeset.ErrTooLarge, u.deletions, o.MaxDeletions)
	}
	return max(float64(size)/float64(o.MaxMessageSize), min(float64(u.deletions)/float64(o.MaxDeletions), 1)), nil
}

// A change is a [changeset.Change] taken apart. Asking the whole one each time copies it,
// which made measuring a large plan a quarter slower.
type change struct {
	key changeset.Key
	// before is zero for a creation, and after for a deletion.
	before, after changeset.RRSet
	isConditional bool
}

func takeApart(c changeset.Change) change {
	return change{c.Key(), c.Old(), c.New(), c.Conditional()}
}

// surroundings says what else a group does at a name. Prerequisites are checked
// before any update, so they must not demand what the group itself brings about.
type surroundings map[changeset.Key]changeset.Action

// surroundingsOf also lists each deletion under anyType. It is nil unless the
// group has a type for which the others at a name matter.
func surroundingsOf(g changeset.Group) surroundings {
	if len(g.Changes) == 1 || !slices.ContainsFunc(g.Changes, func(c changeset.Change) bool {
		t := c.Key().Type
		return t == changeset.CNAME || t == changeset.NS
	}) {
		return nil
	}
	s := surroundings{}
	for _, c := range g.Changes {
		s[c.Key()] = c.Action()
		if c.Action() == changeset.Delete {
			s[changeset.Key{Name: c.Key().Name, Type: anyType}] = changeset.Delete
		}
	}
	return s
}

func (s surroundings) does(action changeset.Action, name changeset.Name, t changeset.Type) bool {
	return s[changeset.Key{Name: name, Type: t}] == action
}

func (s surroundings) swapsToCNAME(name changeset.Name) bool {
	return s.does(changeset.Upsert, name, changeset.CNAME) && s.does(changeset.Delete, name, anyType)
}

func (u *update) isApexNS(key changeset.Key) bool {
	return key.Type == changeset.NS && key.Name == u.backend.zone
}

// requiresOldValues reports whether c is sent on condition of its old set. The apex
// NS is edited value by value, so it cannot be overwritten blindly.
func (u *update) requiresOldValues(c *change) bool {
	return !c.before.IsZero() && (c.isConditional || u.isApexNS(c.key))
}

// requireUnchanged makes c fail if its key is no longer as it was read.
func (u *update) requireUnchanged(c *change, around surroundings) {
	key := c.key
	switch {
	case u.requiresOldValues(c):
		u.requireValues(c.before)
	case key.Type == changeset.CNAME && c.before.IsZero() && !around.swapsToCNAME(key.Name):
		u.requireAbsent(key.Name, anyType)
	case c.isConditional:
		u.requireAbsent(key.Name, key.Type)
	}
}

// requireEffective makes c fail where a server would ignore it, or drop another
// set because of it, and still report success.
func (u *update) requireEffective(c *change, around surroundings) {
	name, t := c.key.Name, c.key.Type
	if c.after.IsZero() {
		if t == changeset.NS && !around.does(changeset.Delete, name, changeset.DS) {
			u.requireAbsent(name, changeset.DS)
		}
		return
	}
	if t == changeset.CNAME && around.swapsToCNAME(name) {
		u.requireNoOtherType(name, around)
	}
	// Old values that match already prove on which side of the CNAME rule the name is.
	if !u.requiresOldValues(c) {
		if t == changeset.CNAME && !c.before.IsZero() {
			u.requirePresent(name, changeset.CNAME)
		} else if t != changeset.CNAME && !around.does(changeset.Delete, name, changeset.CNAME) {
			u.requireAbsent(name, changeset.CNAME)
		}
	}
	if t == changeset.DS && !around.does(changeset.Upsert, name, changeset.NS) {
		u.requirePresent(name, changeset.NS)
	}
}

// requireNoOtherType is for a swap, which deletes the whole name. No prerequisite can
// say that a name has only certain types, so it asks about each that is in use.
func (u *update) requireNoOtherType(name changeset.Name, around surroundings) {
	require := u.requireAbsent // the first one gives the others a name to point to
	for _, span := range typesInUse {
		for t := span.first; t <= span.last; t++ {
			if !around.does(changeset.Delete, name, t) {
				require(name, t)
				require = u.requireAbsentLast
			}
		}
	}
}

// typesInUse has the data types of IANA's registry, and PowerDNS's ALIAS and LUA. It leaves
// out CNAME (5), the pseudo-type OPT (41), RRSIG and NSEC (46, 47), which stand beside a CNAME,
// and NSEC3 (50), for which BIND answers SERVFAIL unless the name looks like a hash.
var typesInUse = []struct{ first, last changeset.Type }{
	{1, 4}, {6, 40}, {42, 45}, {48, 49}, {51, 53}, {55, 68}, {99, 109}, {256, 264}, {32768, 32769}, {65401, 65402},
}

func (u *update) addUpdates(c *change, around surroundings) {
	key, before, after := c.key, c.before, c.after
	switch swap := around.swapsToCNAME(key.Name); {
	case swap && after.IsZero():
		u.deletions++ // with the whole name, below
	case swap:
		// In a signed zone Knot drops a CNAME unless the name itself is deleted.
		u.deleteSet(key.Name, anyType)
		u.addValues(after, nil)
	case after.IsZero():
		u.deletions++
		u.deleteSet(key.Name, key.Type)
	case key.Type == changeset.CNAME, before.IsZero() && c.isConditional:
		// A CNAME replaces the old one, and deleting that first would lose both.
		u.addValues(after, nil)
	case u.isApexNS(key):
		u.editApexNS(before, after)
	default:
		had := slices.Collect(before.RData())
		if c.isConditional && keepsTTL(before, after) && !isPowerDNSAlias(before) && len(without(had, slices.Collect(after.RData()))) == 0 {
			u.addValues(after, had)
			return
		}
		// Knot ignores a value that comes again with a new TTL, and PowerDNS the
		// deletion of a value that it has stored in another spelling.
		if !before.IsZero() {
			u.deletions++
		}
		u.deleteSet(key.Name, key.Type)
		u.addValues(after, nil)
	}
}

func keepsTTL(before, after changeset.RRSet) bool {
	return before.TTL() == after.TTL() && !before.Observation().MixedTTLs
}

// ttlCarrier is an NS value that is added and deleted in one message, which
// leaves its TTL on the set.
const ttlCarrier = "\x03ttl\x08dnsbatch\x07invalid\x00"

// editApexNS adds before it deletes, and never deletes a value that stays, as
// servers protect this set from deletion in different ways.
func (u *update) editApexNS(before, after changeset.RRSet) {
	name := u.backend.zone
	had, has := slices.Collect(before.RData()), slices.Collect(after.RData())
	u.addValues(after, had)
	if !keepsTTL(before, after) && len(without(has, had)) == 0 {
		u.addValue(name, changeset.NS, after.TTL(), ttlCarrier)
		u.deleteValue(name, changeset.NS, ttlCarrier)
	}
	for _, wire := range asTransferred(before) {
		if _, stays := slices.BinarySearch(has, lowerASCII(wire)); !stays {
			u.deleteValue(name, changeset.NS, wire)
		}
	}
	// No prerequisite can tell whether PowerDNS will match our spelling.
	u.unconfirmed = []changeset.Key{after.Key()}
}

// without returns the values that the sorted list others lacks.
func without(values, others []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(wire string) bool {
		_, found := slices.BinarySearch(others, wire)
		return found
	})
}

// isPowerDNSAlias reports a set of PowerDNS's type ALIAS. That server stores the target
// without its final dot and compares it with one, so no prerequisite matches the value.
// The type's number is for private use, so the value must also be a name.
func isPowerDNSAlias(set changeset.RRSet) bool {
	const aliasType = 65401
	if set.Key().Type != aliasType {
		return false
	}
	for wire := range set.RData() {
		if _, end, err := dns.UnpackDomainName([]byte(wire), 0); err != nil || end != len(wire) {
			return false
		}
	}
	return true
}

func (m *message) requireValues(set changeset.RRSet) {
	key := set.Key()
	if isPowerDNSAlias(set) {
		m.requirePresent(key.Name, key.Type)
		return
	}
	for _, wire := range asTransferred(set) {
		m.requireValue(key.Name, key.Type, wire)
	}
}

// addValues adds the values of set that the sorted list had lacks.
func (m *message) addValues(set changeset.RRSet, had []string) {
	key := set.Key()
	for wire := range set.RData() {
		if _, found := slices.BinarySearch(had, wire); !found {
			m.addValue(key.Name, key.Type, set.TTL(), wire)
		}
	}
}
