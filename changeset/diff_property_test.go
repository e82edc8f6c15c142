package changeset_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// randomZone returns a valid zone on few names, so that two of them collide.
func randomZone(rng *rand.Rand) []changeset.RRSet {
	var lines, withAddress []string
	for _, i := range rng.Perm(10) {
		name := fmt.Sprintf("n%d %d", i, 60+rng.IntN(2))
		host := fmt.Sprint("n", i)
		switch kind := rng.IntN(7); {
		case kind == 0:
			continue
		case kind == 1:
			lines = append(lines, fmt.Sprintf("%s CNAME t%d.example.net", name, rng.IntN(2)))
			continue
		case kind == 2 && withAddress != nil:
			lines = append(lines, host+" A ->"+withAddress[rng.IntN(len(withAddress))])
		case kind == 3:
			for _, id := range rng.Perm(3)[rng.IntN(3):] {
				lines = append(lines, fmt.Sprintf("%s#%d%s|+w=%d", host, id, addresses(1+rng.IntN(2)), rng.IntN(2)))
			}
		case kind == 4:
			lines = append(lines, name+aaaa)
			continue
		default:
			lines = append(lines, name+addresses(1+rng.IntN(4)))
		}
		withAddress = append(withAddress, host)
		if rng.IntN(3) == 0 {
			lines = append(lines, name+" MX 1 "+absolute(withAddress[rng.IntN(len(withAddress))]))
		}
		if rng.IntN(3) == 0 {
			lines = append(lines, fmt.Sprint(name, " TXT t", rng.IntN(2)))
		}
	}
	return sets(lines...)
}

func (m model) has(name changeset.Name, types ...changeset.Type) bool {
	for key := range m {
		if key.Name == name && (types == nil || slices.Contains(types, key.Type)) {
			return true
		}
	}
	return false
}

// requireValid checks what must hold between any two requests.
func requireValid(t *testing.T, m, before, after model) {
	t.Helper()
	for key, s := range m {
		for other := range m {
			if other != key && other.Name == key.Name {
				require.NotEqual(t, changeset.CNAME, key.Type, "%s is beside a CNAME", other)
				require.False(t, key.Type == other.Type && key.SetID == "", "%s is beside a simple set", other)
			}
		}
		for _, target := range s.Observation().DependsOn {
			require.True(t, m.has(target.Name, target.Type), "%s dangles", key)
		}
		for _, host := range s.Hosts() {
			require.True(t, m.has(host, changeset.A, changeset.AAAA), "%s has no address", s)
		}
	}
	for key := range before {
		require.True(t, key.IsMarker() || m.has(key.Name) || !after.has(key.Name), "%s is empty in between", key.Name)
	}
}

func TestPlansAgainstANaiveZone(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			policy, foreign := forcePrune, owned(t, "them", "theirs"+a1)
			if seed%2 == 0 {
				policy.Owner = "me"
			}
			live := modelOf(foreign)
			for range 4 {
				current, desired := live.sets(), randomZone(rng)
				cs := diff(t, current, desired, policy)
				require.Empty(t, cs.Held())

				// The tightest limits that every group fits.
				sizer := changeset.Sizer{Limits: changeset.Cost{Changes: 1, Records: 1}}
				for _, g := range cs.Groups() {
					cost, _, _ := sizer.Measure(changeset.Batch{g})
					sizer.Limits = changeset.Cost{Changes: max(sizer.Limits.Changes, cost.Changes), Records: max(sizer.Limits.Records, cost.Records)}
				}
				batches, held := changeset.Split(cs, sizer, nil)
				require.Empty(t, held)

				for _, list := range [][]changeset.RRSet{current, desired} {
					rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
				}
				shuffled := diff(t, current, desired, policy)
				require.Equal(t, mustJSON(t, cs), mustJSON(t, shuffled))
				again, _ := changeset.Split(shuffled, sizer, nil)
				require.Equal(t, batches, again)

				before, changed := maps.Clone(live), map[changeset.Key]bool{}
				for _, batch := range batches {
					_, _, err := sizer.Measure(batch)
					require.NoError(t, err)
					for _, c := range batch.Changes() {
						require.False(t, c.Old().Equal(c.New()) || changed[c.Key()], "the change to %s is needless", c.Key())
						changed[c.Key()] = true
					}
					requireValid(t, live.apply(t, batch.Changes()), before, modelOf(desired))
				}

				want := modelOf(slices.Concat(desired, foreign))
				for key, s := range live {
					if m, ok := s.Marker(); ok && m.Owner == "me" {
						require.Contains(t, want, m.Key)
					} else {
						require.True(t, s.Equal(want[key]), "%s is not desired", s)
					}
				}
				if policy.Owner != "" {
					require.Len(t, live, len(want)+len(desired))
				} else {
					require.Len(t, live, len(want))
				}
			}
		})
	}
}
