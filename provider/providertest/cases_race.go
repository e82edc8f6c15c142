package providertest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

func raceCases() []testCase {
	return []testCase{
		{"Cancel/List", checkCancelList},
		{"Cancel/Submit", checkCancelSubmit},
		{"Concurrent/OneKey", checkOneWinner},
		{"Concurrent/ManyKeys", checkManyKeys},
	}
}

// patiences end a context before a request and, with luck, at several points
// during it. Whichever it is, the checks hold for a correct backend.
var patiences = [...]time.Duration{0, 100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond}

// impatiently makes one request, with no retry, whose context ends after patience.
func (s *sandbox) impatiently(patience time.Duration, request func(context.Context)) {
	s.Helper()
	s.must("waiting for the limiter", s.paced(func() error {
		ctx, cancel := context.WithTimeout(s.Context(), patience)
		defer cancel()
		request(ctx)
		return nil
	}))
}

func checkCancelList(s *sandbox) {
	set := s.a("a", 1)
	s.write(nil, set)
	byName := provider.ListRequest{Name: set.Key().Name}
	if s.info.ByType {
		byName.Type = changeset.A
	}
	for _, request := range []provider.ListRequest{{}, byName} {
		for _, patience := range patiences {
			var page provider.Page
			var err error
			s.impatiently(patience, func(ctx context.Context) { page, err = s.backend.List(ctx, request) })
			switch {
			case err == nil && patience == 0:
				s.Errorf("List succeeded with a context that had ended")
			case err != nil && len(page.Sets) > 0:
				s.Errorf("List returned sets together with the error %q", err)
			case err == nil && page.Next == "" && request == byName && !holding(page.Sets...)[set.Key()].Equal(set):
				s.Errorf("a read that was cut short looks like an empty name")
			}
		}
	}
}

// checkCancelSubmit updates and does not create, so that the condition stops a
// write that lands after the cleaning up.
func checkCancelSubmit(s *sandbox) {
	var sets []changeset.RRSet
	for i := range patiences {
		sets = append(sets, s.a(fmt.Sprint("n", i), 1))
	}
	before := s.write(nil, sets...)
	for i, patience := range patiences {
		updated := s.a(fmt.Sprint("n", i), 2)
		old := before[updated.Key()]
		batch := s.diff(holding(old), holding(updated), conditional).Groups()
		s.must("waiting for the limiter", s.chargeWrite(batch))
		var err error
		s.impatiently(patience, func(ctx context.Context) { _, err = s.backend.Submit(ctx, provider.SubmitRequest{Batch: batch}) })
		switch live := s.read()[updated.Key()]; {
		case err == nil && patience == 0:
			s.Errorf("Submit succeeded with a context that had ended")
		case err == nil && !live.Equal(updated):
			s.Errorf("Submit succeeded, but the zone holds %s", live)
		case kindOf(err) != nil && !live.Equal(old):
			s.Errorf("the error %q promises that nothing was applied, but the zone holds %s", err, live)
		case !live.Equal(old) && !live.Equal(updated):
			s.Errorf("a cancelled write left neither the old set nor the new one, but %s", live)
		}
	}
}

const writers = 4

// together runs do for 0 to n-1 at once, and returns the errors in that order.
func together(n int, do func(i int) error) []error {
	errs := make([]error, n)
	start := make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			errs[i] = do(i)
		})
	}
	close(start)
	wg.Wait()
	return errs
}

// checkOneWinner races to create a key and then to update it. A backend that
// reads, compares and then writes lets several through.
func checkOneWinner(s *sandbox) {
	now := state{}
	for round := range 2 {
		batches := make([]changeset.Batch, writers)
		for i := range batches {
			batches[i] = s.diff(now, holding(s.a("key", 1+round*writers+i)), conditional).Groups()
		}
		var winners []int
		for i, err := range together(writers, func(i int) error { _, err := s.submit(batches[i]); return err }) {
			if err == nil {
				winners = append(winners, i)
			} else if !errors.Is(kindOf(err), provider.ErrConflict) {
				s.Errorf("a writer that lost got %q, want a conflict", err)
			}
		}
		if len(winners) != 1 {
			s.Fatalf("%d of %d writers with one condition succeeded, want 1", len(winners), writers)
		}
		now = s.expect("after a race for one key", now.after(batches[winners[0]]))
	}
}

// checkManyKeys finds lost updates and, with the race detector, data races.
func checkManyKeys(s *sandbox) {
	want := state{}
	batches := make([]changeset.Batch, writers)
	for i := range batches {
		batches[i] = s.diff(nil, holding(s.a(fmt.Sprint("n", i), 1)), conditional).Groups()
		want = want.after(batches[i])
	}
	s.must("writing and reading at once", errors.Join(together(writers, func(i int) error {
		if _, err := s.submit(batches[i]); err != nil {
			return err
		}
		_, err := s.list(provider.ListRequest{})
		return err
	})...))
	s.expect("after concurrent writes to separate keys", want)
}
