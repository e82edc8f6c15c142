package providertest

// No case here expects a conflict over a TTL alone: the prerequisites of
// RFC 2136 cannot see one.

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A race is a change to the A set "key", planned when it held the hosts in read
// and submitted when it holds those in live. No hosts means no set.
type race struct{ read, live, want []int }

func writeCases() []testCase {
	one, two, both, other := []int{1}, []int{2}, []int{1, 2}, []int{9}
	return []testCase{
		{"Submit/Lifecycle", checkLifecycle},
		{"Submit/Atomic", checkAtomic},
		{"Condition/CreateOverOther", race{nil, other, one}.conflicts},
		{"Condition/CreateOverSame", race{nil, one, one}.conflicts},
		{"Condition/UpdateReplaced", race{one, other, two}.conflicts},
		{"Condition/UpdateGrown", race{one, both, other}.conflicts},
		{"Condition/UpdateShrunk", race{both, one, other}.conflicts},
		{"Condition/UpdateGone", race{one, nil, two}.conflicts},
		{"Condition/AppendToReplaced", race{one, other, both}.conflicts},
		{"Condition/DeleteReplaced", race{one, other, nil}.conflicts},
		{"Condition/DeleteGrown", race{one, both, nil}.conflicts},
		{"Condition/DeleteGone", race{one, nil, nil}.conflicts},
		{"Condition/CNAME", checkCNAMEStandsAlone},
		{"Guard/Holds", checkGuardHolds},
		{"Guard/Replaced", func(s *sandbox) { checkGuardFails(s, other) }},
		{"Guard/Grown", func(s *sandbox) { checkGuardFails(s, both) }},
		{"Guard/Gone", func(s *sandbox) { checkGuardFails(s, nil) }},
		{"Unconditional/Create", race{nil, nil, one}.overwrites},
		{"Unconditional/CreateOverOther", race{nil, other, one}.overwrites},
		{"Unconditional/UpdateReplaced", race{one, other, both}.overwrites},
		{"Unconditional/UpdateGone", race{one, nil, two}.overwrites},
		// Route 53 has no way to delete a set without knowing it.
		{"Unconditional/Delete", race{one, one, nil}.overwrites},
	}
}

// keySet returns the A set "key" as a list of one, or of none without hosts.
func keySet(s *sandbox, hosts []int) []changeset.RRSet {
	if hosts == nil {
		return nil
	}
	return []changeset.RRSet{s.a("key", hosts...)}
}

// stage returns the stale batch and the state that it will meet.
func (r race) stage(s *sandbox, mode writeMode) (changeset.Batch, state) {
	read := s.write(nil, keySet(s, r.read)...)
	return s.diff(read, holding(keySet(s, r.want)...), mode).Groups(), s.write(read, keySet(s, r.live)...)
}

func (r race) conflicts(s *sandbox) {
	batch, live := r.stage(s, conditional)
	s.refused(live, batch, provider.ErrConflict)
}

func (r race) overwrites(s *sandbox) {
	batch, live := r.stage(s, unconditional)
	if s.options.AlwaysConditional && !slices.Equal(r.read, r.live) {
		s.refused(live, batch, provider.ErrConflict)
		return
	}
	s.accepted("an unconditional write", live, batch)
}

// checkLifecycle keeps bystanders at and below the name, which no change to
// the A set may touch.
func checkLifecycle(s *sandbox) {
	bystanders := []changeset.RRSet{s.set("key", changeset.TXT, `"beside"`), s.a("below.key", 1)}
	now := s.write(nil, bystanders...)
	for _, hosts := range [][]int{{1}, {1, 2, 3}, {2}, {4, 5}, nil} {
		now = s.write(now, append(keySet(s, hosts), bystanders...)...)
	}
}

// checkAtomic puts the stale group first, in the middle and last, around good
// ones that create, update and delete.
func checkAtomic(s *sandbox) {
	stale := s.a("stale", 1)
	now := s.write(nil, s.a("update", 1), s.a("delete", 1), s.a("stale", 9))
	want := holding(s.a("create", 1), s.a("update", 2), now[stale.Key()])
	good := s.diff(now, want, conditional).Groups()
	bad := s.diff(nil, holding(stale), conditional).Groups()
	for _, at := range []int{0, 2, len(good)} {
		batch := slices.Concat(good[:at], bad, good[at:])
		for i := range batch {
			batch[i].ID = i
		}
		s.blamesOnly(s.refused(now, batch, provider.ErrConflict), stale.Key())
	}
	s.accepted("the batch without its stale group", now, good)
}

// blamesOnly matters because a client gives up on each key that an error names.
func (s *sandbox) blamesOnly(named map[changeset.Key]error, atFault ...changeset.Key) {
	s.Helper()
	for key := range named {
		if !slices.Contains(atFault, key) {
			s.Errorf("the error names %s, but only %v is at fault", key, atFault)
		}
	}
}

// checkCNAMEStandsAlone is for servers that answer such a write with success
// and ignore it (RFC 2136, 3.4.2.2).
func checkCNAMEStandsAlone(s *sandbox) {
	const target = "target.dnsbatch.invalid."
	now := s.write(nil, s.a("address", 1), s.set("alias", changeset.CNAME, target))
	for _, set := range []changeset.RRSet{s.set("address", changeset.CNAME, target), s.a("alias", 1)} {
		for _, mode := range []writeMode{conditional, unconditional} {
			s.refused(now, s.diff(nil, holding(set), mode).Groups(), provider.ErrConflict, provider.ErrRejected)
		}
	}
}

// guarded returns a batch that creates a set if guard, as listed, still holds.
func guarded(s *sandbox, guard changeset.RRSet, mode writeMode) changeset.Batch {
	batch := s.diff(nil, holding(s.a("guarded", 1)), mode).Groups()
	batch[0].Guards = []changeset.RRSet{guard}
	return batch
}

func checkGuardHolds(s *sandbox) {
	guard := s.a("key", 1, 2)
	now := s.write(nil, guard)
	s.accepted("a batch whose guard holds", now, guarded(s, now[guard.Key()], conditional))
}

// checkGuardFails also tries an unconditional change, which keeps its guards.
func checkGuardFails(s *sandbox, live []int) {
	guard := s.a("key", 1)
	read := s.write(nil, guard)
	now := s.write(read, keySet(s, live)...)
	for _, mode := range []writeMode{conditional, unconditional} {
		batch := guarded(s, read[guard.Key()], mode)
		s.blamesOnly(s.refused(now, batch, provider.ErrConflict), guard.Key(), batch[0].Changes[0].Key())
	}
}
