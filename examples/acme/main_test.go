package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChallenges(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.Equal(t, `four writers present: ["t1" "t2" "t3" "t4"]
the first cleans up: ["t2" "t3" "t4"]
the others clean up: []
`, out.String())
}
