package route53_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

func TestPunctuationInANameIsPlain(t *testing.T) {
	for _, c := range []struct {
		typ          types.RRType
		listed, want string
	}{
		{types.RRTypeCname, "v=dmarc1;p=reject;rua=mailto:x@example.net", `v=dmarc1\059p=reject\059rua=mailto:x\064example.net.`},
		{types.RRTypeCname, "@", `\064.`},
		{types.RRTypeCname, `"a".example.net`, `\034a\034.example.net.`},
		{types.RRTypePtr, "(a).example.net.", `\040a\041.example.net.`},
		{types.RRTypeNs, "a;b.example.net.", `a\059b.example.net.`},
		{types.RRTypeMx, "10 a(b.example.net", `10 a\040b.example.net.`},
		{types.RRTypeSrv, "1 2 3 @", `1 2 3 \064.`},
		{types.RRTypeNaptr, `1 1 "u" "a;\"" "!(@)!;!" a;b.example.net`, `1 1 "u" "a;\"" "!(@)!;!" a\059b.example.net.`},
		{types.RRTypeHttps, `1 a;b.example.net dohpath=/q;(x)`, `1 a\059b.example.net. dohpath="/q;(x)"`},
		{types.RRTypeTxt, `"a;(b)@"`, `"a;(b)@"`},
	} {
		in := listed("odd", c.typ, c.listed)
		set, err := route53.FromSDK(in)
		require.NoError(t, err, c.listed)
		assert.True(t, record("odd", set.Key().Type, c.want).Equal(set), "%s: %s", c.listed, set)

		h := newHosted(t)
		h.put(in)
		assert.Zero(t, h.converge([]changeset.RRSet{set}, force), c.listed)
		assert.Equal(t, 1, h.converge(nil, force), c.listed)
		assert.Empty(t, h.stored(), c.listed)
		assert.Equal(t, 1, h.converge([]changeset.RRSet{set}, force), c.listed)
	}
}

func TestServiceParametersGoByName(t *testing.T) {
	for value, sent := range map[string]string{
		`1 . ohttp`:                   `1 . ohttp`,
		`1 key8. key8 mandatory=key8`: `1 key8. mandatory="ohttp" ohttp`,
		`1 . dohpath="/ key8 key9"`:   `1 . dohpath="/ key8 key9"`,
	} {
		h := newHosted(t)
		h.converge([]changeset.RRSet{record("s", changeset.HTTPS, value)}, force)
		assert.Equal(t, sent, *h.stored()[0].ResourceRecords[0].Value)
		h.converge(nil, force)
	}

	held := newHosted(t).plan([]changeset.RRSet{record("s", changeset.SVCB, `1 . alpn=h2 key65000=x`)}, force).Held()
	require.Len(t, held, 1)
	require.ErrorIs(t, held[0].Err, changeset.ErrUnsupported)
	require.ErrorContains(t, held[0].Err, "key65000")
}
