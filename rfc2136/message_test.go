package rfc2136

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func TestTheMeteredSizeIsWhatIsSent(t *testing.T) {
	key, err := NewKey("k", "hmac-sha256", "AAAA")
	require.NoError(t, err)
	b, err := New("127.0.0.1", "example.com", &Options{Key: key})
	require.NoError(t, err)
	for _, overwrite := range []bool{false, true} {
		var current, desired []changeset.RRSet
		for n := range 400 {
			name := fmt.Sprintf(`h%d.odd\.%d.example.com`, n, n%7)
			current = append(current, changeset.Must(changeset.Text(name, 60, "the old value")))
			desired = append(desired, changeset.Must(changeset.Text(name, 60, "the new value")))
		}
		plan, err := changeset.Diff(b.zone, current, desired[100:], changeset.Policy{Overwrite: overwrite, Prune: &changeset.Prune{}})
		require.NoError(t, err)

		u := b.newUpdate()
		for _, g := range plan.Groups() {
			_, err = u.add(g)
			require.NoError(t, err)
			sent, _, err := key.sign(u.build())
			require.NoError(t, err)
			require.LessOrEqual(t, len(sent), u.size()+u.signature)
			if !overwrite { // every name has a prerequisite
				require.Len(t, sent, u.size()+u.signature)
			}
		}
		assert.Greater(t, u.size(), pointerReach)
	}
}
