package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickstart(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))

	assert.Contains(t, out.String(), "200 applied, in 23 requests")
	assert.Contains(t, out.String(), "200 applied, in 4 requests")
	assert.Equal(t, 2, strings.Count(out.String(), "again:   no changes"))
	assert.LessOrEqual(t, strings.Count(out.String(), "\n"), 24, "it fits a screen")
}
