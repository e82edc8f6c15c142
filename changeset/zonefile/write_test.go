package zonefile_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

func write(t *testing.T, sets []changeset.RRSet) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, zonefile.Write(&out, zone, sets))
	return out.String()
}

func TestWriteOrder(t *testing.T) {
	sets, _, err := read(nil, "b 5 TXT y\nb TXT x\nz.a NS @\n@ NS b\n@ SOA . . 1 2 3 4 5")
	require.NoError(t, err)
	before := brief(sets)
	assert.Equal(t, `; dnsbatch export: it is whole only if its end line follows
$ORIGIN example.com.
example.com.	5	IN	SOA	. . 1 2 3 4 5
example.com.	5	IN	NS	b.example.com.
z.a.example.com.	5	IN	NS	example.com.
b.example.com.	5	IN	TXT	"x"
b.example.com.	5	IN	TXT	"y"
; end of dnsbatch export
`, write(t, sets))
	assert.Equal(t, before, brief(sets), "the caller's slice keeps its order")
}

func TestWriteRefuses(t *testing.T) {
	const name = "a.example.com."
	good := changeset.Must(changeset.Text("b.example.com", 5, "x"))
	address := []string{"192.0.2.1"}
	for _, tt := range []struct {
		spec changeset.Spec
		want string
	}{
		{changeset.Spec{Name: name, Type: changeset.A, Values: address, SetID: "blue"}, name + ` A "blue": it has a set identifier`},
		{changeset.Spec{Name: name, Type: changeset.A, Attrs: map[string]string{"alias": "b"}}, name + " A: it has provider attributes"},
		{changeset.Spec{Name: name, Type: changeset.A, Values: []string{"192.0.2.1", "odd"}}, "does not parse"},
		{changeset.Spec{Name: name, Type: changeset.A}, "no values"},
		{changeset.Spec{Name: name, Type: changeset.A, Values: address, TTL: 1 << 31}, "TTL"},
		{changeset.Spec{Name: "a..example.com", Type: changeset.A, Values: address}, "in a name"},
		{changeset.Spec{Name: "example.net", Type: changeset.A, Values: address}, "outside the zone"},
		{changeset.Spec{Name: name, Type: 25, Values: []string{"512 3 163 c2VjcmV0"}}, "TSIG secret"},
		{good.Spec(), "given twice"},
	} {
		var out strings.Builder
		err := zonefile.Write(&out, zone, []changeset.RRSet{good, changeset.Observed(tt.spec, changeset.Observation{})})
		require.ErrorContains(t, err, tt.want)
		assert.Empty(t, out.String())
	}
	require.ErrorContains(t, zonefile.Write(io.Discard, zone, make([]changeset.RRSet, 30)), "too many errors")
}

func TestWriterFails(t *testing.T) {
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	require.ErrorIs(t, zonefile.Write(w, zone, nil), io.ErrClosedPipe)
}

func FuzzRead(f *testing.F) {
	for _, tt := range readable {
		f.Add(tt.text)
	}
	for _, tt := range faulty {
		f.Add(tt.text)
	}
	for _, tt := range exports {
		f.Add(tt.text)
	}
	for _, tt := range refusedExports {
		f.Add(tt.text)
	}
	for _, tt := range mistakes {
		f.Add(tt.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sets, problems, err := read(&zonefile.Options{MaxRecords: 200}, text)
		if err != nil {
			var list *zonefile.Error
			require.ErrorAs(t, err, &list)
			require.Nil(t, sets)
			problems = append(problems, list.Problems...)
		}
		for _, p := range problems {
			require.Positive(t, p.Line)
			require.True(t, utf8.ValidString(p.String()) && !strings.ContainsFunc(p.String(), unicode.IsControl), "%q", p)
		}
		back, _, err := read(&zonefile.Options{AllowEmpty: true}, write(t, sets))
		require.NoError(t, err)
		require.Len(t, back, len(sets))
		for _, set := range sets {
			require.True(t, slices.ContainsFunc(back, set.Equal), set)
		}
	})
}
