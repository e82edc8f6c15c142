package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// Options adjusts a [Client]. Nil, and each zero field, means the default.
type Options struct {
	// MaxAttempts bounds the tries in a row that end in a fault: no connection,
	// a server error or a timeout. The default is 5.
	MaxAttempts int
	// MaxBusyAttempts bounds the tries in a row that are throttled, and those of
	// [Client.Update], or of a shared set, that meet a conflict. The default is 20.
	MaxBusyAttempts int
	// The wait between tries doubles from MinBackoff, 250 ms by default, up to
	// MaxBackoff, 20 s by default. Jitter takes up to half of it away.
	MinBackoff, MaxBackoff time.Duration
	// MaxSets bounds a listing from an endless server. The default is 4 million. Their values
	// may take 256 MiB, and more in proportion if it is raised.
	MaxSets int
	// BreakGroups is [changeset.SplitOptions.BreakGroups].
	BreakGroups bool
	// OnRequest is called after every request, from the goroutine that made it,
	// which for a request that can be shared is the client's own. Other callers wait
	// for it, so it must be quick, and must not write through the client. Package metrics is built on it.
	OnRequest func(RequestEvent)
}

const defaultMaxSets = 4_000_000

func (o Options) withDefaults() Options {
	o.MaxAttempts = cmp.Or(o.MaxAttempts, 5)
	o.MaxBusyAttempts = cmp.Or(o.MaxBusyAttempts, 20)
	o.MinBackoff = cmp.Or(o.MinBackoff, 250*time.Millisecond)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, max(20*time.Second, o.MinBackoff))
	o.MaxSets = cmp.Or(o.MaxSets, defaultMaxSets)
	return o
}

func (o *Options) limits() sched.Limits {
	return sched.Limits{Backoff: sched.Backoff{Min: o.MinBackoff, Max: o.MaxBackoff}, Attempts: o.MaxAttempts, BusyAttempts: o.MaxBusyAttempts}
}

// A RequestKind says what a request was for.
type RequestKind string

// The kinds of request.
const (
	ReadRequest  RequestKind = "read"
	WriteRequest RequestKind = "write"
	PollRequest  RequestKind = "poll"
)

// A RequestEvent describes one request to [Options.OnRequest].
type RequestEvent struct {
	// Context is the request's, for tracing. It has the values of the caller's or, if several
	// callers share the request, of the first one's. It may have ended.
	Context context.Context
	// Client made the request, Zone is its zone, and Kind what the request was for.
	Client *Client
	Zone   changeset.Name
	Kind   RequestKind
	// Waited is the time spent in the limiter, and Took the time after that.
	Waited, Took time.Duration
	// Cost and Fill, from 0 to 1, are those of a write's batch.
	Cost changeset.Cost
	Fill float64
	// Err is the backend's error. It matches [ErrThrottled] after throttling.
	Err error
}

// A Client reads and changes one zone. Make one with [NewClient].
//
// It is safe for concurrent use, and best shared: concurrent calls share their
// writes, their reads of single names and their polls for propagation. A call that
// is alone waits for no other. An idle Client has no goroutine and needs no closing.
type Client struct {
	backend Backend
	info    Info
	limiter *Limiter
	options Options
	// listRequests is what the last whole listing took.
	listRequests atomic.Int64
	// random, if not nil, replaces the global source of jitter.
	random func() float64

	writer         *writer
	reader, lister reader
	writes         writeLog
	updates        updateQueues
	gathering      gathering
	room           room
	trouble        trouble
}

var errZeroClient = errors.New("make a Client with NewClient")

// NewClient returns a client whose every request passes limiter. To run without
// limits, pass &Limiter{}. NewClient makes no request.
func NewClient(backend Backend, limiter *Limiter, o *Options) (*Client, error) {
	options := *cmp.Or(o, &Options{})
	switch {
	case backend == nil:
		return nil, errors.New("no backend")
	case backend.Info().Zone.IsZero():
		return nil, errors.New("the backend names no zone")
	case limiter == nil:
		return nil, errors.New("no limiter: pass the backend's NewLimiter(), or &provider.Limiter{} to run without limits")
	case min(options.MaxAttempts, options.MaxBusyAttempts, options.MaxSets) < 0 || min(options.MinBackoff, options.MaxBackoff) < 0:
		return nil, errors.New("client options cannot be negative")
	}
	c := &Client{backend: backend, info: backend.Info(), limiter: limiter, options: options.withDefaults()}
	c.writer = newWriter(c)
	c.reader.client, c.reader.patience = c, time.Second
	c.lister.client, c.lister.patience = c, math.MaxInt64
	c.writes.client = c
	c.updates.client, c.updates.waiting = c, map[mergeKey][]*update{}
	if quota := c.info.Quota; quota != nil {
		c.room.sets, c.room.limit = quota.Sets, quota.Limit
	}
	c.listRequests.Store(int64(max(c.info.ListRequests, 1)))
	return c, nil
}

// Zone returns the name of the client's zone.
func (c *Client) Zone() changeset.Name { return c.info.Zone }

func (c *Client) jitter() float64 {
	if c.random != nil {
		return c.random()
	}
	return rand.Float64()
}

// delay returns the wait after the nth failure in a row.
func (c *Client) delay(n int, err error) time.Duration {
	return c.options.limits().Wait(n, classify(err), c.jitter())
}

// waitAfterConflict waits before a read that follows a conflict.
func (c *Client) waitAfterConflict(ctx context.Context, race *sched.Race) error {
	return sleep(ctx, race.Wait(c.options.limits().Backoff, c.jitter()))
}

// observe makes a request that has passed the limiter, which it entered at queued.
func (c *Client) observe(event *RequestEvent, queued time.Time, request func() error) error {
	start := time.Now()
	event.Err = request()
	c.trouble.note(event.Err)
	if isKind(event.Err, ErrThrottled) {
		c.limiter.slowDown()
	}
	if c.options.OnRequest != nil {
		event.Client, event.Zone, event.Waited, event.Took = c, c.info.Zone, start.Sub(queued), time.Since(start)
		c.options.OnRequest(*event)
	}
	return event.Err
}

// retryRead makes a request that is safe to repeat whatever became of it.
func (c *Client) retryRead(ctx context.Context, kind RequestKind, request func(context.Context) error) error {
	var tries sched.Attempts
	for {
		queued := time.Now()
		if err := c.limiter.waitRequest(ctx); err != nil {
			return err
		}
		err := c.observe(&RequestEvent{Context: ctx, Kind: kind}, queued, func() error { return request(ctx) })
		reply := classify(err)
		if !reply.MayPass() {
			return err
		}
		if tooMany := tries.Count(reply, c.options.limits()); tooMany != nil && ctx.Err() == nil {
			return tooMany
		}
		if ended := sleep(ctx, c.delay(tries.Total(), err)); ended != nil {
			return interrupted(ended, err)
		}
	}
}

// interrupted joins the end of a context with any error that was being retried.
func interrupted(ended, last error) error {
	if last == nil {
		return ended
	}
	if errors.Is(last, ended) {
		return last
	}
	return fmt.Errorf("%w, after: %w", ended, last)
}
