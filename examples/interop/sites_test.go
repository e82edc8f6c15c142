package interop_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

const zone = "example.com"

// programs is the folder of those that TestMain builds.
var programs string

func TestMain(m *testing.M) {
	logrus.SetOutput(io.Discard)
	var err error
	if programs, err = os.MkdirTemp("", "interop"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs) //nolint:errcheck // it is temporary
	// The webhook is built in its own module, as a user's would be.
	for folder, path := range map[string]string{"../..": "./examples/webhook", ".": "github.com/letsencrypt/pebble/v2/cmd/pebble"} {
		if output, buildErr := exec.Command("go", "-C", folder, "build", "-o", programs, path).CombinedOutput(); buildErr != nil {
			panic(fmt.Sprintf("building %s: %v\n%s", path, buildErr, output))
		}
	}
	m.Run()
}

// A site is a server with the zone, and the ways to reach it.
type site struct {
	t      *testing.T
	client *provider.Client
	// args and env are for the webhook.
	args, env []string
	// onWrite, if set, is called at least once between any two writes of the webhook.
	onWrite atomic.Pointer[func()]

	bind *rfc2136test.Server
	aws  *route53test.Server
}

func (s *site) noteWrite() {
	if watch := s.onWrite.Load(); watch != nil {
		(*watch)()
	}
}

func (s *site) connect(backend provider.Backend, err error) {
	require.NoError(s.t, err)
	s.client, err = provider.NewClient(backend, &provider.Limiter{}, nil)
	require.NoError(s.t, err)
}

func onBIND(t *testing.T, records string) *site {
	server, err := rfc2136test.Start(t.Context(), rfc2136test.BIND, &rfc2136test.Options{Records: records})
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	key, err := rfc2136.ParseKey(server.Key())
	require.NoError(t, err)
	s := &site{t: t, bind: server, env: []string{"ZONESYNC_TSIG_KEY=" + server.Key()}}
	s.connect(rfc2136.New(server.Addr(), zone, &rfc2136.Options{Key: key}))
	s.args = []string{"--provider", "rfc2136", "--server", s.startRelay()}
	return s
}

// startRelay stands before BIND, to see the zone between the messages that go to it.
func (s *site) startRelay() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, listener.Close()) })
	go func() {
		for {
			conn, closed := listener.Accept()
			if closed != nil {
				return
			}
			go s.relay(conn)
		}
	}()
	return listener.Addr().String()
}

func (s *site) relay(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // either side may have gone
	server, err := net.Dial("tcp", s.bind.Addr())
	if err != nil {
		return
	}
	defer server.Close()     //nolint:errcheck // either side may have gone
	go io.Copy(conn, server) //nolint:errcheck // it ends when either side goes
	for length := make([]byte, 2); err == nil; {
		if _, err = io.ReadFull(conn, length); err == nil {
			s.noteWrite()
			_, err = io.Copy(server, io.MultiReader(bytes.NewReader(length), io.LimitReader(conn, int64(binary.BigEndian.Uint16(length)))))
		}
	}
}

func onRoute53(t *testing.T, o *route53test.Options) *site {
	s := &site{t: t, aws: route53test.New(o), args: []string{"--provider", "route53"}}
	s.aws.CreateZone(zone, &route53test.ZoneOptions{MaxSets: 100_000})
	s.aws.Observe(func(route53test.Request) { s.noteWrite() })
	listener := httptest.NewServer(s.aws)
	t.Cleanup(listener.Close)
	s.env = []string{
		"AWS_ENDPOINT_URL=" + listener.URL, "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	s.connect(route53.Open(t.Context(), s.aws.Client(), zone, nil))
	return s
}

func onBoth(t *testing.T, test func(*testing.T, *site)) {
	t.Run("BIND", func(t *testing.T) { test(t, onBIND(t, "")) })
	t.Run("Route 53", func(t *testing.T) { test(t, onRoute53(t, &route53test.Options{Unthrottled: true})) })
}

func (s *site) open(context.Context, changeset.Name) (*provider.Client, error) { return s.client, nil }

// sets returns the text of each set by its key, without the SOA and the NS.
func (s *site) sets() map[string]string {
	live, err := s.client.List(s.t.Context())
	assert.NoError(s.t, err)
	sets := map[string]string{}
	for _, set := range live {
		if key := set.Key(); key.Type != changeset.SOA && key.Type != changeset.NS {
			sets[key.String()] = set.String()
		}
	}
	return sets
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// A process is one of the programs, with nothing of the caller's environment.
type process struct {
	mu  sync.Mutex
	log strings.Builder
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// startProgram returns once the program listens at address.
func startProgram(t *testing.T, name, address string, env, args []string) *process {
	p, cmd := &process{}, exec.CommandContext(t.Context(), filepath.Join(programs, name), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, p, p
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it
		if text := p.String(); t.Failed() {
			t.Log(text[max(len(text)-4000, 0):])
		}
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 20*time.Millisecond)
	return p
}

// startWebhook returns its URL.
func (s *site) startWebhook(args ...string) (string, *process) {
	address := freeAddress(s.t)
	return "http://" + address, startProgram(s.t, "webhook", address, s.env, slices.Concat(s.args, args, []string{"--zone", zone, "--listen", address}))
}
