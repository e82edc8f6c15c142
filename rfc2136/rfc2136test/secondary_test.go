package rfc2136test_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestSecondaries(t *testing.T) {
	for _, kind := range allKinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			primary, err := rfc2136test.Start(t.Context(), kind, &rfc2136test.Options{Records: "old A 192.0.2.1"})
			skipIfMissing(t, err)
			t.Cleanup(func() { assert.NoError(t, primary.Close()) })
			startSecondary := func(o *rfc2136test.SecondaryOptions) *rfc2136test.Secondary {
				secondary, startErr := primary.StartSecondary(t.Context(), o)
				skipIfMissing(t, startErr)
				t.Cleanup(func() { assert.NoError(t, secondary.Close()) })
				return secondary
			}
			addresses := func(s *rfc2136test.Server) int {
				records, transferErr := s.Records(t.Context())
				require.NoError(t, transferErr)
				return len(ofType(records, "A"))
			}
			require.ErrorContains(t, startSecondary(nil).Add(t.Context(), "a A 192.0.2.1"), "REFUSED")

			forwarder := startSecondary(&rfc2136test.SecondaryOptions{Forward: true})
			forwarder.Hold()
			require.NoError(t, forwarder.Add(t.Context(), "b A 192.0.2.1"))
			forwarder.LoseReplies(func(r rfc2136test.Request) bool { return r.Op == rfc2136test.Update })
			require.ErrorContains(t, forwarder.Add(t.Context(), "c A 192.0.2.1"), "SERVFAIL")
			assert.Equal(t, 3, addresses(primary))
			assert.Equal(t, 1, addresses(forwarder.Server))

			_, err = forwarder.StartSecondary(t.Context(), nil)
			require.ErrorIs(t, err, errors.ErrUnsupported)
		})
	}
}

func TestWhatOnlySomeServersCanDo(t *testing.T) {
	for _, o := range []rfc2136test.Options{{TLS: true}, {OtherView: true}, {AllowUnsigned: true}} {
		_, err := rfc2136test.Start(t.Context(), rfc2136test.Knot, &o)
		require.ErrorIs(t, err, errors.ErrUnsupported, "%+v", o)
	}
}
