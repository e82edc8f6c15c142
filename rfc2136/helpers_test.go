package rfc2136_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	zone  = changeset.MustParseName("example.com")
	force = changeset.Policy{Prune: &changeset.Prune{Force: true}, ApexNS: true}
	real3 = []rfc2136test.Kind{rfc2136test.BIND, rfc2136test.Knot, rfc2136test.PowerDNS}
	ds    = "DS 1 13 2 " + strings.Repeat("ab", 32)
)

// parse reads zone-file text.
func parse(t *testing.T, text string) []changeset.RRSet {
	t.Helper()
	sets, _, err := zonefile.Read(zone, []zonefile.File{{Name: "text", Reader: strings.NewReader("$TTL 300\n" + text)}}, &zonefile.Options{AllowEmpty: true})
	require.NoError(t, err)
	return sets
}

// lines repeats a format that takes a number.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

// A served zone, with a client.
type served struct {
	*provider.Client
	t       *testing.T
	server  *rfc2136test.Server
	backend *rfc2136.Backend
}

func serve(t *testing.T, kind rfc2136test.Kind, o *rfc2136test.Options) *served {
	t.Helper()
	server, err := rfc2136test.Start(t.Context(), kind, o)
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return (&served{t: t, server: server}).with("example.com", server.Key(), rfc2136.Options{})
}

// with returns another client for the same server.
func (s *served) with(zone, keyText string, o rfc2136.Options) *served {
	s.t.Helper()
	other := &served{t: s.t, server: s.server}
	var err error
	if keyText != "" {
		o.Key, err = rfc2136.ParseKey(keyText)
		require.NoError(s.t, err)
	}
	if o.Dial == nil {
		o.Dial = s.server.Dial
	}
	other.backend, err = rfc2136.New(s.server.Addr(), zone, &o)
	require.NoError(s.t, err)
	other.Client, err = provider.NewClient(other.backend, rfc2136.NewLimiter(), &provider.Options{MinBackoff: time.Millisecond})
	require.NoError(s.t, err)
	return other
}

// onEveryServer runs test on the embedded server and the three real ones, and
// if signedToo on those again with DNSSEC.
func onEveryServer(t *testing.T, signedToo bool, o rfc2136test.Options, test func(*testing.T, *served)) {
	for _, kind := range append([]rfc2136test.Kind{rfc2136test.Embedded}, real3...) {
		for _, signed := range []bool{false, true} {
			if o := o; !signed || signedToo && kind != rfc2136test.Embedded {
				o.Signed = signed
				t.Run(fmt.Sprintf("%s signed=%t", kind, signed), func(t *testing.T) {
					t.Parallel()
					test(t, serve(t, kind, &o))
				})
			}
		}
	}
}

func (s *served) plan(text string, p changeset.Policy) changeset.Changeset {
	s.t.Helper()
	plan, err := s.Plan(s.t.Context(), parse(s.t, text), p)
	require.NoError(s.t, err)
	return plan
}

func (s *served) apply(plan changeset.Changeset) (provider.Report, error) {
	return s.Apply(s.t.Context(), plan, nil)
}

// records transfers the zone without the backend, less what the server or an owner adds.
func (s *served) records() []string {
	s.t.Helper()
	records, err := s.server.Records(s.t.Context())
	require.NoError(s.t, err)
	return slices.DeleteFunc(records, addedRecord.MatchString)
}

var addedRecord = regexp.MustCompile(`\._dnsbatch\.| IN (SOA|RRSIG|NSEC3?|NSEC3PARAM|C?DNSKEY|CDS|TYPE65534) `)

const defaultNS = "@ NS ns.invalid.\n"

// requireZone takes the default apex NS for granted unless text has its own.
func (s *served) requireZone(text string, context ...any) {
	s.t.Helper()
	if !strings.HasPrefix(text, "@") {
		text = defaultNS + text
	}
	want, err := rfc2136test.Normalize("example.com", "$TTL 300\n"+text)
	require.NoError(s.t, err)
	require.Equal(s.t, want, s.records(), context...)
}

// converge requires that the zone becomes text and stays so, and returns the
// messages that it took.
func (s *served) converge(text string, p changeset.Policy) int {
	s.t.Helper()
	plan := s.plan(text, p)
	report, err := s.apply(plan)
	require.NoError(s.t, err, "%s", plan)
	s.requireZone(text, "after %s", plan)
	require.Empty(s.t, s.plan(text, p).String(), "the second plan")
	return report.Requests
}
