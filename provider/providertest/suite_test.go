package providertest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, func(*testing.T) provider.Backend {
		return providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	}, nil)
}

func TestBackend(t *testing.T) {
	providertest.Run(t, func(*testing.T) provider.Backend {
		return backend{zone: changeset.MustParseName("example.com"), api: &api{}}
	}, nil)
}

func TestRunLeavesAZoneAsItWas(t *testing.T) {
	tests := map[string]providertest.MemoryOptions{
		"changes": {Limits: changeset.Cost{Changes: 10}, PageSize: 1},
		"values":  {Limits: changeset.Cost{Records: 50, Chars: 1000}, PageSize: 7},
	}
	for name, options := range tests {
		t.Run(name, func(t *testing.T) {
			memory := providertest.NewMemory(zone, &options)
			theirs := []changeset.RRSet{a("*", "192.0.2.1"), a("key", "192.0.2.2")}
			owned, err := changeset.Diff(zone, nil, theirs[1:], changeset.Policy{Owner: "someone"})
			require.NoError(t, err)
			memory.Put(theirs[0])
			for _, c := range owned.Changes() {
				memory.Put(c.New())
			}
			before := memory.Sets()

			providertest.Run(t, func(*testing.T) provider.Backend { return memory }, &providertest.Options{MaxSets: 100})

			assert.Equal(t, before, memory.Sets())
		})
	}
}
