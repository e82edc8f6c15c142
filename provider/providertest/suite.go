package providertest

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// Options adjusts [Run]. Nil, and each zero field, means the default.
type Options struct {
	// Limiter paces every request of the suite. The default is no limit. Against
	// a real provider, pass the backend's own.
	Limiter *provider.Limiter
	// MaxSets bounds the sets that the cases for paging and for full batches
	// create. The default is 2,000. A limit that takes more sets to reach is
	// not checked.
	MaxSets int
	// AlwaysConditional is for a provider that has no unconditional write. The suite then
	// requires such a write to fail as a conditional one does.
	AlwaysConditional bool
	// Samples returns sets that only this backend has, such as aliases, to be
	// written, read back and deleted. They must lie at or below parent.
	Samples func(parent changeset.Name) []changeset.RRSet
}

func (o Options) withDefaults() Options {
	o.Limiter = cmp.Or(o.Limiter, &provider.Limiter{})
	o.MaxSets = cmp.Or(o.MaxSets, 2000)
	return o
}

// Run checks that a backend keeps the contract of [provider.Backend], by calling
// it directly and through a [provider.Client]. Each case is a subtest, and calls
// newBackend once. To leave a case out, have newBackend skip it by its name.
//
// The zone may be real, in use and the same for all cases. Each case writes only
// at and below a fresh label, "dnsbatch-test-" and random letters, and deletes
// what it wrote even if it fails. The cases run one after another.
//
// Later releases may add cases for what the contract already demands.
func Run(t *testing.T, newBackend func(t *testing.T) provider.Backend, o *Options) {
	t.Helper()
	options := cmp.Or(o, &Options{}).withDefaults()
	if options.MaxSets < 0 {
		t.Fatal("providertest: MaxSets cannot be negative")
	}
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) { c.run(t, newBackend(t), options) })
	}
}

// reporter is the part of [testing.T] that the cases use. The suite's own tests
// pass another, as they expect failures.
type reporter interface {
	Context() context.Context
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

type testCase struct {
	name  string
	check func(*sandbox)
}

func allCases() []testCase {
	return slices.Concat(infoCases(), writeCases(), readCases(), limitCases(), raceCases(), roundTripCases(), clientCases())
}

func (c testCase) run(t reporter, backend provider.Backend, o Options) {
	s := newSandbox(t, backend, o)
	defer s.cleanUp()
	c.check(s)
}
