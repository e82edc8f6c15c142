package providertest

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A recorder keeps a case's failures from the test that expects them.
type recorder struct {
	*testing.T
	mu       sync.Mutex
	failures []string
	skipped  bool
}

func (r *recorder) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *recorder) Skipf(string, ...any) {
	r.skipped = true
	runtime.Goexit()
}

func record(t *testing.T, c testCase, backend provider.Backend, o Options) *recorder {
	r := &recorder{T: t}
	o.MaxSets = 40
	var wg sync.WaitGroup
	wg.Go(func() { c.run(r, backend, o.withDefaults()) })
	wg.Wait()
	return r
}

func caseNamed(t *testing.T, name string) testCase {
	cases := allCases()
	i := slices.IndexFunc(cases, func(c testCase) bool { return c.name == name })
	require.GreaterOrEqual(t, i, 0, "no case is named %s", name)
	return cases[i]
}

func TestBrokenBackendsFail(t *testing.T) {
	for _, mutation := range mutations {
		t.Run(mutation.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, m := caseNamed(t, mutation.caughtBy), newMutant()
				require.Empty(t, record(t, c, m, Options{}).failures, "before the mutation")

				mutation.mutate(m)
				failures := record(t, c, m, Options{}).failures

				require.NotEmpty(t, failures)
				assert.NotContains(t, failures[0], "cleaning up", "the case itself must notice")
				t.Log(failures[0])
			})
		})
	}
}

func TestCorrectDeltasPass(t *testing.T) {
	m := newMutant()
	deltas(func(*provider.Page) {})(m)
	r := record(t, caseNamed(t, "List/Delta"), m, Options{})
	assert.Empty(t, r.failures)
	assert.False(t, r.skipped)
}

func TestFailedCaseCleansUp(t *testing.T) {
	m := newMutant()
	r := record(t, testCase{check: func(s *sandbox) {
		s.write(nil, s.a("unmarked", 1))
		s.converge([]changeset.RRSet{s.a("marked", 1)}, s.policy(s.owner(0)))
		s.Fatalf("on purpose")
	}}, m, Options{})
	assert.Equal(t, []string{"on purpose"}, r.failures)
	assert.Empty(t, m.Sets())
}

func TestFenceKeepsWritesInTheSandbox(t *testing.T) {
	m := newMutant()
	theirs := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	m.Put(theirs)
	r := record(t, testCase{check: func(s *sandbox) {
		s.converge(nil, changeset.Policy{Prune: &changeset.Prune{Force: true}})
	}}, m, Options{})
	assert.Contains(t, strings.Join(r.failures, "\n"), "the suite does not write www.example.com. A")
	assert.Equal(t, []changeset.RRSet{theirs}, m.Sets())
}

// The provider here has the limiter's own buckets and one spare token in each.
func TestEveryRequestIsPaced(t *testing.T) {
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter := &provider.Limiter{Requests: rate.NewLimiter(100, 1), Writes: rate.NewLimiter(2, 1), Changes: rate.NewLimiter(4, 10)}
				requests, writes, changes := rate.NewLimiter(100, 2), rate.NewLimiter(2, 2), rate.NewLimiter(4, 11)
				backend := NewFaulty(newMutant(), func(_ context.Context, r Request) Fault {
					assert.True(t, requests.Allow(), "requests")
					if r.Submit != nil {
						assert.True(t, writes.Allow(), "writes")
						assert.True(t, changes.AllowN(time.Now(), len(r.Submit.Batch.Changes())), "changes")
					}
					return Fault{}
				})
				assert.Empty(t, record(t, c, backend, Options{Limiter: limiter}).failures)
			})
		})
	}
}

func TestThrottlingIsNoFailure(t *testing.T) {
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				quota := rate.NewLimiter(1, 2)
				backend := NewFaulty(newMutant(), func(context.Context, Request) Fault {
					if quota.Allow() {
						return Fault{}
					}
					return Fault{Err: &provider.Error{Kind: provider.ErrThrottled}}
				})
				assert.Empty(t, record(t, c, backend, Options{}).failures)
			})
		})
	}
}
