package providertest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A backend for a made-up provider, whose API is at the end of the file.
type backend struct {
	zone changeset.Name
	api  *api
}

func (b backend) Info() provider.Info {
	return provider.Info{
		Zone: b.zone,
		Rules: changeset.Rules{
			Normalize: normalize,
			Sizer:     changeset.Sizer{Limits: changeset.Cost{Changes: maxSteps}, Cost: cost},
		},
	}
}

func normalize(set changeset.RRSet) (changeset.RRSet, error) {
	if set.Key().SetID != "" || set.Attrs() != nil {
		return set, errors.New("this provider has no routing or attributes")
	}
	spec := set.Spec()
	spec.TTL = max(spec.TTL, 60) // the provider raises lower ones
	return changeset.FromSpec(spec)
}

func cost(g changeset.Group) changeset.Cost {
	return changeset.Cost{Changes: len(steps(g))}
}

func steps(g changeset.Group) []step {
	var all []step
	for _, guard := range g.Guards {
		all = append(all, step{check: true, id: guard.Key().String(), record: guard.Spec()})
	}
	for _, c := range g.Changes {
		if c.Conditional() {
			all = append(all, step{check: true, id: c.Key().String(), record: c.Old().Spec()})
		}
		all = append(all, step{id: c.Key().String(), record: c.New().Spec()})
	}
	return all
}

func (b backend) List(ctx context.Context, _ provider.ListRequest) (provider.Page, error) {
	records, err := b.api.records(ctx)
	if err != nil {
		return provider.Page{}, classify(err)
	}
	var page provider.Page
	for _, record := range records {
		page.Sets = append(page.Sets, changeset.Observed(record, changeset.Observation{}))
	}
	return page, nil
}

func (b backend) Submit(ctx context.Context, r provider.SubmitRequest) (provider.Receipt, error) {
	var all []step
	for _, g := range r.Batch {
		all = append(all, steps(g)...)
	}
	return provider.Receipt{}, classify(b.api.transact(ctx, all))
}

func classify(err error) error {
	switch {
	case errors.Is(err, errCheckFailed):
		return &provider.Error{Kind: provider.ErrConflict, Err: err}
	case errors.Is(err, errTooManySteps):
		return &provider.Error{Kind: changeset.ErrTooLarge, Err: err}
	case errors.Is(err, errInvalidZone):
		return &provider.Error{Kind: provider.ErrRejected, Err: err}
	}
	return err // a write may have been applied
}

// A whole backend, which passes the conformance suite.
func Example_backend() {
	ctx := context.Background()
	client, err := provider.NewClient(backend{zone: changeset.MustParseName("example.com"), api: &api{}}, &provider.Limiter{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	var desired []changeset.RRSet
	for i := range 120 {
		desired = append(desired, changeset.Must(changeset.New(fmt.Sprintf("host%d.example.com", i), changeset.A, 60, "192.0.2.1")))
	}
	plan, err := client.Plan(ctx, desired, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Apply(ctx, plan, nil))
	// Output: 120 applied, in 3 requests <nil>
}

// api stands for the provider's SDK.
type api struct {
	mu     sync.Mutex
	stored map[string]changeset.Spec
}

// A step checks or writes a record. One without values stands for none.
type step struct {
	check  bool
	id     string
	record changeset.Spec
}

const maxSteps = 100

var (
	errCheckFailed  = errors.New("check failed")
	errTooManySteps = errors.New("too many steps")
	errInvalidZone  = errors.New("CNAME and other data")
)

func (a *api) records(ctx context.Context) ([]changeset.Spec, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.stored)), ctx.Err()
}

func (a *api) transact(ctx context.Context, steps []step) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(steps) > maxSteps {
		return errTooManySteps
	}
	next := map[string]changeset.Spec{}
	maps.Copy(next, a.stored)
	for _, s := range steps {
		switch {
		case s.check && !slices.Equal(next[s.id].Values, s.record.Values):
			return errCheckFailed
		case s.check:
		case len(s.record.Values) == 0:
			delete(next, s.id)
		default:
			next[s.id] = s.record
		}
	}
	for _, record := range next {
		if _, ok := next[record.Name+" CNAME"]; ok && record.Type != changeset.CNAME {
			return errInvalidZone
		}
	}
	a.stored = next
	return nil
}
