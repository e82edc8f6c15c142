// Package googleauth signs in to Google Cloud DNS. It is apart from package clouddns, which
// so links no module of Google's.
package googleauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/dnsbatch/dnsbatch/provider"
)

// The variables that [FromEnvironment] reads, which are those of Terraform and gcloud.
const (
	TokenVariable    = "GOOGLE_OAUTH_ACCESS_TOKEN"
	EndpointVariable = "CLOUDSDK_API_ENDPOINT_OVERRIDES_DNS"
)

const scope = "https://www.googleapis.com/auth/ndev.clouddns.readwrite"

// FromEnvironment returns a client that signs in with Google's default credentials, and the
// value for clouddns.Options.Endpoint. If either variable is set, the default credentials are
// not looked at, nor is a metadata server asked: requests then carry that token, or none.
func FromEnvironment(ctx context.Context) (client *http.Client, endpoint string, err error) {
	token, endpoint := strings.TrimSpace(os.Getenv(TokenVariable)), os.Getenv(EndpointVariable)
	client = &http.Client{CheckRedirect: noRedirect}
	switch err = checkEndpoint(endpoint); {
	case err != nil:
		return nil, "", fmt.Errorf("%s: %w", EndpointVariable, err)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, "", fmt.Errorf("%s must have one access token, and nothing else", TokenVariable)
	case token != "":
		client.Transport = signer{oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}
	case endpoint == "":
		// Tokens are renewed for as long as the program runs.
		renewing := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: time.Minute, CheckRedirect: noRedirect})
		credentials, none := google.FindDefaultCredentials(renewing, scope)
		if none != nil {
			return nil, "", fmt.Errorf("signing in to Google: %w; or put a token in %s", none, TokenVariable)
		}
		client.Transport = signer{credentials.TokenSource}
	}
	return client, endpoint, nil
}

func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func checkEndpoint(endpoint string) error {
	if endpoint == "" {
		return nil
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || !strings.HasSuffix(endpoint, "/dns/v1/") {
		return errors.New("it must be a URL that ends in /dns/v1/")
	}
	if isLoopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback(); u.Scheme != "https" && (u.Scheme != "http" || !isLoopback) {
		return errors.New("it must be https, unless it is on loopback")
	}
	return nil
}

// A signer is an oauth2.Transport whose wait for a token ends with the request's context, and
// whose failure says that nothing was sent.
type signer struct{ source oauth2.TokenSource }

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	var token *oauth2.Token
	fetched := make(chan error, 1)
	go func() {
		var err error
		token, err = s.source.Token()
		fetched <- err
	}()
	var err error
	select {
	case err = <-fetched:
	case <-request.Context().Done():
		err = request.Context().Err()
	}
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // it is in memory
		}
		return nil, &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf("getting a token: %w", err), Transient: true}
	}
	request = request.Clone(request.Context())
	token.SetAuthHeader(request)
	return http.DefaultTransport.RoundTrip(request)
}
