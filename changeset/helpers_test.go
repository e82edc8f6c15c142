package changeset_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var (
	zone       = changeset.MustParseName("example.com")
	prune      = changeset.Policy{Prune: &changeset.Prune{}}
	forcePrune = changeset.Policy{Prune: &changeset.Prune{Force: true}}
)

func absolute(name string) string {
	switch {
	case name == "@":
		return zone.String()
	case strings.HasSuffix(name, "."):
		return name
	}
	return name + "." + zone.String()
}

// set reads "NAME[#ID] [TTL] TYPE VALUE|VALUE". A value "->NAME" makes an alias,
// and "NAME=VALUE" after a "+" an attribute.
func set(line string) changeset.RRSet {
	name, rest, _ := strings.Cut(line, " ")
	spec := changeset.Spec{TTL: 60, Attrs: map[string]string{}}
	name, spec.SetID, _ = strings.Cut(name, "#")
	spec.Name = absolute(name)
	word, rest, _ := strings.Cut(rest, " ")
	if ttl, err := strconv.Atoi(word); err == nil {
		spec.TTL = uint32(ttl)
		word, rest, _ = strings.Cut(rest, " ")
	}
	if err := spec.Type.UnmarshalText([]byte(word)); err != nil {
		panic(err)
	}
	var o changeset.Observation
	for value := range strings.SplitSeq(rest, "|") {
		if target, ok := strings.CutPrefix(value, "->"); ok {
			spec.Attrs["alias"] = target
			o.DependsOn = append(o.DependsOn, changeset.Key{Name: changeset.MustParseName(absolute(target)), Type: spec.Type})
		} else if attr, ok := strings.CutPrefix(value, "+"); ok {
			field, setting, _ := strings.Cut(attr, "=")
			spec.Attrs[field] = setting
		} else {
			spec.Values = append(spec.Values, value)
		}
	}
	return changeset.Must(changeset.FromSpec(spec)).WithObservation(o)
}

func sets(lines ...string) []changeset.RRSet {
	out := make([]changeset.RRSet, len(lines))
	for i, line := range lines {
		out[i] = set(line)
	}
	return out
}

// many makes n sets from a format that takes their number.
func many(n int, format string) []changeset.RRSet {
	out := make([]changeset.RRSet, n)
	for i := range out {
		out[i] = set(fmt.Sprintf(format, i))
	}
	return out
}

func short(key changeset.Key) string {
	name := strings.TrimSuffix(key.Name.String(), "."+zone.String())
	if key.Name == zone {
		name = "@"
	}
	if key.SetID != "" {
		name += "#" + key.SetID
	}
	return name + " " + key.Type.String()
}

// outline gives each group as a line such as "-www A, +www CNAME, +marker".
func outline(groups []changeset.Group) []string {
	var lines []string
	for _, g := range groups {
		var parts []string
		for _, c := range g.Changes {
			sign, what := "~", short(c.Key())
			if c.Action() == changeset.Delete {
				sign = "-"
			} else if c.Old().IsZero() {
				sign = "+"
			}
			if c.Key().IsMarker() {
				what = "marker"
			}
			parts = append(parts, sign+what)
		}
		for range g.Guards {
			parts = append(parts, "guard")
		}
		lines = append(lines, strings.Join(parts, ", "))
	}
	return lines
}

func diff(t *testing.T, current, desired []changeset.RRSet, p changeset.Policy) changeset.Changeset {
	t.Helper()
	cs, err := changeset.Diff(zone, current, desired, p)
	require.NoError(t, err)
	return cs
}

func requireHeld(t *testing.T, want map[string]error, held []changeset.Held) {
	t.Helper()
	got := map[string]error{}
	for _, h := range held {
		got[short(h.Key)] = h.Err
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)), "held: %v", held)
	for key, kind := range want {
		require.ErrorIs(t, got[key], kind, key)
	}
}

// A model is a naive zone.
type model map[changeset.Key]changeset.RRSet

func modelOf(sets []changeset.RRSet) model {
	m := model{}
	for _, s := range sets {
		m[s.Key()] = s
	}
	return m
}

func (m model) sets() []changeset.RRSet {
	return slices.SortedFunc(maps.Values(m), func(a, b changeset.RRSet) int { return a.Key().Compare(b.Key()) })
}

func (m model) apply(t require.TestingT, changes []changeset.Change) model {
	for _, c := range changes {
		require.True(t, m[c.Key()].Equal(c.Old()), "%s: the old set is %s, not %s", c.Key(), m[c.Key()], c.Old())
		if m[c.Key()] = c.New(); c.Action() == changeset.Delete {
			delete(m, c.Key())
		}
	}
	return m
}

// owned returns the sets with the markers of owner.
func owned(t *testing.T, owner string, lines ...string) []changeset.RRSet {
	t.Helper()
	cs := diff(t, sets(lines...), sets(lines...), changeset.Policy{Owner: owner, Adopt: true, ApexNS: true})
	require.Empty(t, cs.Held())
	return modelOf(sets(lines...)).apply(t, cs.Changes()).sets()
}

func markersOf(sets []changeset.RRSet) []changeset.RRSet {
	return slices.DeleteFunc(slices.Clone(sets), func(s changeset.RRSet) bool { return !s.Key().IsMarker() })
}
