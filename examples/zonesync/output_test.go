package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// rejectName has the server refuse every write that touches name.
func rejectName(server *route53test.Server, name, message string) {
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		for _, c := range r.Changes {
			if *c.ResourceRecordSet.Name == name {
				return &route53test.Fault{Code: "InvalidChangeBatch", Message: message}
			}
		}
		return nil
	})
}

func TestGolden(t *testing.T) {
	const before = "same A 192.0.2.1\nold TXT bye\nweb 60 A 192.0.2.1\nweb 60 A 192.0.2.2\n"
	const after = "same A 192.0.2.1\nweb 300 A 192.0.2.2\nweb 300 A 192.0.2.3\nnew MX 10 same\ntheirs A 192.0.2.9\nbad A 192.0.2.4\n"
	for name, tt := range map[string]struct {
		stdin, line string
		terminal    bool
	}{
		"samples":     {"", "plan " + sampleZone + " " + sampleJSON, false},
		"plan":        {after, "plan --prune -", false},
		"plan-colour": {after, "plan --prune -", true},
		"plan-json":   {after, "plan --prune --json -", false},
		"guard":       {"new 60 A 192.0.2.1\n", "plan --prune -", false},
		"apply":       {after, "apply --prune -", false},
		"apply-json":  {after, "apply --prune --json -", false},
		"purge":       {"", "purge --owner them", false},
		"export":      {"", "export", false},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := startRoute53(t, nil)
			s.pipe(before, "apply -").is(t, 0)
			s.pipe("theirs A 192.0.2.8\n", "apply --owner them -").is(t, 0)
			rejectName(server, "bad.example.com.", "[RRSet with DNS name bad.example.com. is not permitted in zone example.com.]")
			got := runWith(t.Context(), streams{in: strings.NewReader(tt.stdin), outTerminal: tt.terminal}, s.args(tt.line)...)
			text := regexp.MustCompile(`gen=\d{10}`).ReplaceAllString(got.String(), "gen=N") // each apply draws its own
			golden(t, name, strings.ReplaceAll(text, "\x1b", "ESC"))
		})
	}
}

func TestJSONHoldsTheSavedPlan(t *testing.T) {
	s, _ := startRoute53(t, nil)
	path := filepath.Join(t.TempDir(), "plan")
	var document struct{ Plan json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(s.run("plan --json", "--out", path, sampleJSON).is(t, 0).out), &document))
	assert.JSONEq(t, readFile(t, path), string(document.Plan))
}

func TestNoColor(t *testing.T) {
	s, _ := startRoute53(t, nil)
	t.Setenv("NO_COLOR", "1")
	got := runWith(t.Context(), streams{outTerminal: true, errTerminal: true}, s.args("plan", sampleZone)...)
	assert.Equal(t, s.run("plan", sampleZone), got)
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const controls = "\x1b\a\x7f\u009b\u202e\r"
	s, server := startRoute53(t, nil)
	require.NoError(t, server.Put(zoneID, types.ResourceRecordSet{
		Name: new("w.example.com."), Type: "A", TTL: new(int64(60)), Weight: new(int64(1)),
		SetIdentifier: new("id\x7f\u009b\u202e"), ResourceRecords: []types.ResourceRecord{{Value: new("192.0.2.1")}},
	}))
	rejectName(server, "h1.example.com.", "no\u009b31m\r\nResult: forged")
	file := hosts(1) + "t TXT \"\\027[2J\\007\u009b\"\n"
	for name, got := range map[string]outcome{
		"records":     s.pipe(file, "plan --prune --force -"),
		"JSON plan":   s.pipe(file, "plan --prune --force --json -"),
		"server":      s.pipe(file, "apply -"),
		"JSON report": s.pipe(file, "apply --json -"),
		"export":      s.run("export"),
		"JSON export": s.run("export --json"),
		"bad line":    s.pipe("a \x1b[2J\a\u009b x\n", "plan -"),
		"file name":   s.run("plan", controls),
		"flag":        s.run("plan", "--"+controls),
	} {
		assert.False(t, strings.ContainsAny(got.String(), controls), "%s: %q", name, got)
		assert.NotContains(t, got.String(), "\nResult: forged", name)
	}
	s.pipe(s.run("export --json").out, "plan --prune --detailed-exitcode -").is(t, 0)
}

func TestFailedOutputIsAnError(t *testing.T) {
	s, server := startRoute53(t, nil)
	r, w := io.Pipe()
	require.NoError(t, r.CloseWithError(errors.New("disk full")))
	for _, line := range []string{"export", "plan --detailed-exitcode " + sampleZone, "apply " + sampleZone} {
		runWith(t.Context(), streams{out: w}, s.args(line)...).is(t, 1, "standard output: disk full")
	}
	assert.Zero(t, server.Counts().Accepted)
}

func TestProgressLines(t *testing.T) {
	s, _ := startRoute53(t, nil)
	got := s.pipe(hosts(1200), "apply -").is(t, 0)
	assert.Contains(t, got.err, "progress: 1000/1200 keys")
	assert.NotContains(t, got.err, "\r")
	assert.NotContains(t, got.out, "progress")
}

func TestProgressBar(t *testing.T) {
	for _, isTerminal := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			m := newConsole(streams{out: io.Discard, err: &out, errTerminal: isTerminal}).startMeter("", nil)
			m.followKeys(true, 0)(provider.Progress{Done: 25, Total: 100, Wait: 10 * time.Second, LeastTime: 90 * time.Second})
			<-time.After(time.Second)
			m.followZones("read", 0)(100, 400)
			<-time.After(logEvery)
			m.stop()
			assert.Contains(t, out.String(), "25/100 keys, at least 1m30s left, waiting 10s (rate limit or retry)")
			assert.Contains(t, out.String(), "read 100/400 zones")
			assert.Equal(t, isTerminal, strings.Contains(out.String(), "zones [--"))
			assert.Equal(t, isTerminal, strings.HasSuffix(out.String(), "\r"), "a bar is erased")
		})
	}
}

// closingPipe takes one write, as "head -1" does.
type closingPipe struct{ isClosed bool }

func (p *closingPipe) Write(data []byte) (int, error) {
	if p.isClosed {
		return 0, io.ErrClosedPipe
	}
	p.isClosed = true
	return len(data), nil
}

func TestALostOutputHidesNothing(t *testing.T) {
	s, server := startRoute53(t, nil)
	rejectName(server, "h2.example.com.", "not here")
	apply := func(out io.Writer, n int, line string) outcome {
		return runWith(t.Context(), streams{in: strings.NewReader(hosts(n)), out: out}, s.args(line)...)
	}
	apply(&closingPipe{}, 500, "apply -").is(t, 1, "closed pipe", "nothing was changed")
	assert.Len(t, server.Sets(zoneID), 2)
	apply(&closingPipe{}, 2, "apply -").is(t, 1, "Result: 1 applied, 1 failed", "error: h2.example.com. A failed", "closed pipe")
	apply(&closingPipe{isClosed: true}, 4, "apply --json -").is(t, 1, "Result: 2 applied, 1 failed", "closed pipe")
}

func TestSlowReadsSayWhy(t *testing.T) {
	s, server := startRoute53(t, nil)
	var listings atomic.Int32
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.Action == route53test.ListResourceRecordSets && listings.Add(1) == 1 {
			return &route53test.Fault{Code: "Throttling"}
		}
		return nil
	})
	s.run("export").is(t, 0, "reading example.com., 1 request", "retry 1, after: ", "Rate exceeded")
}
