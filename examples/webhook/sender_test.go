package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheProtocolsMediaTypeIsTaken(t *testing.T) {
	for contentType, isTaken := range map[string]bool{
		mediaType: true,
		"application/external.dns.webhook+json; version=1": true,
		"application/external.dns.webhook+json;version=2":  false,
		"":                                  false,
		"text/plain":                        false,
		"text/plain;" + mediaType:           false,
		"application/x-www-form-urlencoded": false,
		"multipart/form-data; boundary=x":   false,
	} {
		t.Run(contentType, func(t *testing.T) {
			onSite(t, "", func(t *testing.T, s *site) {
				for path, body := range map[string][]byte{"/records": encode(t, changes{Create: hosts(0, 1)}), "/adjustendpoints": encode(t, hosts(0, 1))} {
					r := s.request(http.MethodPost, path, body)
					r.Header.Set("Content-Type", contentType)
					assert.Equal(t, !isTaken, s.serve(r).Code == failed, path)
				}
				assert.Equal(t, isTaken, s.writes() > 0)
			})
		})
	}
}

func TestLoopbackServesNoOtherHost(t *testing.T) {
	for _, tt := range []struct {
		args, host string
		isServed   bool
	}{
		{"", "localhost:8888", true},
		{"", "LOCALHOST", true},
		{"", "127.0.0.1:8888", true},
		{"", "[::1]:8888", true},
		{"", "other.example", false},
		{"", "localhost.other.example:8888", false},
		{"", "127.0.0.1.other.example:8888", false},
		{"--listen localhost:8888", "other.example", false},
		{"--listen [::1]:8888", "other.example", false},
		{"--listen :8888", "webhook.dns.svc:8888", true},
	} {
		t.Run(tt.args+" "+tt.host, func(t *testing.T) {
			onSite(t, tt.args, func(t *testing.T, s *site) {
				for _, r := range []*http.Request{
					s.request(http.MethodGet, "/", nil), s.request(http.MethodGet, "/records", nil),
					s.request(http.MethodPost, "/adjustendpoints", encode(t, hosts(0, 1))),
					s.request(http.MethodPost, "/records", encode(t, changes{Create: hosts(0, 1)})),
				} {
					r.Host = tt.host
					assert.Equal(t, !tt.isServed, s.serve(r).Code == failed, "%s %s", r.Method, r.URL.Path)
				}
				assert.Equal(t, tt.isServed, s.writes() > 0)
			})
		})
	}
}
