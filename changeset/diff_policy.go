package changeset

import (
	"errors"
	"fmt"
)

// A Policy says what a plan may touch. The zero Policy creates and updates the
// desired keys, conditionally, and deletes nothing. Under every policy, keys
// that carry someone else's marker, unless AdoptFrom names them, and the sets that
// [Policy.CheckManaged] refuses are left alone.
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
	// Share makes each desired set that can have several values Owner's share of its key. The
	// key serves the values of all its shares, at the lowest TTL, and each owner changes only its
	// own. All must ask for this: an exclusive owner and one that shares hold each other.
	// Without Share, a prune or a removal still withdraws a share that Owner has.
	Share bool
	// Adopt lets Owner claim desired keys that exist with no marker, and remove
	// such keys with a [Builder]. A set that external-dns seems to manage is held with
	// [ErrExternalDNS], as that would go on changing it.
	Adopt bool
	// AdoptReplaced lets Owner's prune delete an address set, alias or CNAME that
	// has no marker, if a desired set cannot stand beside it: an A that is to
	// become a CNAME, say, or a plain set that is to be weighted. The deletion
	// goes in one request with the new set. Other unmarked types are never deleted.
	AdoptReplaced bool
	// AdoptFrom lists other owners whose keys Owner takes over, if they are desired.
	// One conditional change of the marker does it, so the set is never absent. Their
	// other keys are neither taken nor pruned.
	AdoptFrom []string
	// AdoptRegistry lets Owner take over the desired keys that another tool's registry
	// gives it, and holds those that it gives to someone else, even with Adopt. The
	// registry's records go in the request that brings the marker, unless other sets
	// still rely on them. Package txtregistry has that of external-dns. A [Builder]
	// cannot use it.
	AdoptRegistry Registry
	// MarkerParent is the name under which the _dnsbatch label goes. The zero
	// Name is the zone's apex. All owners in a zone should use the same one.
	MarkerParent Name
	// Prune, if not nil, deletes the sets in scope that are not desired, but for those
	// that [Changeset.Spared] lists.
	Prune *Prune
	// DeleteGuard, if not nil, is a prune's delete guard in place of the one that
	// Prune sets, even with Force. Use it to exempt deletions that someone has
	// confirmed, or to count over more than one plan. It returns those of
	// [Pruning.Deleted] that are to be held, with the reason, and their errors then
	// match [ErrGuarded] too. It holds no update. A client may diff several times for one plan.
	DeleteGuard func(Pruning) []Held
	// MayHide selects the live keys that a new delegation may hide, as when the child
	// zone has them already. A delegation that would hide any other is held.
	MayHide func(Key) bool
	// Renew selects desired keys of Owner whose markers are written anew, even if nothing else
	// changes. A write that was given up for lost, and is still on its way, then fails.
	Renew func(Key) bool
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

// Rules are what a backend adds to the rules of DNS. The zero Rules add nothing.
type Rules struct {
	// ZoneID tells this zone from others of its name. A plan records it, so
	// that the plan cannot be applied to one of those.
	ZoneID string
	// Credential names what the backend signs in with, and is never a secret. Set it
	// where that can decide which zone a server shows. A plan records it, and
	// cannot be applied with another.
	Credential string
	// Normalize returns a desired set as the backend would list it, under the
	// same key, or says why the backend cannot store it.
	Normalize func(RRSet) (RRSet, error)
	// Complete is called before Normalize where the live set has attributes. It gives the desired
	// set those that it leaves open and that the live one is to keep.
	Complete func(desired, live RRSet) RRSet
	// CheckSiblings says why routed sets of one name and type cannot coexist.
	CheckSiblings func([]RRSet) error
	// Sizer is the cost model. A plan holds a group that fits no request.
	Sizer Sizer
	// BreakGroups says that the plan will be split with [SplitOptions.BreakGroups].
	// It then holds a group only if one of its keys fits no request. A backend
	// leaves it false.
	BreakGroups bool
}

// CheckManaged returns an [ErrProtected] for a set that plans under p never
// write: the SOA, a set that a DNSSEC signer maintains, a read-only set, a
// marker, or the apex NS without [Policy.ApexNS]. Tools use it to skip such
// sets in their input.
func (p Policy) CheckManaged(zone Name, set RRSet) error {
	if why := p.whyUnmanaged(zone, &set); why != "" {
		return holdf(ErrProtected, "%s", why)
	}
	return nil
}

// whyUnmanaged returns "" for a set that plans may write.
func (p *Policy) whyUnmanaged(zone Name, set *RRSet) string {
	switch {
	case set.typ == SOA:
		return "the server maintains the SOA"
	case set.Key().isSignerMade(zone):
		return "the zone's signer maintains this type"
	case set.Key().isApexNS(zone) && !p.ApexNS:
		return "the apex NS is changed only on request"
	case set.Key().IsMarker():
		return "it is an ownership marker"
	case set.isReadOnly():
		return "it is read-only: " + printable(set.extra.observed.ReadOnly)
	}
	return ""
}

// couldPrune reports whether a prune may delete set, whoever owns it.
func (p *Policy) couldPrune(zone Name, set *RRSet) bool {
	key := set.Key()
	return key.Name.Within(zone) && p.whyUnmanaged(zone, set) == "" && !key.isApexNS(zone) && p.inScope(key)
}

// Validate reports a policy that cannot be used in zone.
func (p Policy) Validate(zone Name) error {
	switch {
	case zone.IsZero():
		return errors.New("no zone name")
	case p.Owner == "" && (p.Adopt || p.AdoptReplaced || len(p.AdoptFrom) > 0 || p.AdoptRegistry != nil):
		return errors.New("adopting needs an owner")
	case p.Owner == "" && p.Share:
		return errors.New("sharing needs an owner")
	case !p.MarkerParent.IsZero() && !p.MarkerParent.Within(zone):
		return fmt.Errorf("marker parent %s is outside the zone %s", p.MarkerParent, zone)
	case p.Prune != nil && !(p.Prune.AllowedShare <= 1):
		return fmt.Errorf("the delete guard's share is %v, but must be a fraction of at most 1", p.Prune.AllowedShare)
	case p.Owner == "":
		return nil
	}
	for _, owner := range append([]string{p.Owner}, p.AdoptFrom...) {
		if !validOwner(owner) {
			return fmt.Errorf("owner %q must be 1 to %d printable ASCII characters, without spaces", owner, maxOwnerLength)
		}
	}
	if _, err := ParseName(p.MarkerKey(zone, Key{}).Name.text); err != nil {
		return fmt.Errorf("no room for markers: %w", err)
	}
	return nil
}

func (p *Policy) inScope(key Key) bool { return p.Scope == nil || p.Scope(key) }
func (p *Policy) keeps(key Key) bool   { return p.Keep != nil && p.Keep(key) }
func (p *Policy) renews(key Key) bool  { return p.Renew != nil && p.Renew(key) }
