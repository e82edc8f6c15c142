package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	sampleZone   = "testdata/sample.zone"
	sampleJSON   = "testdata/sample.json"
	zoneID       = "Z1EXAMPLE"
	argsVariable = "ZONESYNC_TEST_ARGS"
)

// TestMain keeps the developer's own settings out of reach.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || name == target.KeyVariable || name == "NO_COLOR" {
			_ = os.Unsetenv(name)
		}
	}
	if os.Getenv(argsVariable) != "" {
		os.Exit(m.Run()) // it is a test's child, and has its parent's state folder
	}
	state, err := os.MkdirTemp("", "zonesync-state")
	if err == nil {
		err = os.Setenv("XDG_STATE_HOME", state)
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	_ = os.RemoveAll(state)
}

type outcome struct {
	code     int
	out, err string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit %d\n-- stdout --\n%s-- stderr --\n%s", o.code, o.out, o.err)
}

// is checks the exit code, and that each text is on one of the streams.
func (o outcome) is(t *testing.T, code int, texts ...string) outcome {
	t.Helper()
	require.Equal(t, code, o.code, o.String())
	for _, text := range texts {
		assert.Contains(t, o.out+o.err, text)
	}
	return o
}

func runWith(ctx context.Context, s streams, args ...string) outcome {
	var out, errs strings.Builder
	if s.in == nil {
		s.in = strings.NewReader("")
	}
	if s.out == nil {
		s.out = &out
	}
	s.err = &errs
	code := run(ctx, args, s)
	return outcome{code, out.String(), errs.String()}
}

// A site is the zone example.com on a test server.
type site struct {
	t     *testing.T
	flags []string
}

func (s site) args(line string, more ...string) []string {
	return slices.Concat(strings.Fields(line), s.flags, more)
}

// run takes the words of line, and then arguments that may hold spaces.
func (s site) run(line string, more ...string) outcome { return s.pipe("", line, more...) }

func (s site) pipe(stdin, line string, more ...string) outcome {
	return runWith(s.t.Context(), streams{in: strings.NewReader(stdin)}, s.args(line, more...)...)
}

func startRoute53(t *testing.T, o *route53test.Options) (site, *route53test.Server) {
	t.Helper()
	server := route53test.New(o)
	server.CreateZone("example.com", &route53test.ZoneOptions{ID: zoneID})
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	for name, value := range awsSettings(listener.URL) {
		t.Setenv(name, value)
	}
	return site{t, []string{"--zone", "example.com", "--provider", "route53"}}, server
}

func startCloudDNS(t *testing.T) (site, *clouddnstest.Server) {
	t.Helper()
	server := clouddnstest.New(&clouddnstest.Options{Token: "test", PendingFor: -1})
	server.CreateZone("example.com", &clouddnstest.ZoneOptions{ID: "example-com"})
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	t.Setenv(googleauth.TokenVariable, "test")
	t.Setenv(googleauth.EndpointVariable, listener.URL+"/dns/v1/")
	return site{t, []string{"--zone", "example.com", "--provider", "clouddns", "--project", clouddnstest.Project}}, server
}

func awsSettings(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

func startDNS(t *testing.T, kind rfc2136test.Kind, o *rfc2136test.Options) (site, *rfc2136test.Server) {
	t.Helper()
	server, err := rfc2136test.Start(t.Context(), kind, o)
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	key := tempFile(t, "update.key", server.Key())
	return site{t, []string{"--zone", "example.com", "--provider", "rfc2136", "--server", server.Addr(), "--tsig-key", key}}, server
}

// onEach runs test against an empty zone of each provider.
func onEach(t *testing.T, test func(*testing.T, site)) {
	t.Helper()
	t.Run("route53", func(t *testing.T) {
		s, _ := startRoute53(t, &route53test.Options{Unthrottled: true})
		test(t, s)
	})
	t.Run("clouddns", func(t *testing.T) {
		s, _ := startCloudDNS(t)
		test(t, s)
	})
	t.Run("rfc2136", func(t *testing.T) {
		s, _ := startDNS(t, rfc2136test.Embedded, nil)
		test(t, s)
	})
}

func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

var journalNote = regexp.MustCompile(`(note: the journal, for zonesync undo, is )(.*)`)

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	got = journalNote.ReplaceAllString(got, "${1}JOURNAL")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	assert.Equal(t, readFile(t, path), got)
}

// hosts is a zone file of n sets.
func hosts(n int) string { return fmt.Sprintf("$GENERATE 1-%d h$ 60 A 192.0.2.1\n", n) }
