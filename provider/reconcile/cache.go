package reconcile

import (
	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A zoneCache is a zone's snapshot, with the index that finds what bears on a few
// names. Any goroutine may use the snapshot. The rest is the worker's, and follows the
// snapshot through the worker's inbox.
type zoneCache struct {
	snapshot *provider.Snapshot
	index    *changeset.ZoneIndex
	owner    string

	// expected has what the writes in progress will put at their keys. Any other change
	// is drift, and its name goes in drifted.
	expected           map[changeset.Key]changeset.RRSet
	drifted            nameSet
	delegationsChanged bool
}

func newZoneCache(z *zone, in *inbox) *zoneCache {
	p := z.policy
	p.Rules = z.client.Rules()
	c := &zoneCache{
		index: changeset.NewZoneIndex(z.name(), p), owner: p.Owner,
		expected: map[changeset.Key]changeset.RRSet{}, drifted: nameSet{},
	}
	c.snapshot = z.client.NewSnapshot(func(before, after changeset.RRSet) {
		in.post(func() { c.update(before, after) })
	})
	c.snapshot.ReadTimeout, c.snapshot.FullReadPeriod = z.r.options.ReadTimeout, z.r.options.FullReadPeriod
	return c
}

func (c *zoneCache) update(before, after changeset.RRSet) {
	key := after.Key()
	if after.IsZero() {
		key = before.Key()
	}
	planned, isPlanned := c.expected[key]
	delete(c.expected, key)
	// A marker is written with another generation than the plan shows.
	marker, isMarker := after.Marker()
	isExpected := isPlanned && (planned.Equal(after) || isMarker && !planned.IsZero() && marker.Owner == c.owner)
	if subject := c.index.Update(before, after); !isExpected {
		c.drifted.add(subject.Name)
	}
	c.delegationsChanged = c.delegationsChanged || key.Type == changeset.NS
}

func (c *zoneCache) takeDrift() (drifted nameSet, delegationsChanged bool) {
	if len(c.drifted) > 0 {
		drifted, c.drifted = c.drifted, nameSet{}
	}
	delegationsChanged, c.delegationsChanged = c.delegationsChanged, false
	return drifted, delegationsChanged
}

// get returns the set at key, or the zero RRSet.
func (c *zoneCache) get(key changeset.Key) changeset.RRSet {
	for _, set := range c.snapshot.At(key.Name) {
		if set.Key() == key {
			return set
		}
	}
	return changeset.RRSet{}
}

func (c *zoneCache) has(key changeset.Key) bool { return !c.get(key).IsZero() }

// delegates reports whether zone has an NS set at child, or between the two.
func (c *zoneCache) delegates(zone, child changeset.Name) bool {
	for name := child; name != zone; name = name.Parent() {
		if c.has(changeset.Key{Name: name, Type: changeset.NS}) {
			return true
		}
	}
	return false
}
