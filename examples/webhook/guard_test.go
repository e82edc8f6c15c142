package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatCannotStayIsExemptFromTheGuard(t *testing.T) {
	a, aaaa := record("api", "A", "192.0.2.1"), record("api", "AAAA", "2001:db8::1")
	latency := a.with("webhook/region", "eu-west-1")
	latency.SetID = "new"
	var siblings []endpoint
	for i := range 40 {
		siblings = append(siblings, a.weighted(fmt.Sprint(i)))
	}
	for _, tt := range []struct {
		name             string
		deleted, created []endpoint
		status, left     int
	}{
		{"all for a new sibling", owned(siblings...), owned(a.weighted("new")), failed, 41},
		{"most for the other family", owned(siblings[1:]...), owned(aaaa), failed, 41},
		{"a few for a new sibling", owned(siblings[:5]...), owned(a.weighted("new")), ok, 36},
		{"all for a plain set", owned(siblings...), owned(a), ok, 1},
		{"all for another routing", owned(siblings...), owned(latency), ok, 1},
		{"all for a CNAME", owned(siblings...), owned(record("api", "CNAME", "lb.example.net")), ok, 1},
		{"all for the other family", owned(siblings...), owned(aaaa), ok, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			onSite(t, "", func(t *testing.T, s *site) {
				require.Equal(t, ok, s.post(changes{Create: owned(siblings...)}))
				assert.Equal(t, tt.status, s.post(changes{Delete: tt.deleted, Create: tt.created}), s.log)
				assert.Len(t, s.records(), 2*tt.left)
			})
		})
	}
}
