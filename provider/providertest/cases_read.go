package providertest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

func readCases() []testCase {
	return []testCase{
		{"List/Pages", checkPages},
		{"List/Name", checkName},
		{"List/Wildcard", checkWildcard},
		{"List/CNAME", checkCNAME},
		{"List/Delegation", checkDelegation},
		{"List/Delta", checkDelta},
		{"List/Expect", checkExpect},
	}
}

// checkPages has three sets at each name and three values in each A set, so
// that some page is likely to end inside a name or inside a set.
func checkPages(s *sandbox) {
	const enough = 330 // the largest page that we know of is Route 53's, of 300
	var sets []changeset.RRSet
	for i := 0; len(sets) < enough; i++ {
		name := fmt.Sprint("n", i)
		sets = append(sets, s.a(name, 1, 2, 3), s.set(name, changeset.AAAA, "2001:db8::1"), s.set(name, changeset.TXT, name))
	}
	s.write(nil, sets[:min(enough, s.options.MaxSets)]...)
}

// expectAt checks a read of one name against now, the whole sandbox.
func (s *sandbox) expectAt(now state, relative string, t changeset.Type) {
	s.Helper()
	request := provider.ListRequest{Name: changeset.MustParseName(s.name(relative))}
	if s.info.ByType {
		request.Type = t
	}
	what := fmt.Sprintf("the read of %s for %s", request.Name, t)
	page, err := s.list(request)
	if errors.Is(kindOf(err), provider.ErrNeedsZone) {
		s.Logf("%s needs the whole zone: %v", what, err)
		return
	}
	s.must(what, err)
	got, want := s.own(page.Sets), state{}
	for key, set := range now {
		due := !s.info.ByType || key.Type == t || key.Type == changeset.CNAME || key.Type == changeset.NS
		// What is not due may be there all the same, but then it must be true.
		if _, listed := got[key]; listed || due && key.Name == request.Name {
			want[key] = set
		}
	}
	s.compare(what, got, want)
}

func checkName(s *sandbox) {
	now := s.write(nil,
		s.a("host", 1, 2), s.set("host", changeset.AAAA, "2001:db8::1"), s.set("host", changeset.TXT, "text"),
		// Neighbours in one order or another, and a name with nothing but a child.
		s.a("below.host", 3), s.a("host-b", 4), s.a("hos", 5), s.a("child.empty", 6),
	)
	for _, t := range []changeset.Type{changeset.A, changeset.AAAA, changeset.TXT, changeset.MX} {
		s.expectAt(now, "host", t)
	}
	for _, name := range []string{"below.host", "host-b", "hos", "empty", "absent"} {
		s.expectAt(now, name, changeset.A)
	}
	// A cache would still have the old answers.
	now = s.write(now, s.a("host", 7), s.a("absent", 8))
	for _, name := range []string{"host", "absent", "hos"} {
		s.expectAt(now, name, changeset.A)
	}
}

// checkWildcard is for backends that read by DNS queries: what a server makes up
// from a wildcard is not in the zone, though an equal set may be.
func checkWildcard(s *sandbox) {
	now := s.write(nil, s.a("*.w", 1), s.a("same.w", 1), s.set("*.c", changeset.CNAME, "target.dnsbatch.invalid."))
	for _, name := range []string{"*.w", "same.w", "absent.w", "deep.absent.w", "*.c", "absent.c"} {
		s.expectAt(now, name, changeset.A)
	}
	s.expectAt(now, "absent.c", changeset.CNAME)
}

func checkCNAME(s *sandbox) {
	now := s.write(nil,
		s.a("target", 1),
		s.set("inside", changeset.CNAME, s.name("target")),
		s.set("dangling", changeset.CNAME, s.name("absent")),
		s.set("outside", changeset.CNAME, "target.dnsbatch.invalid."),
	)
	for _, name := range []string{"inside", "dangling", "outside"} {
		s.expectAt(now, name, changeset.A)
		s.expectAt(now, name, changeset.CNAME)
	}
}

func checkDelegation(s *sandbox) {
	ns, err := s.normalize(changeset.Must(changeset.New(s.name("child"), changeset.NS, usualTTL, "a.dnsbatch.invalid.", "b.dnsbatch.invalid.")))
	if err != nil {
		s.Skipf("the backend stores no delegations: %v", err)
	}
	now := s.write(nil, ns)
	s.expectAt(now, "child", changeset.NS)
	s.expectAt(now, "child", changeset.A)
	s.expectAt(now, "below.child", changeset.A)
}

func checkDelta(s *sandbox) {
	now := s.write(nil, s.a("same", 1), s.a("grow", 1), s.a("shrink", 1, 2), s.a("ttl", 1, 2), s.a("delete", 1), s.a("back", 1))
	first, err := s.list(provider.ListRequest{NeedsToken: true})
	s.must("listing the zone", err)
	if first.Token == "" {
		s.Skipf("the backend has no deltas")
	}
	known, token := s.own(first.Sets), first.Token
	catchUp := func(what string) {
		s.Helper()
		page, err := s.list(provider.ListRequest{NeedsToken: true, Since: token})
		s.must("listing "+what, err)
		if page.Token == "" {
			s.Fatalf("%s has no token", what)
		}
		known, token = s.merge(known, page), page.Token
		s.compare("the state from "+what, known, now)
	}
	catchUp("a delta with no changes")

	// Two writes, so that the delta must be their net effect.
	lasting := []changeset.RRSet{s.a("same", 1), s.a("grow", 1, 2), s.a("shrink", 2), s.withTTL(s.a("ttl", 1, 2), 2*usualTTL), s.a("create", 1)}
	now = s.write(now, append(slices.Clone(lasting), s.a("back", 2), s.a("passing", 1))...)
	now = s.write(now, append(slices.Clone(lasting), s.a("back", 1))...)
	catchUp("a delta of two writes")

	now = s.write(now, s.a("same", 1))
	catchUp("a delta since a delta")
}

// merge applies page, which need not be a delta, to known. It is written apart
// from the client's own, so that the two cannot share a mistake.
func (s *sandbox) merge(known state, page provider.Page) state {
	s.Helper()
	if !page.Delta {
		return s.own(page.Sets)
	}
	known = maps.Clone(known)
	store := func(key changeset.Key, spec changeset.Spec) {
		known[key] = changeset.Observed(spec, changeset.Observation{})
		if len(spec.Values) == 0 {
			delete(known, key)
		}
	}
	for key, removed := range s.own(page.Removed) {
		spec := known[key].Spec()
		spec.Values = slices.DeleteFunc(spec.Values, func(v string) bool { return slices.Contains(removed.Values(), v) })
		store(key, spec)
	}
	for key, added := range s.own(page.Sets) {
		spec := added.Spec()
		spec.Values = append(spec.Values, known[key].Values()...)
		store(key, spec)
	}
	return known
}

// checkExpect matters because a client calls a write applied, or failed, on this answer alone.
func checkExpect(s *sandbox) {
	if !s.info.Confirms {
		s.Skipf("the backend confirms nothing")
	}
	set, absent := s.a("key", 1, 2), s.a("absent", 1)
	now := s.write(nil, set, s.a("*", 1))
	for what, c := range map[string]struct {
		state provider.State
		holds bool
	}{
		"the state as it is":        {provider.State{Sets: []changeset.RRSet{now[set.Key()]}, Absent: []changeset.Key{absent.Key()}}, true},
		"fewer values":              {provider.State{Sets: []changeset.RRSet{s.a("key", 1)}}, false},
		"more values":               {provider.State{Sets: []changeset.RRSet{s.a("key", 1, 2, 3)}}, false},
		"a set from a wildcard":     {provider.State{Sets: []changeset.RRSet{now[set.Key()], absent}}, false},
		"the absence of a live set": {provider.State{Absent: []changeset.Key{absent.Key(), set.Key()}}, false},
	} {
		_, err := s.list(provider.ListRequest{Name: set.Key().Name, Type: set.Key().Type, Expect: &c.state})
		if c.holds && err != nil || !c.holds && !errors.Is(kindOf(err), provider.ErrConflict) {
			s.Errorf("expecting %s gave the error %v", what, err)
		}
	}
	s.expect("after those questions", now)
}
