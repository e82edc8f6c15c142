package main

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestChallenges(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), nil, &out))
	assert.Equal(t, `four writers present: ["t1" "t2" "t3" "t4"]
the first cleans up: ["t2" "t3" "t4"]
the others clean up: []
`, out.String())
}

func TestOnlyADomainIsNeeded(t *testing.T) {
	server, err := rfc2136test.Start(t.Context(), rfc2136test.Embedded, &rfc2136test.Options{Records: "_acme-challenge.a.b CNAME tokens"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, server.Close()) }()
	t.Setenv(target.KeyVariable, server.Key())
	acme := func(line string) (records string, err error) {
		args := append(strings.Fields(line), "--provider", "rfc2136", "--server", server.Addr(), "--secondary", server.Addr())
		err = run(t.Context(), args, io.Discard)
		lines, unread := server.Records(t.Context())
		require.NoError(t, unread)
		return strings.Join(lines, "\n"), err
	}
	records, err := acme("present *.a.b.example.com t1 --follow-cname")
	require.NoError(t, err)
	assert.Contains(t, records, `tokens.example.com. 60 IN TXT "t1"`)
	records, err = acme("cleanup a.b.example.com t1 --follow-cname")
	require.NoError(t, err)
	assert.NotContains(t, records, "TXT")

	_, err = acme("present a.b.example.com t1")
	require.ErrorContains(t, err, "CNAME")
	_, err = acme("present example.org t1")
	require.ErrorIs(t, err, provider.ErrNoZone)
}

func TestOnCloudDNS(t *testing.T) {
	project := clouddnstest.New(&clouddnstest.Options{PendingFor: -1})
	id, server := project.CreateZone("example.com", nil), httptest.NewServer(project)
	defer server.Close()
	project.CreateZone("www.example.com", &clouddnstest.ZoneOptions{Private: true}) // which no CA can see
	t.Setenv(googleauth.EndpointVariable, server.URL+"/dns/v1/")
	t.Setenv(googleauth.TokenVariable, "")
	require.NoError(t, run(t.Context(), strings.Fields("present --provider clouddns --project test-project www.example.com t1"), io.Discard))
	assert.Equal(t, []clouddnstest.Set{{Name: "_acme-challenge.www.example.com.", Type: "TXT", TTL: 60, Values: []string{`"t1"`}}}, project.Sets(id))
}
