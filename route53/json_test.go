package route53_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/route53"
)

func TestReadJSONFaults(t *testing.T) {
	const good = `{"Name": "a.example.com", "Type": "A", "TTL": 1, "ResourceRecords": [{"Value": "192.0.2.1"}]}`
	file := func(sets ...string) string {
		return "{\"ResourceRecordSets\": [\n" + strings.Join(sets, ",\n") + "\n]}"
	}
	edit := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for says, content := range map[string]string{
		`f:3: json: unknown field "Wieght"`:                  file(good, edit(`"TTL"`, `"Wieght": 1, "TTL"`)),
		`f:2: json: unknown field "Vaule"`:                   file(edit("Value", "Vaule")),
		`f:1: unknown field "Comment"`:                       `{"Comment": "x", "ResourceRecordSets": []}`,
		`f:2: a.example.com. A: value "x.0`:                  file(edit("192", "x")),
		"needs a TTL":                                        file(edit(`"TTL": 1,`, "")),
		"TTL -1 is not between":                              file(edit(": 1", ": -1")),
		`unknown record type "Q"`:                            file(edit(`"A"`, `"Q"`)),
		"outside the zone example.com.\nf:4: ":               file(good, edit(".com", ".net"), "null"),
		"f:3: invalid character":                             file(good, "{,}"),
		`no "ResourceRecordSets" field`:                      "{}",
		"TTL cannot be a JSON string":                        file(edit(": 1", `: "1"`)),
		"empty or cut short":                                 "",
		"the form is":                                        `{"ResourceRecordSets": {}}`,
		"a record set cannot be a JSON array":                "[[]]",
		"f:1: this is not JSON; if it is the AWS CLI's YAML": "ResourceRecordSets:\n- Name: a",
		"f:1: this is a change batch":                        `{"Comment": "x", "Changes": []}`,
		"this is a whole request":                            `{"HostedZoneId": "Z", "ChangeBatch": {}}`,
		`f:2: the field "value" is given twice`:              file(edit(`{"Value"`, `{"Value": "192.0.2.2", "value"`)),
		"text after the end":                                 file(good) + file(good),
	} {
		sets, _, err := route53.ReadJSON(zone, zonefile.File{Name: "f", Reader: strings.NewReader(content)}, nil)
		require.ErrorContains(t, err, says)
		assert.Nil(t, sets)
	}

	_, _, err := route53.ReadJSON(zone, zonefile.File{Name: "f", Reader: strings.NewReader(file(good))}, &zonefile.Options{MaxFileSize: 9})
	require.ErrorIs(t, err, zonefile.ErrLimit)

	page := `{"ResourceRecordSets": [` + good + `], "IsTruncated": true, "MaxItems": "1", "NextRecordName": "b.", "NextRecordType": "A"}`
	sets, warnings, err := route53.ReadJSON(zone, zonefile.File{Name: "f", Reader: strings.NewReader("\ufeff" + page)}, nil)
	require.NoError(t, err)
	assert.Len(t, sets, 1)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].String(), "one page of a longer listing")
}

func FuzzReadJSON(f *testing.F) {
	var file strings.Builder
	require.NoError(f, route53.WriteJSON(&file, everyKindOfSet()[:6]))
	f.Add(file.String())
	f.Fuzz(func(t *testing.T, content string) {
		sets, _, err := route53.ReadJSON(zone, zonefile.File{Name: "f", Reader: strings.NewReader(content)}, nil)
		if err != nil {
			assert.Nil(t, sets)
		}
		for _, set := range sets {
			assert.True(t, set.Key().Name.Within(zone))
		}
	})
}

func jsonFile(content string) zonefile.File {
	return zonefile.File{Name: "f", Reader: strings.NewReader(content)}
}

func setJSON(name, address string) string {
	return fmt.Sprintf(`{"Name": "%s.example.com", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": %q}]}`, name, address)
}

// batchJSON takes changes such as "CREATE www 192.0.2.1", and puts the first on line 2.
func batchJSON(changes ...string) string {
	changes = slices.Clone(changes)
	for i, change := range changes {
		words := strings.Fields(change)
		changes[i] = fmt.Sprintf(`{"Action": %q, "ResourceRecordSet": %s}`, words[0], setJSON(words[1], words[2]))
	}
	return "{\"Comment\": \"why\", \"Changes\": [\n" + strings.Join(changes, ",\n") + "]}"
}

func TestReadJSONTakesABareList(t *testing.T) {
	sets, warnings, err := route53.ReadJSON(zone, jsonFile("\n["+setJSON("a", "192.0.2.1")+"]\n"), nil)
	require.NoError(t, err)
	assert.Empty(t, warnings)
	require.Len(t, sets, 1)
	assert.Equal(t, "a.example.com. A 60 192.0.2.1", sets[0].String())
}

func TestAChangeBatchIsSplitAndCanBeRepeated(t *testing.T) {
	h := newHosted(t)
	first := []string{"CREATE swapped 192.0.2.1", "CREATE gone 192.0.2.1", "CREATE taken 192.0.2.1", "CREATE other 192.0.2.1"}
	second := []string{"DELETE swapped 192.0.2.1", "CREATE swapped 192.0.2.2", "DELETE gone 192.0.2.1"}
	for i := range 1200 {
		second = append(second, fmt.Sprintf("UPSERT h%d 192.0.2.1", i))
	}
	repeated := batchJSON(second...)
	for _, run := range [][2]string{
		{batchJSON(first...), "4 applied, in 1 request"}, {batchJSON(append(second, "CREATE taken 192.0.2.2", "DELETE other 192.0.2.2")...), "0 applied, 1204 held, in 0 requests"},
		{repeated, "1202 applied, in 2 requests"}, {repeated, "0 applied, in 0 requests"},
	} {
		batch, err := route53.ReadChangeBatch(zone, jsonFile(run[0]), nil)
		require.NoError(t, err)
		assert.Equal(t, "why", batch.Comment)
		plan, err := h.PlanEdits(t.Context(), batch.Edits(), changeset.Policy{})
		require.NoError(t, err)
		report, _ := h.Apply(t.Context(), plan, nil)
		assert.Equal(t, run[1], report.String())
	}
	assert.Len(t, h.stored(), 1203)
}

func TestChangeBatchFaults(t *testing.T) {
	for says, content := range map[string]string{
		`f:2: the Action is "upsert"`:                   batchJSON("upsert a 192.0.2.1"),
		"f:3: a.example.com. A has CREATE after CREATE": batchJSON("CREATE a 192.0.2.1", "CREATE a 192.0.2.2"),
		"f:3: a.example.com. A has DELETE after UPSERT": batchJSON("UPSERT a 192.0.2.1", "DELETE a 192.0.2.1"),
		"f:3: a.example.com. A has DELETE after DELETE": batchJSON("DELETE a 192.0.2.1", "DELETE a 192.0.2.2"),
		`f:2: a.example.com. A: value "x"`:              batchJSON("CREATE a x"),
		"the change has no ResourceRecordSet":           `{"Changes": [{"Action": "CREATE"}]}`,
		`unknown field "Remark"`:                        `{"Remark": "x", "Changes": []}`,
		`no "Changes" field`:                            `{"Comment": "x"}`,
	} {
		batch, err := route53.ReadChangeBatch(zone, jsonFile(content), nil)
		require.ErrorContains(t, err, says)
		assert.Zero(t, batch)
	}
}

func FuzzReadChangeBatch(f *testing.F) {
	f.Add(batchJSON("DELETE a 192.0.2.1", "CREATE a 192.0.2.2", "UPSERT b 192.0.2.1"))
	f.Fuzz(func(t *testing.T, content string) {
		batch, err := route53.ReadChangeBatch(zone, jsonFile(content), nil)
		if err != nil {
			require.ErrorAs(t, err, new(*zonefile.Error))
			return
		}
		plan, err := batch.Edits().Diff(zone, batch.Delete, changeset.Policy{Rules: route53.Rules(nil)})
		require.NoError(t, err)
		for _, change := range plan.Changes() {
			assert.True(t, change.Key().Name.Within(zone))
		}
	})
}

func TestParseZone(t *testing.T) {
	for _, text := range []string{`0/25.2.0.192.in-addr.arpa`, `0\05725.2.0.192.in-addr.arpa.`, `0\04725.2.0.192.in-addr.arpa`} {
		name, err := route53.ParseZone(text)
		require.NoError(t, err)
		assert.Equal(t, "0/25.2.0.192.in-addr.arpa.", name.String())
	}
	name, err := route53.ParseZone(`caf\303\251.example`)
	require.NoError(t, err)
	assert.Equal(t, `caf\195\169.example.`, name.String())
}
