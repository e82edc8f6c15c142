package route53test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

var errDisconnected = &net.OpError{Op: "read", Net: "tcp", Err: errors.New("connection reset by peer")}

// reply is an HTTP response, or the error that stands for the lack of one.
type reply struct {
	status int
	body   []byte
	err    error
}

func (s *Server) setHeaders(h http.Header) {
	h.Set("Date", s.now().Format(http.TimeFormat))
	h.Set("Content-Type", "text/xml")
	h.Set("X-Amzn-Requestid", requestID)
}

// Client returns a real SDK client that calls s in process, with dummy
// credentials. It reads nothing from the environment. The SDK's own retries are
// on, as for any client, unless optFns turn them off.
func (s *Server) Client(optFns ...func(*route53.Options)) *route53.Client {
	return route53.New(route53.Options{
		Region:       "us-east-1",
		BaseEndpoint: aws.String("http://127.0.0.1"),
		HTTPClient:   s.HTTPClient(),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		}),
	}, optFns...)
}

// HTTPClient returns a client that hands every request to s in process,
// whatever its host, for code that builds its own SDK client.
func (s *Server) HTTPClient() *http.Client {
	return &http.Client{Transport: transport{s}}
}

type transport struct{ server *Server }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	rep := t.server.handle(r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if rep.err != nil {
		return nil, rep.err
	}
	resp := &http.Response{
		Status:        fmt.Sprintf("%d %s", rep.status, http.StatusText(rep.status)),
		StatusCode:    rep.status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{},
		Body:          io.NopCloser(bytes.NewReader(rep.body)),
		ContentLength: int64(len(rep.body)),
		Request:       r,
	}
	t.server.setHeaders(resp.Header)
	return resp, nil
}

// ServeHTTP answers one API request, so that s can listen on a socket for
// another process, such as one given AWS_ENDPOINT_URL.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rep := s.handle(r)
	if rep.err != nil {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.Close()
			return
		}
		// HTTP/2 cannot be hijacked; a 502 leaves the client just as unsure.
		rep.status = http.StatusBadGateway
	}
	s.setHeaders(w.Header())
	w.WriteHeader(rep.status)
	_, _ = w.Write(rep.body) // The client may have gone.
}
