package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePageShowsWhatTheProgramPrints(t *testing.T) {
	page, err := os.ReadFile("README.md")
	require.NoError(t, err)
	var shown strings.Builder
	for _, block := range regexp.MustCompile("(?s)```text\n(.*?)```").FindAllSubmatch(page, -1) {
		shown.Write(block[1])
	}
	printed, err := exec.CommandContext(t.Context(), "go", "run", ".").CombinedOutput()
	require.NoError(t, err, "%s", printed)
	assert.Equal(t, shown.String(), string(printed))
}
