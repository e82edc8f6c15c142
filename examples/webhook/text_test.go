package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuotedTextIsInRoute53sSyntax(t *testing.T) {
	for target, want := range map[string]string{
		`"gr\303\274n"`:              "grün",
		`"a\040b\100c"`:              "a b@c",
		"\"v=DKIM1; \" \"p=abc\"\n":  "v=DKIM1; p=abc",
		"\"v=DKIM1; \"\n\"p=abc\"\n": "v=DKIM1; p=abc",
		`"not UTF-8 \374"`:           `"not UTF-8 \374"`,
		`"\"in quotes\""`:            `"\"in quotes\""`,
		`say "this"`:                 `say "this"`,
	} {
		onSite(t, "", func(t *testing.T, s *site) {
			wanted := record("x", "TXT", target)
			require.Equal(t, http.StatusNoContent, s.post(changes{Create: []endpoint{wanted}}), s.log)
			assert.Equal(t, []string{"x TXT " + want}, s.lines())
			assert.Equal(t, []string{want}, s.adjust(wanted)[0].Targets)
		})
	}
	onSite(t, "", func(t *testing.T, s *site) {
		assert.Equal(t, http.StatusInternalServerError, s.post(changes{Create: []endpoint{record("x", "TXT", `"a"b"`)}}))
		assert.Contains(t, s.log.String(), "its text is in quotes, and does not parse")
		assert.Empty(t, s.lines())
	})
}
