package main

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestFloorsOfTheStandardWorkloads(t *testing.T) {
	want := map[string]int{"W1": 23, "W2": 13, "W3": 0, "W4": 10, "W5": 2, "W5b": 2, "W6": 2}
	for _, w := range requestWorkloads(sizes{shrink: 1}) {
		if floor, ok := want[w.id]; ok {
			assert.Equal(t, floor, w.floor(), w.id)
		}
	}
}

func TestSidesAgree(t *testing.T) {
	for _, w := range requestWorkloads(sizes{shrink: 20}) {
		for _, s := range allSides() {
			t.Run(w.id+"/"+s.name, func(t *testing.T) {
				o, err := play(t.Context(), s, w)
				require.NoError(t, err)
				assert.Equal(t, w.refused != "", o.err != nil, "reported error: %v", o.err)

				if s.name == libDNS && w.refused != "" {
					// It stops at the bad record, wherever that comes.
					assert.Equal(t, len(w.want), o.writes+o.wrong)
					return
				}
				assert.Zero(t, o.wrong)
				assert.GreaterOrEqual(t, o.writes, w.floor())
				if s.name == ours && w.id != "W5b" {
					assert.Equal(t, w.floor(), o.writes)
				}
			})
		}
	}
}

func TestAWrongZoneIsNoticed(t *testing.T) {
	idle := func(context.Context, string, []record) error { return nil }
	w := typeSwap(3)

	o, err := play(t.Context(), side{"idle", idle}, w)
	require.NoError(t, err)
	assert.Equal(t, "0 (6 not done)", o.describe(w), "three sets are missing and three left over")

	_, err = play(t.Context(), side{ours, idle}, w)
	assert.ErrorContains(t, err, "6 wrong sets")
}

func TestLargeZone(t *testing.T) {
	w, changed := largeZone(1000, onePercent)
	assert.Equal(t, 10, changed)
	assert.Len(t, zoneOf(w.have).differing(zoneOf(w.want)), changed)
	assert.NotEqual(t, w.have[1].name, w.want[1].name, "the orders differ")
}

func TestRun(t *testing.T) {
	dir := t.TempDir()
	chartFile := filepath.Join(dir, "chart.svg")
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{
		"-sections=requests,owners,outage,callers,planner,scaling,reconciler,packing,modules", "-shrink=100", "-rounds=1",
		"-chart=" + chartFile, "-cpuprofile=" + dir,
	}, &out, io.Discard))

	_, targets, _ := strings.Cut(out.String(), "## Targets")
	assert.Equal(t, 16, strings.Count(targets, "| yes |")+strings.Count(targets, "| **no** |"))
	assert.FileExists(t, filepath.Join(dir, "planner.pprof"))

	svg, err := os.ReadFile(chartFile)
	require.NoError(t, err)
	var parsed struct {
		Panels []struct{} `xml:"g"`
	}
	require.NoError(t, xml.Unmarshal(svg, &parsed))
	assert.Len(t, parsed.Panels, 6)
}

func TestBINDLoads(t *testing.T) {
	found, err := measureBIND(t.Context(), sizes{shrink: 100, fixedRounds: 1})
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, rfc2136test.ErrNotInstalled) {
		t.Skip(err)
	}
	require.NoError(t, err)
	assert.Len(t, found.targets, 1)
	require.Len(t, found.tables, 2)
	assert.Len(t, found.tables[1].rows, 3, "the stages of zonesync, and of nsupdate at both kinds of work")
}

func TestBadFlags(t *testing.T) {
	for arg, want := range map[string]string{
		"-sections=planer": `no section "planer"`,
		"-shrink=0":        "-shrink must be",
		"planner":          "unexpected argument",
	} {
		assert.ErrorContains(t, run(t.Context(), []string{arg}, io.Discard, io.Discard), want)
	}
}

func TestTargetsAreJudgedBeforeRounding(t *testing.T) {
	assert.False(t, timesAtLeast("", 14.999, 15).met)
	assert.False(t, atMost("", 1.001, 1, "×").met)
	assert.True(t, atMost("", 12, 12, "").met)
}
