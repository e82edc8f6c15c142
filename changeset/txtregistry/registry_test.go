package txtregistry_test

// The planner's tests, in package changeset, have the cases of taking keys over.

import (
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
)

func address(name string) changeset.RRSet {
	return changeset.Must(changeset.New(name, changeset.A, 60, "192.0.2.1"))
}

func record(name, owner string) changeset.RRSet {
	return changeset.Must(changeset.Text(name, 300, "heritage=external-dns,external-dns/owner="+owner))
}

func Example() {
	www, api := address("www.example.com"), address("api.example.com")
	current := []changeset.RRSet{www, record("txt-a-www.example.com", "blue"), api, record("txt-a-api.example.com", "green")}

	registry, err := txtregistry.New("blue", &txtregistry.Options{Prefix: "txt-"})
	if err != nil {
		log.Fatal(err)
	}
	policy := changeset.Policy{Owner: "cluster-a", AdoptRegistry: registry}

	plan, err := changeset.Diff(changeset.MustParseName("example.com"), current, []changeset.RRSet{www, api}, policy)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output:
	// - txt-a-www.example.com. TXT TTL 300 "heritage=external-dns,external-dns/owner=blue"
	// ~ www.example.com. A adopted: its marker is written
	// ! api.example.com. A held: not owned: the external-dns record txt-a-api.example.com. TXT gives it to the owner "green"
}

func TestBadOptionsAreNamed(t *testing.T) {
	for says, o := range map[string]txtregistry.Options{
		"not both":         {Prefix: "p-", Suffix: "-s"},
		"a template other": {Prefix: "%{type}-"},
		"makes no name":    {Prefix: "p.."},
	} {
		_, err := txtregistry.New("blue", &o)
		require.ErrorContains(t, err, says)
	}
	_, err := txtregistry.New("", nil)
	require.ErrorContains(t, err, "--txt-owner-id")
	_, err = new(txtregistry.Registry).Claims(address("www.example.com"), nil)
	require.ErrorContains(t, err, "New")
}

func TestEverySetFollowsItsRecord(t *testing.T) {
	alias := changeset.Spec{Name: "x.example.com", Type: changeset.AAAA, Attrs: map[string]string{"target": "lb"}}
	for recordName, c := range map[string]struct {
		set     changeset.RRSet
		options txtregistry.Options
	}{
		"dname-x":   {set: changeset.Must(changeset.New("x.example.com", changeset.DNAME, 60, "example.net"))},
		"tlsa-x":    {set: changeset.Must(changeset.New("x.example.com", changeset.TLSA, 60, "3 1 1 abcd"))},
		"p-caa.x":   {changeset.Must(changeset.New("x.example.com", changeset.CAA, 60, `0 issue "ca"`)), txtregistry.Options{Prefix: "p-%{record_type}."}},
		"cname-x":   {set: changeset.Must(changeset.FromSpec(alias))},
		"a-any.y.x": {address("*.x.example.com"), txtregistry.Options{WildcardReplacement: "any.y"}},
	} {
		registry, err := txtregistry.New("blue", &c.options)
		require.NoError(t, err)
		plan := func(owner string, adopt bool) changeset.Summary {
			current := []changeset.RRSet{c.set, record(recordName+".example.com", owner)}
			cs, err := changeset.Diff(changeset.MustParseName("example.com"), current, current[:1], changeset.Policy{Owner: "me", Adopt: adopt, AdoptRegistry: registry})
			require.NoError(t, err)
			return cs.Summary()
		}
		assert.Equal(t, changeset.Summary{Ownership: 1, Delete: 1}, plan("blue", false), recordName)
		assert.Equal(t, changeset.Summary{Held: 1}, plan("green", true), recordName)
	}
}

func FuzzClaims(f *testing.F) {
	f.Add("p-%{record_type}.", "", "www.example.com", "p-a.www.example.com", "heritage=external-dns,external-dns/owner=blue")
	f.Add("", ".s", "*.example.com", "a-any.s.example.com", `"heritage=external-dns"`)
	f.Fuzz(func(t *testing.T, prefix, suffix, name, recordName, text string) {
		registry, optionsErr := txtregistry.New("blue", &txtregistry.Options{Prefix: prefix, Suffix: suffix, WildcardReplacement: "any"})
		set, setErr := changeset.New(name, changeset.A, 60, "192.0.2.1")
		txt, txtErr := changeset.Text(recordName, 60, text)
		if optionsErr != nil || setErr != nil || txtErr != nil {
			return
		}
		claims, _ := registry.Claims(set, func(at changeset.Name) []changeset.RRSet {
			return slices.DeleteFunc([]changeset.RRSet{set, txt}, func(s changeset.RRSet) bool { return s.Key().Name != at })
		})
		for _, claim := range claims {
			assert.Equal(t, txt.Key(), claim.Record)
			assert.Contains(t, text, "external-dns/owner=blue")
		}
	})
}
