package providertest

import (
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A shape makes sets that reach one kind of limit before the others. Each
// version of a set has other values of the same size.
type shape func(s *sandbox, name string, version int) changeset.RRSet

func smallSets(s *sandbox, name string, version int) changeset.RRSet { return s.a(name, version) }

func manyValues(s *sandbox, name string, version int) changeset.RRSet {
	first := 100 + 10*version
	return s.a(name, first, first+1, first+2, first+3, first+4)
}

// longValues has quotes, which some providers count with their escapes.
func longValues(s *sandbox, name string, version int) changeset.RRSet {
	return s.normal(changeset.Must(changeset.Text(s.name(name), usualTTL, strings.Repeat(fmt.Sprintf(`"text %03d"`, version), 20))))
}

func limitCases() []testCase {
	return []testCase{
		{"Limits/SmallSets", shape(smallSets).fillsBatches},
		{"Limits/ManyValues", shape(manyValues).fillsBatches},
		{"Limits/LongValues", shape(longValues).fillsBatches},
		{"Limits/Exceeded", checkExceeded},
	}
}

// creations returns groups that create as many sets as the options allow.
func (sh shape) creations(s *sandbox) changeset.Batch {
	sets := make([]changeset.RRSet, s.options.MaxSets)
	for i := range sets {
		sets[i] = sh(s, fmt.Sprint("n", i), 1)
	}
	return s.diff(nil, holding(sets...), conditional).Groups()
}

// fullest returns the longest start of groups that the cost model lets through.
func (s *sandbox) fullest(groups changeset.Batch) changeset.Batch {
	n := sort.Search(len(groups), func(i int) bool {
		_, _, err := s.info.Rules.Sizer.Measure(groups[:i+1])
		return err != nil
	})
	return groups[:n]
}

// fillsBatches sends a full batch of each kind of change, as each has its own cost.
func (sh shape) fillsBatches(s *sandbox) {
	now := state{}
	send := func(kind string, groups changeset.Batch) {
		s.Helper()
		batch := s.fullest(groups)
		now = s.accepted(fmt.Sprintf("%d %s, which the cost model lets through", len(batch), kind), now, batch)
	}
	version := func(v int) state {
		next := state{}
		for key := range now {
			label, _, _ := strings.Cut(key.Name.String(), ".")
			next[key] = sh(s, label, v)
		}
		return next
	}
	send("creations", sh.creations(s))
	send("updates", s.diff(now, version(2), conditional).Groups())
	send("unconditional updates", s.diff(now, version(3), unconditional).Groups())
	send("deletions", s.diff(now, nil, conditional).Groups())
}

// checkExceeded lets a cost model be cautious. What it rules out is a batch that
// is cut short, and an error that a client cannot act on.
func checkExceeded(s *sandbox) {
	groups := shape(longValues).creations(s)
	n := len(s.fullest(groups))
	if n == len(groups) {
		s.Skipf("%d sets do not fill a request", n)
	}
	batch := groups[:n+1]
	_, err := s.submit(batch)
	switch kind := kindOf(err); {
	case err == nil:
		s.expect("after an oversized batch that succeeded", state{}.after(batch))
	case errors.Is(kind, changeset.ErrTooLarge), errors.Is(kind, provider.ErrRejected):
		s.expect("after an oversized batch that was refused", nil)
	default:
		s.Errorf("an oversized batch returned %v, want success or a *provider.Error whose Kind is ErrTooLarge or ErrRejected", err)
	}
}
