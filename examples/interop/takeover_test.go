package interop_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestTakingOverFromOneOfTwoOwners(t *testing.T) {
	// Each naming has the old form's name for the host "old", which this version reads and no longer writes.
	for oldForm, naming := range map[string]txtregistry.Options{
		"old":    {},
		"p-old":  {Prefix: "p-", WildcardReplacement: "any"},
		"p.old":  {Prefix: "p."},
		"p-.old": {Prefix: "p-%{record_type}."},
		"old-s":  {Suffix: "-s"},
		"old.s":  {Suffix: ".s", WildcardReplacement: "any"},
		"old-":   {Suffix: "-%{record_type}"},
	} {
		t.Run(naming.Prefix+"NAME"+naming.Suffix, func(t *testing.T) { takeOver(t, naming, oldForm) })
	}
}

// externalDNS starts a webhook of its own, which reads the zone as it is now.
func (s *site) externalDNS(owner string, naming txtregistry.Options) driver {
	url, _ := s.startWebhook()
	return newDriver(s.t, flagsFor(url, "--txt-owner-id="+owner,
		"--txt-prefix="+naming.Prefix, "--txt-suffix="+naming.Suffix, "--txt-wildcard-replacement="+naming.WildcardReplacement))
}

func (s *site) apply(sets []changeset.RRSet, p changeset.Policy) changeset.Changeset {
	plan, err := s.client.Plan(s.t.Context(), sets, p)
	require.NoError(s.t, err)
	report, _ := s.client.Apply(s.t.Context(), plan, nil) // its error is for the held keys
	require.Len(s.t, plan.Held(), len(report.Results)-report.Count(provider.Applied))
	return plan
}

func takeOver(t *testing.T, naming txtregistry.Options, oldForm string) {
	s := onRoute53(t, &route53test.Options{Unthrottled: true})
	s.apply([]changeset.RRSet{
		changeset.Must(changeset.New("old."+zone, changeset.A, 300, "192.0.2.1")),
		changeset.Must(changeset.Text(oldForm+"."+zone, 300, "heritage=external-dns,external-dns/owner=blue")),
	}, changeset.Policy{})
	blues := list(
		record("old", "A", "192.0.2.1"), record("www", "A", "192.0.2.1"), record("www", "AAAA", "2001:db8::1"), record("www", "MX", "10 mail.example.net"),
		record("*.apps", "CNAME", "lb.example.net"), alias("lb"), weighted(record("shared", "A", "192.0.2.1"), "blue", "1"),
	)
	reds := list(record("red", "A", "192.0.2.2"), record("*.red", "A", "192.0.2.2"), alias("red-lb"), weighted(record("shared", "A", "192.0.2.2"), "red", "1"))
	passer(s.externalDNS("blue", naming).pass).converge(t, blues)
	beforeRed := s.sets()
	passer(s.externalDNS("red", naming).pass).converge(t, reds)
	exported, err := s.client.List(t.Context())
	require.NoError(t, err)
	redSets := s.sets()
	maps.DeleteFunc(redSets, func(key, _ string) bool { return beforeRed[key] != "" })

	// Every record is desired, red's too.
	desired := slices.DeleteFunc(slices.Clone(exported), func(set changeset.RRSet) bool { return set.Key().Type == changeset.TXT })
	registry, err := txtregistry.New("blue", &naming)
	require.NoError(t, err)
	plan := s.apply(desired, changeset.Policy{Owner: "me", AdoptRegistry: registry, Prune: &changeset.Prune{}})
	assert.Equal(t, changeset.Summary{Ownership: 8, Delete: 9, Held: 5}, plan.Summary(), "%s", plan)
	for _, h := range plan.Held() {
		require.ErrorContains(t, h.Err, `gives it to the owner "red"`)
	}
	after := s.sets()
	assert.Subset(t, after, redSets)
	assert.NotContains(t, strings.Join(slices.Collect(maps.Values(after)), "\n"), "owner=blue")

	blue, red := s.externalDNS("blue", naming), s.externalDNS("red", naming)
	for _, wanted := range [][]*endpoint.Endpoint{blues, nil, list(record("www", "A", "192.0.2.99"))} {
		assert.Equal(t, nothingToDo, blue.pass(wanted))
	}
	assert.Equal(t, nothingToDo, red.pass(reds))

	// The way back.
	_, err = s.client.Release(t.Context(), "me", nil)
	require.NoError(t, err)
	s.apply(exported, changeset.Policy{})
	changes, err := s.externalDNS("blue", naming).plan(nil)
	require.NoError(t, err)
	assert.Len(t, changes.Delete, 8, "external-dns owns them again")
}
