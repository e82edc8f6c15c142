package gcloud_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/gcloud"
)

const (
	asYAML = "---\nkind: dns#resourceRecordSet\nname: a.example.com.\nrrdatas:\n- '\"x y\"'\nttl: 60\ntype: TXT\n"
	asJSON = "[\n\t{\"kind\": \"dns#resourceRecordSet\", \"name\": \"a.example.com.\", \"rrdatas\": [\"\\\"x y\\\"\"],\n\"signatureRrdatas\": [], \"ttl\": 60, \"type\": \"TXT\"}\n]"
)

func read(text string) ([]changeset.RRSet, []zonefile.Problem, error) {
	return gcloud.Read(changeset.MustParseName("example.com"), zonefile.File{Name: "f", Reader: strings.NewReader(text)}, nil)
}

func TestBothForms(t *testing.T) {
	for _, text := range []string{asYAML, asJSON, asYAML + "---\n", strings.ReplaceAll(asYAML, "\n", "\r")} {
		require.True(t, gcloud.IsListing([]byte(text)))
		sets, warnings, err := read(text)
		require.NoError(t, err)
		assert.Empty(t, warnings)
		assert.Equal(t, "[x y]", fmt.Sprint(sets[0].Texts()))
	}
	assert.False(t, gcloud.IsListing([]byte("kind:\n  type: TXT\n  value: 'kind: dns#'\n")))

	sets, warnings, err := read(asYAML + "---\n{name: example.com., type: ALIAS, ttl: 1, rrdatas: [lb.example.net.]}")
	require.NoError(t, err)
	assert.Len(t, sets, 1)
	assert.Contains(t, fmt.Sprint(warnings), "f:9: example.com. AAAA: its type is Google's own ALIAS")
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		asYAML + asYAML:                            "f:9: a.example.com. TXT is also at line 2",
		asJSON[:len(asJSON)-2]:                     "cut short",
		asYAML[:len(asYAML)-10]:                    "needs a name and a type",
		asYAML + "colour: blue":                    "no set in the file can be written",
		strings.Replace(asYAML, "60", "soon", 1):   "its ttl cannot be a string",
		"[]":                                       "no records",
		"- &a {}\n- *a":                            "no anchors",
		`{"kind": "dns#change"}`:                   "no record set",
		strings.Replace(asYAML, "ttl:", "tll:", 1): "has no ttl",
		strings.Replace(asYAML, "rrdatas:", "rrdata:", 1):  "no values",
		strings.Replace(asYAML, "a.example", "a.other", 1): "outside the zone",
		strings.Replace(asYAML, `'"x y"'`, "x y", 1):       "lose its spaces",
		strings.Repeat(" ", 16<<20+1):                      "larger than",
	} {
		sets, _, err := read(text)
		require.ErrorContains(t, err, want)
		assert.Empty(t, sets)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(asYAML)
	f.Add(asJSON)
	f.Fuzz(func(t *testing.T, text string) {
		sets, _, err := read(text)
		require.Equal(t, err == nil, len(sets) > 0)
	})
}
