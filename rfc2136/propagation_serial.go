package rfc2136

// The server that has accepted a write may not serve it yet. It may be a secondary that
// forwarded it, or still be signing it. Its serial includes the write if the primary has
// that same SOA. A busy zone moves on too fast for that, and one that is signed inline
// has a serial of its own. So a serial also counts if it is read after queries have shown the write.

import (
	"context"
	"errors"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// chooseWitnesses prefers conditional changes, whose old sets are known to have been there.
func chooseWitnesses(batch changeset.Batch) []changeset.Change {
	const most = 3
	changes := batch.Changes()
	if slices.ContainsFunc(changes, changeset.Change.Conditional) {
		changes = slices.DeleteFunc(changes, func(c changeset.Change) bool { return !c.Conditional() })
	}
	if len(changes) <= most {
		return changes
	}
	return []changeset.Change{changes[0], changes[len(changes)/2], changes[len(changes)-1]}
}

// serialAfter takes the serial as it is if there are no witnesses, and so no write to wait for.
func (b *Backend) serialAfter(ctx context.Context, witnesses []changeset.Change) (serial uint32, includesWrite bool, err error) {
	isShown, err := b.showsWrite(ctx, witnesses)
	if err != nil {
		return 0, false, err
	}
	r, err := b.ask(ctx, opQuery, newQuery(b.zone, changeset.SOA))
	if err != nil {
		return 0, false, err
	}
	soa, serial, err := b.soaIn(r)
	if err != nil || isShown {
		return serial, err == nil, err
	}
	probe := b.newUpdate()
	probe.requireValue(b.zone, changeset.SOA, string(soa.RData))
	includesWrite, err = b.probe(ctx, probe)
	return serial, includesWrite, err
}

// showsWrite needs one conditional witness, as a write lands whole. An unconditional
// one may have had its new set before, so it needs all of those.
func (b *Backend) showsWrite(ctx context.Context, witnesses []changeset.Change) (bool, error) {
	shown := 0
	for _, c := range witnesses {
		r, err := b.ask(ctx, opQuery, newQuery(c.Key().Name, c.Key().Type))
		switch {
		case errors.Is(err, errReadFailed): // as on PowerDNS, for a name with unusual bytes
			continue
		case err != nil:
			return false, err
		case !r.shows(c):
			continue
		case c.Conditional():
			return true, nil
		}
		shown++
	}
	return shown == len(witnesses), nil
}

// shows reports whether an answer is from after c. Another change may have followed it.
func (r *reply) shows(c changeset.Change) bool {
	key := c.Key()
	records := recordsAt(r.answer, key.Name, key.Type)
	if !r.authoritative && key.Type == changeset.NS {
		records = recordsAt(r.authority, key.Name, key.Type) // of a referral
	}
	if len(records) == 0 {
		return r.authoritative && c.New().IsZero()
	}
	served := setsOf(records)[0]
	if c.Old().IsZero() {
		// Other values may be a wildcard's.
		return len(without(slices.Collect(c.New().RData()), slices.Collect(served.RData()))) == 0
	}
	return !served.Equal(c.Old())
}

func (b *Backend) soaIn(r *reply) (soa record, serial uint32, err error) {
	for _, rec := range r.answer {
		if serial, isSOA := rec.serialOf(b.zone); isSOA && r.authoritative {
			return rec, serial, nil
		}
	}
	return record{}, 0, failf(provider.ErrUnusable, "the server is not authoritative for %s", b.zone)
}
