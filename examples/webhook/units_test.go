package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAliasThatBecomesACNAMEKeepsOnlyACNAMEsTXT(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		alias := record("www", "A", "lb.example.net").with(propertyAlias, "true").with(propertyAliasZone, "Z0OTHER")
		cname := record("www", "CNAME", "lb.example.net")
		require.Equal(t, http.StatusNoContent, s.post(changes{Create: owned(alias)}))
		require.Equal(t, http.StatusNoContent, s.post(changes{Create: owned(cname)[1:]}), "which v0.21 has left behind")

		require.Equal(t, http.StatusNoContent, s.post(changes{Delete: owned(alias), Create: []endpoint{cname}}), s.log)
		assert.Equal(t, []string{"cname-www TXT me", "www CNAME lb.example.net"}, s.lines())
	})
}

func TestARecordWithNoPlaceIsToldTheWayOn(t *testing.T) {
	dname := owned(record("old", "DNAME", "example.net"))
	dname[1].Name = "dname-owner.old.example.com"
	for says, created := range map[string][]endpoint{
		"below the DNAME: a --txt-prefix without a dot": dname,
		"apex: annotate it with webhook-alias":          {record("@", "CNAME", "lb.example.net")},
	} {
		onSite(t, "", func(t *testing.T, s *site) {
			assert.Equal(t, http.StatusInternalServerError, s.post(changes{Create: created}))
			assert.Contains(t, s.log.String(), says)
		})
	}
}
