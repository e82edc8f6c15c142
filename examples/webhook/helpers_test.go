package main

// external-dns' own planner, registry and client drive the webhook in examples/interop.
// These tests send its requests by hand.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// A site is a webhook for example.com on the Route 53 simulator.
type site struct {
	*route53test.Server
	t       *testing.T
	zoneID  string
	handler http.Handler
	log     *logbook
}

// onSite runs test under virtual time.
func onSite(t *testing.T, args string, test func(*testing.T, *site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &site{Server: route53test.New(nil), t: t, log: &logbook{}}
		s.zoneID = s.CreateZone("example.com", &route53test.ZoneOptions{MaxSets: 100_000})
		o, err := parseArgs(strings.Fields("--provider route53 --zone example.com " + args))
		require.NoError(t, err)
		limiter := route53.NewLimiter()
		w := startWebhook(t.Context(), o, slog.New(slog.NewTextHandler(s.log, nil)), func(ctx context.Context, zone changeset.Name) (*provider.Client, error) {
			backend, err := route53.Open(ctx, s.Client(), zone.String(), &route53.Options{Limiter: limiter})
			if err != nil {
				return nil, err
			}
			return provider.NewClient(backend, limiter, nil)
		})
		t.Cleanup(w.running.Wait)
		s.handler = w.routes()
		synctest.Wait()
		test(t, s)
	})
}

func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// request is as external-dns makes it.
func (s *site) request(method, path string, body []byte) *http.Request {
	r := httptest.NewRequestWithContext(s.t.Context(), method, "http://localhost:8888"+path, bytes.NewReader(body))
	if method == http.MethodPost {
		r.Header.Set("Content-Type", mediaType)
	}
	return r
}

func (s *site) serve(r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	s.handler.ServeHTTP(reply, r)
	return reply
}

func (s *site) send(method, path string, body []byte) *httptest.ResponseRecorder {
	return s.serve(s.request(method, path, body))
}

func encode[T changes | []endpoint](t *testing.T, document T) []byte {
	body, err := json.Marshal(document)
	require.NoError(t, err)
	return body
}

func (s *site) endpoints(reply *httptest.ResponseRecorder) (endpoints []endpoint) {
	require.Equal(s.t, http.StatusOK, reply.Code, reply.Body)
	require.NoError(s.t, json.Unmarshal(reply.Body.Bytes(), &endpoints))
	return endpoints
}

func (s *site) records() []endpoint { return s.endpoints(s.send(http.MethodGet, "/records", nil)) }

func (s *site) adjust(wanted ...endpoint) []endpoint {
	return s.endpoints(s.send(http.MethodPost, "/adjustendpoints", encode(s.t, wanted)))
}

func (s *site) post(c changes) int { return s.send(http.MethodPost, "/records", encode(s.t, c)).Code }

// lines lists the records as "LABEL TYPE TARGETS", with only the owner for a registry TXT.
func (s *site) lines() (lines []string) {
	for _, e := range s.records() {
		text := strings.ReplaceAll(strings.Join(e.Targets, " "), "heritage=external-dns,external-dns/owner=", "")
		lines = append(lines, strings.TrimSuffix(e.Name, ".example.com")+" "+e.Type+" "+text)
	}
	return lines
}

func (s *site) requests(action route53test.Action) int { return s.Counts().Requests[action] }
func (s *site) writes() int                            { return s.requests(route53test.ChangeResourceRecordSets) }

func record(label, recordType string, targets ...string) endpoint {
	name := strings.TrimPrefix(label+".example.com", "@.")
	return endpoint{Name: name, Type: recordType, Targets: targets, Labels: map[string]string{"owner": "me"}}
}

func (e endpoint) with(name, value string) endpoint {
	e.Properties = append(e.Properties[:len(e.Properties):len(e.Properties)], property{name, value})
	return e
}

func (e endpoint) weighted(id string) endpoint {
	e.SetID = id
	return e.with("webhook/weight", "1")
}

// owned follows records with their registry TXTs, as external-dns names them by default.
func owned(records ...endpoint) []endpoint {
	all := records[:len(records):len(records)]
	for _, e := range records {
		all = append(all, endpoint{
			Name: strings.ToLower(e.Type) + "-" + e.Name, Type: "TXT", SetID: e.SetID, Properties: e.Properties,
			Targets: []string{`"heritage=external-dns,external-dns/owner=me"`}, Labels: map[string]string{"ownedRecord": e.Name},
		})
	}
	return all
}

func hosts(from, to int) (records []endpoint) {
	for i := from; i < to; i++ {
		records = append(records, record(fmt.Sprint("h", i), "A", "192.0.2.1"))
	}
	return records
}
