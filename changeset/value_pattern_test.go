package changeset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func TestMatchKeys(t *testing.T) {
	live := sets("@ TXT x", "@"+a1, "_acme-challenge TXT x", "_acme-challenge.a.b TXT x", "*"+a1, "*.b"+a1, "www"+a1, "www#blue AAAA ::1", "bücher"+a1, "example.net."+a1)
	for pattern, want := range map[string][]string{
		"@":                 {"@ TXT", "@ A"},
		"@:a":               {"@ A"},
		"_ACME-challenge.*": {"_acme-challenge TXT", "_acme-challenge.a.b TXT"},
		"_acme-challenge*":  {"_acme-challenge TXT", "_acme-challenge.a.b TXT"},
		"*:TXT":             {"@ TXT", "_acme-challenge TXT", "_acme-challenge.a.b TXT"},
		"*.b":               {"_acme-challenge.a.b TXT", "*.b A"},
		`\*.b`:              {"*.b A"},
		`\*`:                {"* A"},
		"www:*":             {"www A", "www#blue AAAA"},
		"ww":                nil,
		"Bücher":            {"xn--bcher-kva A"},
	} {
		matches, err := changeset.MatchKeys(zone, "unused", pattern)
		require.NoError(t, err)
		var got []string
		for _, set := range live {
			if matches(set.Key()) {
				got = append(got, short(set.Key()))
			}
		}
		assert.Equal(t, want, got, pattern)
	}
	for pattern, want := range map[string]string{
		"www.example.com": "must be relative", "www.example.com.": "must be relative", "www.@": "must be relative", "example.com": "must be relative",
		"a,b": "stands alone", "h[0-9]": "only wildcard", ":TXT": "empty name", "*:TEXT": "unknown record type", "bü*": "international",
	} {
		_, err := changeset.MatchKeys(zone, pattern)
		require.ErrorContains(t, err, want, pattern)
	}
}

func TestUndesired(t *testing.T) {
	live := append(owned(t, "me", "mine"+a1, "wanted"+a1), sets("@ NS ns.example.net.", "plain"+a1, "kept"+a1)...)
	keep := func(key changeset.Key) bool { return short(key) == "kept A" }
	assert.Equal(t, 2, diff(t, live, nil, changeset.Policy{}).Undesired())
	assert.Equal(t, 1, diff(t, live, nil, changeset.Policy{Keep: keep}).Undesired())
	assert.Equal(t, 1, diff(t, live, sets("wanted"+a1), changeset.Policy{Owner: "me"}).Undesired())
	assert.Zero(t, diff(t, live, nil, prune).Undesired())
}

func TestValueEditsRefuseWhatTheyWouldSpoil(t *testing.T) {
	odd := changeset.Observed(changeset.Spec{Name: absolute("a"), Type: changeset.A, Values: []string{"192.0.2.1", "odd"}}, changeset.Observation{})
	_, err := odd.RemoveValues(set("a" + a1))
	require.ErrorIs(t, err, changeset.ErrProtected)
	_, err = set("b" + a1).AddValues(set("a" + a2))
	require.ErrorContains(t, err, "cannot take the values of")
}
