package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func TestQuickstart(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))

	assert.Contains(t, out.String(), "200 applied, in 23 requests")
	assert.Contains(t, out.String(), "200 applied, in 4 requests")
	assert.Equal(t, 2, strings.Count(out.String(), "again:   no changes"))
	assert.LessOrEqual(t, strings.Count(out.String(), "\n"), 24, "it fits a screen")
}

func TestTheCodeToCopyIsSafeOnASharedZone(t *testing.T) {
	backend := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	var others []changeset.RRSet
	for n := range 80 {
		others = append(others, changeset.Must(changeset.Text(fmt.Sprintf("other-%d.example.com", n), 60, "x")))
	}
	client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
	require.NoError(t, err)
	require.NoError(t, addNode(t.Context(), io.Discard, client))

	backend.Put(others...)
	var out strings.Builder
	require.NoError(t, addNode(t.Context(), &out, client))
	assert.Equal(t, "  plan:    no changes\n", out.String())
	assert.Len(t, backend.Sets(), 280)
}
