package changeset

import (
	"cmp"
	"errors"
	"fmt"
)

// A Policy says what a plan may touch. The zero Policy creates and updates the
// desired keys, conditionally, and deletes nothing. Under every policy, keys
// that carry someone else's marker and the sets that [Policy.CheckManaged]
// refuses are left alone.
type Policy struct {
	// Scope selects the keys that may be touched. Nil is the whole zone.
	Scope func(Key) bool
	// Keep selects keys to leave as they are, desired or not, without that
	// counting as a failure. Use it when a source cannot say what it wants.
	Keep func(Key) bool
	// Owner, if set, marks each key that the plan creates as this owner's and
	// restricts updates and deletions to such keys. It is 1 to 128 printable
	// ASCII characters, without spaces.
	Owner string
	// Adopt lets Owner claim desired keys that exist with no marker.
	Adopt bool
	// MarkerParent is the name under which the _dnsbatch label goes. The zero
	// Name is the zone's apex. All owners in a zone should use the same one.
	MarkerParent Name
	// Prune, if not nil, deletes the sets in scope that are not desired.
	Prune *Prune
	// ApexNS allows changing the NS set at the apex. It is never deleted.
	ApexNS bool
	// KeepAttrs selects attributes that a desired set inherits from the live
	// one when it does not state them.
	KeepAttrs func(name string) bool
	// Overwrite makes writes unconditional, so that they replace whatever
	// another writer did since the read. Markers stay conditional.
	Overwrite bool
	// Rules are the backend's, for calling [Diff] directly. Leave them zero for a
	// provider.Client, which supplies them.
	Rules Rules
}

// Prune sets the delete guard. The guard holds all deletions when they would
// remove every set in scope, or when they exceed both allowances. Deletions that
// make way for another type or routing policy at the same name do not count and
// are not held.
type Prune struct {
	// AllowedShare is the fraction of the sets in scope, up to 1, that may go.
	// Zero means 0.3. A negative share allows nothing.
	AllowedShare float64
	// AllowedCount is how many sets may go even beyond that share. Zero means
	// 10. A negative count allows nothing.
	AllowedCount int
	// Force lifts the guard.
	Force bool
}

// Check returns an [ErrGuarded] if the guard forbids that many deletions among
// the sets in scope.
func (p Prune) Check(deletions, inScope int) error {
	share, count := max(cmp.Or(p.AllowedShare, 0.3), 0), max(cmp.Or(p.AllowedCount, 10), 0)
	switch {
	case p.Force || deletions == 0:
		return nil
	case deletions >= inScope:
		return holdf(ErrGuarded, "this would delete %d of %d sets, everything in scope", deletions, inScope)
	case deletions > count && float64(deletions) > share*float64(inScope):
		return holdf(ErrGuarded, "this would delete %d of %d sets, more than %d and more than %.3g%%",
			deletions, inScope, count, 100*share)
	}
	return nil
}

// Rules are what a backend adds to the rules of DNS. The zero Rules add nothing.
type Rules struct {
	// ZoneID tells this zone from others of its name. A plan records it, so
	// that the plan cannot be applied to one of those.
	ZoneID string
	// Normalize returns a desired set as the backend would list it, under the
	// same key, or says why the backend cannot store it.
	Normalize func(RRSet) (RRSet, error)
	// CheckSiblings says why routed sets of one name and type cannot coexist.
	CheckSiblings func([]RRSet) error
	// Sizer is the cost model. A plan holds a group that fits no request.
	Sizer Sizer
}

// CheckManaged returns an [ErrProtected] for a set that plans under p never
// write: the SOA, a set that a DNSSEC signer maintains, a read-only set, a
// marker, or the apex NS without [Policy.ApexNS]. Tools use it to skip such
// sets in their input.
func (p Policy) CheckManaged(zone Name, set RRSet) error {
	if why := p.unmanaged(zone, &set); why != "" {
		return holdf(ErrProtected, "%s", why)
	}
	return nil
}

func (p *Policy) unmanaged(zone Name, set *RRSet) (why string) {
	switch {
	case set.typ == SOA:
		return "the server maintains the SOA"
	case set.typ.isSignerMade():
		return "the zone's signer maintains this type"
	case set.typ == NS && set.name == zone && !p.ApexNS:
		return "the apex NS is changed only on request"
	case set.Key().IsMarker():
		return "it is an ownership marker"
	case set.extra != nil && set.extra.observed.ReadOnly != "":
		return "it is read-only: " + printable(set.extra.observed.ReadOnly)
	}
	return ""
}

// Validate reports a policy that cannot be used in zone.
func (p Policy) Validate(zone Name) error {
	switch {
	case zone.IsZero():
		return errors.New("no zone name")
	case p.Owner == "" && p.Adopt:
		return errors.New("adopting needs an owner")
	case !p.MarkerParent.IsZero() && !p.MarkerParent.Within(zone):
		return fmt.Errorf("marker parent %s is outside the zone %s", p.MarkerParent, zone)
	case p.Prune != nil && !(p.Prune.AllowedShare <= 1):
		return fmt.Errorf("the delete guard's share is %v, but must be a fraction of at most 1", p.Prune.AllowedShare)
	case p.Owner == "":
		return nil
	case !validOwner(p.Owner):
		return fmt.Errorf("owner %q must be 1 to %d printable ASCII characters, without spaces", p.Owner, maxOwnerLength)
	}
	if _, err := ParseName(p.MarkerKey(zone, Key{}).Name.text); err != nil {
		return fmt.Errorf("no room for markers: %w", err)
	}
	return nil
}

func (p *Policy) inScope(key Key) bool { return p.Scope == nil || p.Scope(key) }
func (p *Policy) keeps(key Key) bool   { return p.Keep != nil && p.Keep(key) }
