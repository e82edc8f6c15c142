package googleauth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
)

// The default chain ends at this variable, even if its file is bad, and so asks no metadata server.
const fileVariable = "GOOGLE_APPLICATION_CREDENTIALS"

func TestATokenAndAnEndpoint(t *testing.T) {
	project := clouddnstest.New(&clouddnstest.Options{Token: "secret"})
	project.CreateZone("example.com", nil)
	server := httptest.NewServer(project)
	defer server.Close()
	t.Setenv(fileVariable, filepath.Join(t.TempDir(), "absent"))
	t.Setenv(googleauth.TokenVariable, "secret\n")
	t.Setenv(googleauth.EndpointVariable, server.URL+"/dns/v1/")

	ctx, limiter := t.Context(), clouddns.NewLimiter()
	httpClient, endpoint, err := googleauth.FromEnvironment(ctx)
	require.NoError(t, err)
	backend, err := clouddns.Open(ctx, httpClient, "test-project", "example.com", &clouddns.Options{Endpoint: endpoint, Limiter: limiter})
	require.NoError(t, err)
	assert.Equal(t, "example.com.", backend.Info().Zone.String())

	for _, tt := range [][3]string{
		{"", server.URL + "/dns/v1/", ""}, {"secret", "", ""}, {"", "", "signing in to Google"},
		{"secret", server.URL, "ends in /dns/v1/"}, {"secret", "http://dns.invalid/dns/v1/", "must be https"}, {"Bearer secret", "", "one access token"},
	} {
		t.Setenv(googleauth.TokenVariable, tt[0])
		t.Setenv(googleauth.EndpointVariable, tt[1])
		if _, _, err = googleauth.FromEnvironment(ctx); tt[2] == "" {
			require.NoError(t, err)
		} else if assert.ErrorContains(t, err, tt[2]) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestDefaultCredentials(t *testing.T) {
	var isUp atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token" && isUp.Load():
			fmt.Fprint(w, `{"access_token": "fresh", "token_type": "Bearer", "expires_in": 3600}`)
		case r.Header.Get("Authorization") != "Bearer fresh":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "user.json")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{"type": "authorized_user", "refresh_token": "r", "token_uri": "%s/token"}`, server.URL), 0o600))
	t.Setenv(fileVariable, file)
	t.Setenv(googleauth.TokenVariable, "")
	t.Setenv(googleauth.EndpointVariable, "")
	client, _, err := googleauth.FromEnvironment(t.Context())
	require.NoError(t, err)
	status := func() (int, error) {
		response, failed := client.Get(server.URL)
		if failed != nil {
			return 0, failed
		}
		return response.StatusCode, response.Body.Close()
	}
	_, err = status()
	require.ErrorIs(t, err, provider.ErrUnusable)
	isUp.Store(true)
	code, err := status()
	require.NoError(t, err)
	assert.Equal(t, http.StatusFound, code)
}
