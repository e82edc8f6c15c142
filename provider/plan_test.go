package provider_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func TestAFailedPage(t *testing.T) {
	for failures, wantErr := range map[int]bool{2: false, 99: true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, &providertest.MemoryOptions{PageSize: 2}, nil, nil)
			r.memory.Put(hosts(5, "192.0.2.1")...)
			r.onRead = func(n int, _ provider.ListRequest) providertest.Fault {
				return providertest.Fault{LoseReply: n > 1 && n <= 1+failures}
			}
			sets, err := r.List(t.Context())
			if wantErr {
				require.ErrorIs(t, err, io.ErrUnexpectedEOF)
				assert.Nil(t, sets)
				assert.Equal(t, 6, r.reads)
			} else {
				require.NoError(t, err)
				assert.Len(t, sets, 5)
			}
		})
	}
}

type endless struct {
	provider.Backend
	next func(cursor string) string
}

func (e endless) List(_ context.Context, request provider.ListRequest) (provider.Page, error) {
	return provider.Page{Next: e.next(request.Cursor)}, nil
}

func TestAnEndlessListing(t *testing.T) {
	for want, next := range map[string]func(string) string{
		"repeats its pages": func(string) string { return "x" },
		"limit of 50 sets":  func(cursor string) string { return cursor + "x" },
	} {
		client, err := provider.NewClient(endless{providertest.NewMemory(zone, nil), next}, &provider.Limiter{}, &provider.Options{MaxSets: 50})
		require.NoError(t, err)
		_, err = client.List(t.Context())
		require.ErrorContains(t, err, want)
	}
}

func TestAnOwnerWritingBetweenPagesLosesNothing(t *testing.T) {
	r := newRig(t, &providertest.MemoryOptions{PageSize: 2}, nil, nil)
	owner := changeset.Policy{Owner: "them"}
	_, err := r.sync(hosts(3, "192.0.2.1"), owner)
	require.NoError(t, err)
	late := r.plan([]changeset.RRSet{a("z", "192.0.2.1")}, owner)
	r.reads = 0
	r.onRead = func(n int, _ provider.ListRequest) providertest.Fault {
		if n == 3 { // the markers have been listed, and z has not
			_, err := r.memory.Submit(t.Context(), provider.SubmitRequest{Batch: late.Groups()})
			assert.NoError(t, err)
		}
		return providertest.Fault{}
	}
	assert.Empty(t, r.plan(nil, changeset.Policy{Prune: &changeset.Prune{Force: true}}).String())
}

func TestEditsReadTheCheaperWay(t *testing.T) {
	r := newRig(t, &providertest.MemoryOptions{PageSize: 10}, nil, nil)
	r.memory.Put(hosts(100, "192.0.2.1")...)
	r.plan(nil, changeset.Policy{}) // shows the client that the zone has 10 pages
	// A listing of several pages is followed by one more look for markers.
	for name, c := range map[string]struct {
		sets    []changeset.RRSet
		reads   int
		summary changeset.Summary
	}{
		"nothing":                     {},
		"a few new sets":              {[]changeset.RRSet{a("x", "192.0.2.1"), a("y", "192.0.2.1"), a("z", "192.0.2.1")}, 6, changeset.Summary{Create: 3}},
		"a few that are there":        {hosts(3, "192.0.2.1"), 6, changeset.Summary{}},
		"a few that may have markers": {hosts(3, "192.0.2.2"), 6 + 10 + 1, changeset.Summary{Update: 3}},
		"many":                        {hosts(50, "192.0.2.2"), 10 + 1, changeset.Summary{Update: 50}},
	} {
		edits := &changeset.Builder{}
		for _, set := range c.sets {
			edits.Upsert(set)
		}
		r.reads = 0
		plan, err := r.PlanEdits(t.Context(), edits, changeset.Policy{})
		require.NoError(t, err)
		assert.Equal(t, c.summary, plan.Summary(), name)
		assert.Equal(t, c.reads, r.reads, name)
	}
}

func TestPurgeUndoesApply(t *testing.T) {
	r := newRig(t, batchesOf(7), nil, nil)
	r.memory.Put(a("plain", "192.0.2.1"))
	_, err := r.sync([]changeset.RRSet{a("theirs", "192.0.2.1")}, changeset.Policy{Owner: "them"})
	require.NoError(t, err)
	before := r.memory.Sets()
	_, err = r.sync(hosts(50, "192.0.2.1"), changeset.Policy{Owner: "me", MarkerParent: changeset.MustParseName("meta.example.com")})
	require.NoError(t, err)
	r.memory.Delete(a("h0001", "192.0.2.1").Key())

	_, err = r.Purge(t.Context(), "", nil)
	require.ErrorContains(t, err, "needs an owner")
	report, err := r.Purge(t.Context(), "me", nil)
	require.NoError(t, err)
	assert.Equal(t, "50 applied", statuses(report))
	assert.Equal(t, before, r.memory.Sets())
}
