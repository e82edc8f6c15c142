package rfc2136test_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const updateZone = `
a       A     192.0.2.1
a       A     192.0.2.2
a       TXT   "Text"
alias   CNAME Target.test.
mail    MX    10 Mx.test.
x.empty A     192.0.2.3
*.wild  A     192.0.2.4
`

func TestUpdate(t *testing.T) {
	const (
		add   = "; add new TXT x"
		added = "new TXT x"
		bothA = "a A 192.0.2.1; a A 192.0.2.2"
	)
	tests := []struct {
		name, script string
		rcode        string // NOERROR if empty
		gone, added  string
		serial       int // 2 if empty and something changed, else 1
	}{
		{name: "empty"},
		{name: "add", script: "add a A 192.0.2.9", added: "a A 192.0.2.9"},
		{name: "add what is there", script: "add a A 192.0.2.1"},
		{name: "add with the target in another case", script: "add mail MX 10 MX.TEST."},
		{name: "add TXT in another case", script: "add a TXT text", added: "a TXT text"},
		{name: "add an unknown type", script: `add a TYPE65280 \# 2 abcd`, added: `a TYPE65280 \# 2 abcd`},
		{name: "a set takes the last TTL", script: "add a 60 A 192.0.2.1", gone: bothA, added: "a 60 A 192.0.2.1; a 60 A 192.0.2.2"},
		{name: "delete a value", script: "delete a A 192.0.2.1", gone: "a A 192.0.2.1"},
		{name: "delete in another case", script: "delete MAIL MX 10 mX.TEST.", gone: "mail MX 10 mx.test."},
		{name: "delete a set", script: "delete-set a A", gone: bothA},
		{name: "delete a name", script: "delete-name a", gone: bothA + "; a TXT Text"},
		{name: "delete nothing", script: "delete-name none; delete-set a MX; delete a A 192.0.2.9"},
		{name: "delete and add back", script: "delete-set a TXT; add a TXT Text"},
		{name: "add then delete", script: "add new TXT x; delete-set new TXT"},

		{name: "CNAME beside data", script: "add a CNAME b" + add, added: added},
		{name: "data beside CNAME", script: "add alias A 192.0.2.9"},
		{name: "CNAME at the apex", script: "add @ CNAME b.test."},
		{name: "CNAME replaces CNAME", script: "add alias CNAME b", gone: "alias CNAME target.test.", added: "alias CNAME b"},
		{name: "swap to CNAME", script: "delete-set mail MX; add mail CNAME b", gone: "mail MX 10 mx.test.", added: "mail CNAME b"},
		{name: "swap in the wrong order", script: "add mail CNAME b; delete-set mail MX", gone: "mail MX 10 mx.test."},

		{name: "delete the apex sets", script: "delete-set @ SOA; delete-set @ NS"},
		{name: "delete the apex", script: "add @ TXT x; delete-name @"},
		{name: "delete the SOA by value", script: "delete @ SOA ns.invalid. hostmaster.invalid. 1 3600 600 86400 300"},
		{name: "delete the last apex NS", script: "delete @ NS ns.invalid.; add @ NS b.test.", added: "@ NS b.test."},
		{name: "replace the apex NS", script: "add @ NS b.test.; delete @ NS ns.invalid.", gone: "@ NS ns.invalid.", added: "@ NS b.test."},
		{name: "SOA with an equal serial", script: "add @ SOA a.test. b.test. 1 1 1 1 1"},
		{name: "SOA with a lower serial", script: "add @ SOA a.test. b.test. 4000000000 1 1 1 1"},
		{name: "SOA with a higher serial", script: "add @ SOA a.test. b.test. 50 1 1 1 1" + add, added: added, serial: 50},
		{name: "SOA below the apex", script: "add a SOA a.test. b.test. 50 1 1 1 1"},

		{name: "prerequisites only", script: "used a"},
		{
			name: "prerequisites hold", added: added,
			script: "used a; unused none; exists a TXT; absent a MX; equals a A 192.0.2.2; equals a A 192.0.2.1; equals mail MX 10 MX.test." + add,
		},
		{name: "empty non-terminals and wildcards do not count", script: "unused empty; absent b.wild A; absent alias A"},
		{name: "name not used", script: "used empty" + add, rcode: "NXDOMAIN"},
		{name: "name used", script: "unused a" + add, rcode: "YXDOMAIN"},
		{name: "set missing", script: "exists a MX" + add, rcode: "NXRRSET"},
		{name: "set present", script: "absent a A" + add, rcode: "YXRRSET"},
		{name: "subset", script: "equals a A 192.0.2.1" + add, rcode: "NXRRSET"},
		{name: "superset", script: "equals a TXT Text; equals a TXT more" + add, rcode: "NXRRSET"},
		{name: "TXT in another case", script: "equals a TXT text" + add, rcode: "NXRRSET"},
		{name: "prerequisite with a TTL", script: "raw-equals a 5 TXT Text" + add, rcode: "FORMERR"},
		{name: "prerequisite outside", script: "unused a.test." + add, rcode: "NOTZONE"},

		{name: "update outside", script: add + "; add a.test. TXT x", rcode: "NOTZONE"},
		{name: "delete with a TTL", script: add + "; raw-delete a 5 TXT Text", rcode: "FORMERR"},
		{name: "delete a set with RDATA", script: add + "; raw-delete-set a 0 TXT Text", rcode: "FORMERR"},
		{name: "add without RDATA", script: add + "; add b A", rcode: "FORMERR"},
	}
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		for _, tt := range tests {
			t.Run(tt.name, func(t *testing.T) {
				c := start(t, kind, &rfc2136test.Options{Records: updateZone})
				gone := normal(t, tt.gone)
				want := slices.DeleteFunc(normal(t, updateZone+"@ NS ns.invalid."), func(l string) bool { return slices.Contains(gone, l) })
				wantSerial := max(tt.serial, 1)
				if tt.gone+tt.added != "" {
					wantSerial = max(tt.serial, 2)
				}

				assert.Equal(t, cmp.Or(tt.rcode, "NOERROR"), c.rcode(tt.script))
				got, serial := c.state()
				assert.ElementsMatch(t, append(want, normal(t, tt.added)...), got)
				assert.Equal(t, wantSerial, serial)
			})
		}
	})
}

func TestUpdateToAnotherZone(t *testing.T) {
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		c := start(t, kind, nil)
		for _, other := range []string{"other.test.", "sub." + zone} {
			reply, _ := c.exchange(updateMessage(t, other, "add a TXT x"))
			require.NotNil(t, reply)
			assert.Equal(t, dns.RcodeNotAuth, reply.Rcode)
			assert.Zero(t, reply.IsTsig().Error)
		}
	})
}

func TestSerialWrapsPastZero(t *testing.T) {
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		c := start(t, kind, &rfc2136test.Options{Records: "@ SOA a.test. b.test. 4294967295 1 1 1 1"})
		require.NoError(t, c.Add(t.Context(), "a TXT x"))
		_, serial := c.state()
		assert.Equal(t, 1, serial)
	})
}

func TestLargestUpdate(t *testing.T) {
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		c := start(t, kind, nil)
		var script strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&script, "add h%04d A 192.0.2.1;", i)
		}
		m := updateMessage(t, zone, script.String()+`add pad TYPE65280 \# 0`)
		m.Compress = true
		tsigSize := 71 + len(c.keyName) + 1
		m.Ns[2000].(*dns.RFC3597).Rdata = strings.Repeat("00", dns.MaxMsgSize-m.Len()-tsigSize)
		c.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
			assert.Equal(t, dns.MaxMsgSize, r.Size)
			return rfc2136test.Fault{}
		})

		reply, err := c.exchange(m)
		require.NoError(t, err)
		assert.Equal(t, dns.RcodeSuccess, reply.Rcode)
		lines, _ := c.state()
		assert.Len(t, lines, 2002)
	})
}

func BenchmarkUpdate(b *testing.B) {
	for _, sets := range []int{100, 100_000} {
		b.Run(fmt.Sprint(sets), func(b *testing.B) {
			s, err := rfc2136test.Start(b.Context(), rfc2136test.InProcess, &rfc2136test.Options{Records: hosts(sets)})
			require.NoError(b, err)
			for b.Loop() {
				require.NoError(b, s.Add(b.Context(), "a TXT x"))
				require.NoError(b, s.Delete(b.Context(), "a TXT x"))
			}
			require.NoError(b, s.Close())
		})
	}
}
