package providertest

import (
	"errors"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

func clientCases() []testCase {
	return []testCase{
		{"Client/SwapCNAME", checkSwapCNAME},
		{"Client/TTLOnly", checkTTLOnly},
		{"Client/TextCaseOnly", checkTextCaseOnly},
		{"Client/Isolation", checkIsolation},
		{"Client/OwnershipRace", checkOwnershipRace},
		{"Client/Purge", checkPurge},
	}
}

func (s *sandbox) plan(desired []changeset.RRSet, p changeset.Policy) changeset.Changeset {
	s.Helper()
	plan, err := s.client.Plan(s.Context(), desired, p)
	s.must("Plan", err)
	return plan
}

// converge plans and applies, and checks that a second plan is empty.
func (s *sandbox) converge(desired []changeset.RRSet, p changeset.Policy) {
	s.Helper()
	_, err := s.client.Apply(s.Context(), s.plan(desired, p), nil)
	s.must("Apply", err)
	if again := s.plan(desired, p); again.Len()+len(again.Held()) > 0 {
		s.Fatalf("the second plan is not empty:\n%s", again)
	}
}

// passThrough takes the sandbox through each state in turn.
func (s *sandbox) passThrough(states ...state) {
	s.Helper()
	for i, want := range states {
		s.converge(want.sets(), s.policy(""))
		s.expect(fmt.Sprint("after step ", i+1), want)
	}
}

func checkSwapCNAME(s *sandbox) {
	below := s.a("below.swap", 1)
	data := holding(below, s.a("swap", 1, 2), s.set("swap", changeset.TXT, "text"))
	s.passThrough(
		data,
		holding(below, s.set("swap", changeset.CNAME, "one.dnsbatch.invalid.")),
		holding(below, s.set("swap", changeset.CNAME, "two.dnsbatch.invalid.")),
		data,
	)
}

func checkTTLOnly(s *sandbox) {
	at := func(ttl uint32) state {
		return holding(s.withTTL(s.a("a", 1, 2), ttl), s.withTTL(s.set("alias", changeset.CNAME, "target.dnsbatch.invalid."), ttl))
	}
	s.passThrough(at(usualTTL), at(2*usualTTL), at(usualTTL))
}

// checkTextCaseOnly is for stores that ignore case in values as they do in names.
func checkTextCaseOnly(s *sandbox) {
	s.passThrough(holding(s.set("token", changeset.TXT, "secret")), holding(s.set("token", changeset.TXT, "SECRET")))
}

func checkIsolation(s *sandbox) {
	theirs := s.a("n1", 9)
	// One name starts like that of the stale key, and one ends like it.
	others := []changeset.RRSet{s.a("n0", 1), s.a("n10", 1), s.a("an1", 1)}
	plan := s.plan(append([]changeset.RRSet{s.a("n1", 1)}, others...), s.policy(""))
	s.write(nil, theirs)
	report, _ := s.client.Apply(s.Context(), plan, nil)
	for _, r := range report.Results {
		if r.Key == theirs.Key() && (r.Status != provider.Failed || !errors.Is(r.Err, provider.ErrConflict)) {
			s.Errorf("the stale key's result is %q, want a conflict", r)
		}
	}
	s.expect("after Apply with one stale key", holding(append(others, theirs)...))
}

// owner returns an owner ID that nothing else in the zone can have.
func (s *sandbox) owner(i int) string { return fmt.Sprint(s.label, "-", i) }

// checkOwnershipRace makes all the plans first, so that only the conditions
// can decide.
func checkOwnershipRace(s *sandbox) {
	const owners = 2
	var plans [owners]changeset.Changeset
	for i := range plans {
		plans[i] = s.plan([]changeset.RRSet{s.a("key", i+1)}, s.policy(s.owner(i)))
	}
	errs := together(owners, func(i int) error {
		_, err := s.client.Apply(s.Context(), plans[i], nil)
		return err
	})
	winner, loser := 0, 1
	if errs[winner] != nil {
		winner, loser = loser, winner
	}
	if errs[winner] != nil || !errors.Is(errs[loser], provider.ErrConflict) {
		s.Fatalf("two owners raced for one key and got %v, want one success and one conflict", errs)
	}
	// The marker lands with a generation that the plan does not show.
	want, live := state{}.after(plans[winner].Groups()), s.read()
	for key, set := range live {
		if m, ok := set.Marker(); ok && m.Owner == s.owner(winner) && !want[key].IsZero() {
			want[key] = set
		}
	}
	s.compare("after two owners raced for one key, the listing", live, want)
	held := s.plan([]changeset.RRSet{s.a("key", 9)}, s.policy(s.owner(loser))).Held()
	if len(held) != 1 || !errors.Is(held[0].Err, changeset.ErrNotOwned) {
		s.Errorf("the loser's next plan holds %v, want the key, as not owned", held)
	}
	// An owner's update has its marker as a precondition.
	s.converge([]changeset.RRSet{s.a("key", 9)}, s.policy(s.owner(winner)))
}

func checkPurge(s *sandbox) {
	s.write(nil, s.a("unmarked", 1))
	s.converge([]changeset.RRSet{s.a("theirs", 1)}, s.policy(s.owner(0)))
	before := s.read()
	s.converge([]changeset.RRSet{
		s.a("*.ours", 1), s.set("theirs", changeset.TXT, "ours"), s.set("alias", changeset.CNAME, "target.dnsbatch.invalid."),
	}, s.policy(s.owner(1)))
	_, err := s.client.Purge(s.Context(), s.owner(1), nil)
	s.must("Purge", err)
	s.expect("after Purge", before)
}
