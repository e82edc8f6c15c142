package rfc2136

// A secondary forwards every UPDATE, so one with only prerequisites is a question
// that the primary answers, whichever server we talk to.

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// expect asks about as much of a state as one message takes. The cursor counts the
// sets and absent keys that are done.
func (b *Backend) expect(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	state := request.Expect
	first, err := strconv.ParseUint(cmp.Or(request.Cursor, "0"), 10, 31)
	if err != nil {
		return provider.Page{}, failf(provider.ErrRejected, "bad cursor")
	}
	var page provider.Page
	probe := b.newUpdate()
	for i := int(first); i < len(state.Sets)+len(state.Absent); i++ {
		before := len(probe.prerequisites)
		probe.expect(state, i)
		if probe.size()+probe.signature > b.options.MaxMessageSize && before > 0 {
			probe.prerequisites = probe.prerequisites[:before]
			page.Next = strconv.Itoa(i)
			break
		}
	}
	if _, err = b.ask(ctx, opProbe, probe.build()); err != nil {
		return provider.Page{}, err
	}
	return page, nil
}

// expect requires the ith part of state, counting its sets first.
func (u *update) expect(state *provider.State, i int) {
	if i >= len(state.Sets) {
		// No set here has an identifier, and the prerequisite would be about the one without.
		if key := state.Absent[i-len(state.Sets)]; key.SetID == "" {
			u.requireAbsent(key.Name, key.Type)
		}
		return
	}
	set := state.Sets[i]
	if set.Observation().ReadOnly != "" || u.backend.transferSize(set) > maxMessageSize {
		u.requirePresent(set.Key().Name, set.Key().Type) // we cannot repeat its values
	} else {
		u.requireValues(set)
	}
}

// withSeveralSpellings returns the keys of the sets whose values can be written in more than
// one way, letter case aside. PowerDNS compares a prerequisite with the text that it stores,
// and a transfer does not show that text.
func withSeveralSpellings(sets []changeset.RRSet) (keys []changeset.Key) {
	plain := []changeset.Type{changeset.A, changeset.CNAME, changeset.MX, changeset.NS, changeset.PTR, changeset.SRV}
	for _, set := range sets {
		if key := set.Key(); !slices.Contains(plain, key.Type) {
			keys = append(keys, key)
		}
	}
	return keys
}
