package providertest

// The calls in this file go to the backend with no client between, as a client
// would make up for much of what a backend can get wrong.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// kindOf returns the kind of err, or nil if err promises nothing.
func kindOf(err error) error {
	if e, ok := errors.AsType[*provider.Error](err); ok {
		return e.Kind
	}
	return nil
}

// paced makes a request within the limits. It repeats the request only if the
// provider asks for that, so that no other error is hidden.
func (s *sandbox) paced(request func() error) (err error) {
	gaveUp := s.options.Limiter.Do(s.Context(), func(context.Context) error {
		err = request()
		if kind := kindOf(err); errors.Is(kind, provider.ErrThrottled) || errors.Is(kind, provider.ErrUnavailable) {
			return err
		}
		return nil
	})
	return cmp.Or(gaveUp, err)
}

// chargeWrite takes the tokens that a write needs beyond those of any request.
func (s *sandbox) chargeWrite(batch changeset.Batch) error {
	cost, _, _ := s.info.Rules.Sizer.Measure(batch)
	if err := take(s.Context(), s.options.Limiter.Writes, 1); err != nil {
		return err
	}
	return take(s.Context(), s.options.Limiter.Changes, cost.Changes)
}

// take takes tokens one by one, as n may exceed the burst.
func take(ctx context.Context, bucket *rate.Limiter, n int) error {
	for ; bucket != nil && n > 0; n-- {
		if err := bucket.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// submit may be called from any goroutine.
func (s *sandbox) submit(batch changeset.Batch) (receipt provider.Receipt, err error) {
	sent := cloneBatch(batch)
	err = s.paced(func() (err error) {
		if err = s.chargeWrite(batch); err != nil {
			return err
		}
		receipt, err = s.backend.Submit(s.Context(), provider.SubmitRequest{Batch: sent})
		return err
	})
	if !slices.EqualFunc(batch, sent, sameGroup) {
		s.Errorf("Submit modified its batch")
	}
	return receipt, err
}

func sameGroup(a, b changeset.Group) bool {
	sameChange := func(a, b changeset.Change) bool { return a.Old().Equal(b.Old()) && a.New().Equal(b.New()) }
	return a.ID == b.ID && slices.EqualFunc(a.Changes, b.Changes, sameChange) && slices.EqualFunc(a.Guards, b.Guards, changeset.RRSet.Equal)
}

// list joins the pages of a listing and checks their form. It may be called
// from any goroutine.
func (s *sandbox) list(request provider.ListRequest) (provider.Page, error) {
	var all provider.Page
	keys, cursors := map[changeset.Key]bool{}, map[string]bool{}
	for {
		var page provider.Page
		if err := s.paced(func() (err error) {
			page, err = s.backend.List(s.Context(), request)
			return err
		}); err != nil {
			return provider.Page{}, err
		}
		for _, set := range page.Sets {
			if keys[set.Key()] {
				return provider.Page{}, fmt.Errorf("%s is listed twice", set.Key())
			}
			keys[set.Key()] = true
		}
		switch {
		case keys[changeset.Key{}]:
			return provider.Page{}, errors.New("a page holds the zero RRSet")
		case page.Delta && request.Since == "", !page.Delta && len(page.Removed) > 0:
			return provider.Page{}, errors.New("a page holds changes where sets were due")
		case cursors[page.Next]:
			return provider.Page{}, fmt.Errorf("the cursor %q comes twice", page.Next)
		}
		page.Sets, page.Removed = append(all.Sets, page.Sets...), append(all.Removed, page.Removed...)
		all = page
		if page.Next == "" {
			return all, nil
		}
		request.Cursor, cursors[page.Next] = page.Next, true
	}
}

// read returns what the sandbox holds.
func (s *sandbox) read() state {
	s.Helper()
	all, err := s.list(provider.ListRequest{})
	s.must("listing the zone", err)
	return s.own(all.Sets)
}

// A writeMode says whether changes carry conditions.
type writeMode bool

const (
	conditional   writeMode = false
	unconditional writeMode = true
)

// diff returns the changes that turn from into to, whatever the zone holds.
func (s *sandbox) diff(from, to state, mode writeMode) changeset.Changeset {
	s.Helper()
	p := s.policy("")
	p.Rules, p.Overwrite = s.info.Rules, mode == unconditional
	plan, err := changeset.Diff(s.info.Zone, from.sets(), to.sets(), p)
	s.must("planning", err)
	if held := plan.Held(); len(held) > 0 {
		s.Fatalf("the backend's rules hold %s: %v", held[0].Key, held[0].Err)
	}
	return plan
}

// fitting skips a case that needs a larger request than the backend has.
func (s *sandbox) fitting(batch changeset.Batch) changeset.Batch {
	s.Helper()
	if _, _, err := s.info.Rules.Sizer.Measure(batch); err != nil {
		s.Skipf("this case's batch does not fit one request: %v", err)
	}
	return batch
}

// write takes the sandbox from one listed state to the given sets, in as many
// requests as that needs, and returns the new listing.
func (s *sandbox) write(from state, to ...changeset.RRSet) state {
	s.Helper()
	batches, _ := changeset.Split(s.diff(from, holding(to...), conditional), s.info.Rules.Sizer, nil)
	for _, batch := range batches {
		_, err := s.submit(batch)
		s.must("Submit", err)
	}
	return s.expect("after a write that succeeded", holding(to...))
}

// accepted checks that batch succeeds on the state now, and returns the next.
func (s *sandbox) accepted(what string, now state, batch changeset.Batch) state {
	s.Helper()
	_, err := s.submit(s.fitting(batch))
	s.must("submitting "+what, err)
	return s.expect("after "+what, now.after(batch))
}

// refused checks that batch fails with one of kinds and leaves the state now
// as it is. It returns the keys that the error names.
func (s *sandbox) refused(now state, batch changeset.Batch, kinds ...error) map[changeset.Key]error {
	s.Helper()
	_, err := s.submit(s.fitting(batch))
	e, ok := errors.AsType[*provider.Error](err)
	if !ok || !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(e.Kind, kind) }) {
		s.Fatalf("Submit returned %v, want a *provider.Error whose Kind is in %q", err, kinds)
	}
	s.expect(fmt.Sprintf("after the error %q, which promises that nothing was applied", err), now)
	return e.Keys
}
