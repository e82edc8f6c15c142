package reconcile

import (
	"cmp"
	"errors"
	"log/slog"
	"time"
)

// Options adjusts a [Reconciler]. Nil, and each zero field, means the default.
type Options struct {
	// Merge gives a key the union of the values that its sources want, with the lowest
	// TTL. Each source keeps its own status: one whose values make the set too large, or
	// get it refused, fails alone. CNAMEs, aliases and sets with different attributes do
	// not merge, and conflict as they do without it.
	Merge bool
	// DryRun writes nothing. Each change is logged when it is first planned, and its key
	// fails with [ErrDryRun].
	DryRun bool
	// NoDelete leaves the sets that no source wants, even after [Reconciler.Remove]. They
	// keep their markers and hold up no source. The one exception is a set that a wanted
	// one of another type cannot stand beside, as an A that is to become a CNAME.
	NoDelete bool
	// Propagation has statuses say when a key is served by all the zone's servers. The polls are
	// shared by the zone, and hold up no write.
	Propagation bool

	// Debounce is how long the sources must be quiet before a write, so that a
	// burst fills its batches. The default is half a second.
	Debounce time.Duration
	// MaxDelay bounds that wait under constant churn. The default is 5 seconds.
	MaxDelay time.Duration
	// DriftPeriod is the time between reads of a zone, give or take 25%. The
	// default is 10 minutes.
	DriftPeriod time.Duration
	// FullReadPeriod is the time, and up to 25% more, after which such a read takes
	// the whole zone even where the server can send the changes. The default is a day.
	FullReadPeriod time.Duration
	// ReadTimeout bounds one read, with all its pages, as provider.Snapshot's
	// does. The default is 10 minutes.
	ReadTimeout time.Duration
	// The wait before a zone, a read or a refused key is tried again doubles from
	// MinBackoff, 5 seconds by default, up to MaxBackoff, 5 minutes by default.
	// Jitter takes up to half of it away. When many keys are refused they take turns,
	// every 4 seconds or every MaxBackoff if that is less, so each may wait longer.
	MinBackoff, MaxBackoff time.Duration
	// Grace is how long a write in flight may go on once Start's context has ended,
	// so that its outcome is known. No other write starts. The default is 5 seconds, and
	// a negative one is none.
	Grace time.Duration
	// Logger gets writes, failures and held deletions, and at the debug level every
	// key that is written. The default logs nothing.
	Logger *slog.Logger
}

var errNoPropagation = errors.New("set Options.Propagation to learn what is served")

func (o Options) withDefaults() (Options, error) {
	if min(o.Debounce, o.MaxDelay, o.DriftPeriod, o.FullReadPeriod, o.ReadTimeout, o.MinBackoff, o.MaxBackoff) < 0 {
		return o, errors.New("reconciler options cannot be negative")
	}
	o.Debounce = cmp.Or(o.Debounce, 500*time.Millisecond)
	o.MaxDelay = cmp.Or(o.MaxDelay, max(5*time.Second, o.Debounce))
	o.DriftPeriod = cmp.Or(o.DriftPeriod, 10*time.Minute)
	o.MinBackoff = cmp.Or(o.MinBackoff, 5*time.Second)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, max(5*time.Minute, o.MinBackoff))
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o, nil
}
