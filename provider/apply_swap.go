package provider

// A DNS server makes room for a CNAME by deleting its whole name. The write can require
// the known types to be absent there, but one message cannot list all 65,535. So the
// names are read once more, however old the plan or the copy that it was made from.

import (
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// failSwapsOverUnseenSets leaves the swaps to their own conditions if the read is refused,
// as a key that may write need not have the right to transfer the zone.
func (r *run) failSwapsOverUnseenSets(ctx context.Context) {
	if !r.client.info.ByType || r.stopped != nil {
		return
	}
	swaps := map[changeset.Name]*task{}
	var wholeNames []changeset.Key
	for i := range r.ledger.tasks {
		t := &r.ledger.tasks[i]
		for _, name := range t.swapsToCNAME() {
			swaps[name] = t
			wholeNames = append(wholeNames, changeset.Key{Name: name})
		}
	}
	if len(swaps) == 0 {
		return
	}
	live, err := r.read(ctx, wholeNames)
	if err != nil && !isRefusedForGood(err) {
		r.stopped = err
	}
	const rrsig, nsec = 46, 47 // which a signer keeps beside a CNAME too
	for key := range live {
		if t := swaps[key.Name]; t != nil && !t.touches(key) && key.Type != rrsig && key.Type != nsec {
			r.ledger.finish(t, Failed, &Error{Kind: ErrConflict, Err: fmt.Errorf("the CNAME would displace %s, which the plan does not know of", key)})
		}
	}
}

// swapsToCNAME returns the names at which t puts a CNAME in the place of other sets.
func (t *task) swapsToCNAME() (names []changeset.Name) {
	for _, c := range t.Changes {
		name := c.Key().Name
		if c.Key().Type == changeset.CNAME && c.Action() == changeset.Upsert && slices.ContainsFunc(t.Changes, func(other changeset.Change) bool {
			return other.Key().Name == name && other.Action() == changeset.Delete
		}) {
			names = append(names, name)
		}
	}
	return names
}
