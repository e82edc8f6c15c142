package providertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A sandbox is one case's part of the zone: a fresh label and all below it.
type sandbox struct {
	reporter
	options Options
	// backend is the one under test, behind a fence.
	backend provider.Backend
	info    provider.Info
	client  *provider.Client
	label   string
	root    changeset.Name
}

func newSandbox(t reporter, backend provider.Backend, o Options) *sandbox {
	if backend == nil || backend.Info().Zone.IsZero() {
		t.Fatalf("there is no backend, or its Info names no zone")
	}
	s := &sandbox{reporter: t, options: o, info: backend.Info(), label: "dnsbatch-test-" + strings.ToLower(rand.Text()[:10])}
	var err error
	s.root, err = changeset.ParseName(s.label + "." + strings.TrimPrefix(s.info.Zone.String(), "."))
	s.must("naming the case's label", err)
	s.backend = NewFaulty(backend, s.fence)
	s.client, err = provider.NewClient(s.backend, o.Limiter, nil)
	s.must("NewClient", err)
	return s
}

// fence keeps a real zone safe from a plan that goes astray, as one made from a
// wrong listing may.
func (s *sandbox) fence(_ context.Context, r Request) Fault {
	if r.Submit == nil {
		return Fault{}
	}
	for _, c := range r.Submit.Batch.Changes() {
		if !s.contains(c.Key()) {
			return Fault{Err: &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf("the suite does not write %s, which is outside %s", c.Key(), s.root)}}
		}
	}
	return Fault{}
}

func (s *sandbox) contains(key changeset.Key) bool { return key.Name.Within(s.root) }

// cleanUp goes through the client, which stands up to more faults than the
// direct calls do. It tries again in case a cancelled write lands meanwhile.
func (s *sandbox) cleanUp() {
	const tries, patience = 3, 10 * time.Minute
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Context()), patience)
	defer cancel()
	var err error
	for range tries {
		if err = s.deleteAll(ctx); err == nil {
			return
		}
	}
	s.Errorf("cleaning up failed, so delete what is left at and below %s: %v", s.root, err)
}

func (s *sandbox) deleteAll(ctx context.Context) error {
	sets, err := s.client.List(ctx)
	if err != nil {
		return err
	}
	sets = s.own(sets).sets()
	// Only its owner may delete a marked set, and only with its marker.
	owners := map[string]bool{}
	for _, set := range sets {
		if marker, ok := set.Marker(); ok {
			owners[marker.Owner] = true
		}
	}
	var errs []error
	for _, owner := range append(slices.Collect(maps.Keys(owners)), "") {
		plan, err := s.client.Diff(sets, nil, s.policy(owner))
		if err == nil {
			_, err = s.client.Apply(ctx, plan, nil)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// policy makes the sandbox hold exactly what is desired, markers included.
func (s *sandbox) policy(owner string) changeset.Policy {
	return changeset.Policy{Scope: s.contains, Owner: owner, MarkerParent: s.root, Prune: &changeset.Prune{Force: true}}
}

func (s *sandbox) must(doing string, err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%s: %v", doing, err)
	}
}

// name makes a name that is relative to the sandbox absolute.
func (s *sandbox) name(relative string) string { return relative + "." + s.root.String() }

// set makes a set in the sandbox, as the backend would list it.
func (s *sandbox) set(relative string, t changeset.Type, values ...string) changeset.RRSet {
	s.Helper()
	set, err := changeset.New(s.name(relative), t, usualTTL, values...)
	s.must("making a set", err)
	return s.normal(set)
}

const usualTTL = 300

// a makes an A set from the last bytes of its addresses.
func (s *sandbox) a(relative string, hosts ...int) changeset.RRSet {
	s.Helper()
	values := make([]string, len(hosts))
	for i, host := range hosts {
		values[i] = fmt.Sprintf("192.0.2.%d", host)
	}
	return s.set(relative, changeset.A, values...)
}

func (s *sandbox) withTTL(set changeset.RRSet, ttl uint32) changeset.RRSet {
	s.Helper()
	spec := set.Spec()
	spec.TTL = ttl
	set, err := changeset.FromSpec(spec)
	s.must("making a set", err)
	return s.normal(set)
}

// normal is normalize for a set that every backend must store.
func (s *sandbox) normal(set changeset.RRSet) changeset.RRSet {
	s.Helper()
	normal, err := s.normalize(set)
	if err != nil {
		s.Fatalf("Normalize refuses %s: %v", set, err)
	}
	return normal
}

func (s *sandbox) normalize(set changeset.RRSet) (changeset.RRSet, error) {
	if s.info.Rules.Normalize == nil {
		return set, nil
	}
	return s.info.Rules.Normalize(set)
}

// A state is sets by key.
type state map[changeset.Key]changeset.RRSet

func holding(sets ...changeset.RRSet) state {
	st := make(state, len(sets))
	for _, set := range sets {
		st[set.Key()] = set
	}
	return st
}

func (st state) sets() []changeset.RRSet { return slices.Collect(maps.Values(st)) }

// after returns st as batch would leave it.
func (st state) after(batch changeset.Batch) state {
	st = maps.Clone(st)
	for _, c := range batch.Changes() {
		st[c.Key()] = c.New()
		if c.Action() == changeset.Delete {
			delete(st, c.Key())
		}
	}
	return st
}

// own returns the sets in the sandbox, without those of a DNSSEC signer.
func (s *sandbox) own(sets []changeset.RRSet) state {
	st := state{}
	for _, set := range sets {
		key := set.Key()
		if s.contains(key) && (key.IsMarker() || (changeset.Policy{}).CheckManaged(s.info.Zone, set.WithObservation(changeset.Observation{})) == nil) {
			st[key] = set
		}
	}
	return st
}

// expect ends the case unless the sandbox holds exactly want. It returns the
// sets as they were listed, which is the form that a later change must carry.
func (s *sandbox) expect(when string, want state) state {
	s.Helper()
	got := s.read()
	s.compare(when+", the listing", got, want)
	return got
}

func (s *sandbox) compare(what string, got, want state) {
	s.Helper()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
	slices.SortFunc(keys, changeset.Key.Compare)
	keys = slices.DeleteFunc(slices.Compact(keys), func(key changeset.Key) bool { return got[key].Equal(want[key]) })
	if len(keys) == 0 {
		return
	}
	const shown = 5
	var details strings.Builder
	for _, key := range keys[:min(len(keys), shown)] {
		fmt.Fprintf(&details, "\n got: %s\nwant: %s", got[key], want[key])
	}
	s.Fatalf("%s is wrong at %d of its keys:%s", what, len(keys), &details)
}
