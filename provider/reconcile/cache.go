package reconcile

import (
	"cmp"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A zoneCache is a zone's snapshot, with the index that finds what bears on a few
// names. Any goroutine may use the snapshot. The rest is the worker's, and follows the
// snapshot through the worker's inbox.
type zoneCache struct {
	snapshot *provider.Snapshot
	index    *changeset.ZoneIndex
	policy   *changeset.Policy
	// version counts the changes.
	version uint64

	// drifted has the keys that have changed other than by our own writes, each with the name that
	// it bears on.
	drifted            map[changeset.Key]changeset.Name
	delegationsChanged bool
}

func newZoneCache(z *zone, in *inbox) *zoneCache {
	p, o := z.policy, &z.r.options
	p.Rules = z.client.Rules()
	c := &zoneCache{index: changeset.NewZoneIndex(z.name(), p), policy: &z.policy, drifted: map[changeset.Key]changeset.Name{}}
	c.snapshot = z.client.NewSnapshot(func(before, after changeset.RRSet) {
		in.post(func() { c.update(before, after) })
	})
	c.snapshot.ReadTimeout, c.snapshot.FullReadPeriod = o.ReadTimeout, o.FullReadPeriod
	c.snapshot.MinBackoff, c.snapshot.MaxBackoff = o.MinBackoff, o.MaxBackoff
	return c
}

func (c *zoneCache) update(before, after changeset.RRSet) {
	key := cmp.Or(after.Key(), before.Key())
	c.version++
	c.drifted[key] = c.index.Update(before, after).Name
	c.delegationsChanged = c.delegationsChanged || key.Type == changeset.NS
}

// noteOwn says that changes have landed, so that what they did is no drift.
func (c *zoneCache) noteOwn(changes []changeset.Change) {
	for _, change := range changes {
		if c.snapshot.Get(change.Key()).Equal(change.New()) {
			delete(c.drifted, change.Key())
		}
	}
}

func (c *zoneCache) takeDrift() (drifted map[changeset.Key]changeset.Name, delegationsChanged bool) {
	if len(c.drifted) > 0 {
		drifted, c.drifted = c.drifted, map[changeset.Key]changeset.Name{}
	}
	delegationsChanged, c.delegationsChanged = c.delegationsChanged, false
	return drifted, delegationsChanged
}

// get returns only our own share of a shared set, as the rest is no concern of our sources.
func (c *zoneCache) get(key changeset.Key) changeset.RRSet {
	if !c.policy.Share {
		return c.snapshot.Get(key)
	}
	set, marker := c.index.At(key)
	return set.ShareOf(changeset.Policy{Owner: c.policy.Owner}, marker)
}

func (c *zoneCache) has(key changeset.Key) bool { return !c.get(key).IsZero() }

// delegates reports whether zone has an NS set at child, or between the two.
func (c *zoneCache) delegates(zone, child changeset.Name) bool {
	for name := child; name != zone; name = name.Parent() {
		if !c.snapshot.Get(changeset.Key{Name: name, Type: changeset.NS}).IsZero() {
			return true
		}
	}
	return false
}
