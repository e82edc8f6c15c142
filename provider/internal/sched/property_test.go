package sched

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var seeds = flag.Uint64("seeds", 100, "the number of seeds for TestManyCallersUnderEveryFault")

// healthyTime is how long after the last fault every healthy change has landed.
const healthyTime = time.Hour

// A storm has callers of every kind meet every fault. Each key is offered once, so what the server
// has at the end shows what became of it.
type storm struct {
	*world
	rng    *rand.Rand
	offers []*Offer
	sets   []changeset.RRSet
	// faults has what a write may meet, and late the writes that are still on their way.
	faults []Class
	late   []changeset.Batch
}

func (s *storm) meet(batch changeset.Batch) (reply Reply, reachesServer bool) {
	has := func(word string) bool {
		return slices.ContainsFunc(batch.Changes(), func(c changeset.Change) bool { return strings.Contains(c.Key().String(), word) })
	}
	class := s.faults[s.rng.IntN(len(s.faults))]
	switch {
	case has("poison"):
		return answer(Lost), false
	case has("bad") && class == Landed:
		return answer(Refused), false
	case class == Landed && s.rng.IntN(8) == 0:
		return Reply{Unconfirmed: batch[0].Keys()}, true
	case class == Landed:
		return Reply{}, true
	case class == Lost && !has("bad") && s.rng.IntN(3) == 0:
		s.late = append(s.late, batch)
		return answer(Lost), false
	}
	reply = answer(class)
	reply.Transient = class == Refused && s.rng.IntN(2) == 0
	reply.Unproven = reply.Transient && s.rng.IntN(2) == 0
	return reply, class == Lost && !has("bad") && s.rng.IntN(2) == 0
}

func (s *storm) offerSome() {
	var sets []changeset.RRSet
	for i := range 1 + s.rng.IntN(3)*s.rng.IntN(20) {
		kind := map[int]string{0: "poison", 1: "bad", 2: "bad", 3: "bad"}[s.rng.IntN(100)]
		set := a(fmt.Sprintf("o%d-%d%s", len(s.offers), i, kind))
		if i > 0 && s.rng.IntN(8) == 0 {
			set = set.WithObservation(changeset.Observation{DependsOn: []changeset.Key{sets[s.rng.IntN(i)].Key()}})
		}
		sets = append(sets, set)
	}
	s.offers = append(s.offers, s.offer([]Terms{{}, repeats, stands, stands}[s.rng.IntN(4)], sets))
	s.sets = append(s.sets, sets...)
}

func (s *storm) happen() {
	switch o := s.offers[s.rng.IntN(len(s.offers))]; s.rng.IntN(10) {
	case 0: // a caller meets its deadline
		if !o.Stands {
			s.zone.Stop(o, errSays)
		}
	case 1:
		s.zone.End(o, o.groups[s.rng.IntN(len(o.groups))].keys[0], Withdrawn, errSays)
	case 2:
		s.faults = [][]Class{
			{Landed}, {Landed}, {Lost}, {Throttled}, {Unreachable}, {Unusable}, {Refused}, {Landed, Lost}, {Landed, Landed, Lost, Refused, TooLarge},
		}[s.rng.IntN(9)]
		s.readErr = []error{nil, nil, errSays}[s.rng.IntN(3)]
	case 3:
		s.landLate()
	case 4:
		s.quota = s.rng.IntN(2) * (len(s.live) + 5)
	default:
		s.offerSome()
	}
}

func (s *storm) landLate() {
	for _, batch := range s.late {
		s.serve(batch)
	}
	s.late = nil
}

func runStorm(t *testing.T, seed uint64) *storm {
	s := &storm{world: newWorld(t, seed, 16), rng: rand.New(rand.NewPCG(seed, 0)), faults: []Class{Landed}}
	s.fate, s.latency = s.meet, 50*time.Millisecond
	s.offerSome()
	for range 60 {
		s.happen()
		s.run(time.Duration(s.rng.IntN(4)*s.rng.IntN(4)*s.rng.IntN(20_000)) * time.Millisecond)
	}
	s.landLate()
	s.faults, s.readErr, s.quota = []Class{Landed}, nil, 0
	s.run(healthyTime)
	return s
}

func TestManyCallersUnderEveryFault(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds {
		s := runStorm(t, seed)
		for _, set := range s.sets {
			key := set.Key()
			r, hasResult := s.last[key]
			_, hasLanded := s.live[key]
			isHealthy := !strings.Contains(key.String(), "bad") && !strings.Contains(key.String(), "poison")
			require.True(t, hasResult, "seed %d: nobody has heard of %s", seed, key)
			require.True(t, r.IsFinal || r.Offer.Stands && !isHealthy, "seed %d: %s is still waiting: %v", seed, key, r.Err)
			require.True(t, r.Doubt != nil || hasLanded == (r.Outcome == Applied), "seed %d: the result of %s is false", seed, key)
			require.Equal(t, r.Outcome == Applied, r.Err == nil && r.Doubt == nil, "seed %d: %s", seed, key)
			seen[fmt.Sprint(r.Outcome, r.Doubt != nil)]++
		}
		s.sizes()
		s.run(time.Hour)
		require.LessOrEqual(t, len(s.writes), 905, "seed %d", seed)
	}
	assert.GreaterOrEqual(t, len(seen), 9, "outcomes, with and without a doubt: %v", seen)
}

func TestTheSameSeedGivesTheSameRun(t *testing.T) {
	for seed := range uint64(10) {
		first, second := runStorm(t, seed), runStorm(t, seed)
		require.Equal(t, first.log, second.log, "seed %d", seed)
	}
	assert.NotEqual(t, runStorm(t, 1).log, runStorm(t, 2).log)
}
