package rfc2136test

import (
	"context"
	"fmt"
	"sync"
)

// Op says what a request asks for.
type Op int

const (
	// Query is an ordinary query.
	Query Op = iota
	// Update is an UPDATE with at least one record in its update section.
	Update
	// Probe is an UPDATE with prerequisites only, or with nothing.
	Probe
	// AXFR is a request for the whole zone.
	AXFR
	// IXFR is a request for the changes since a serial.
	IXFR
)

// String returns the name of the operation's constant.
func (o Op) String() string {
	switch o {
	case Query:
		return "Query"
	case Update:
		return "Update"
	case Probe:
		return "Probe"
	case AXFR:
		return "AXFR"
	case IXFR:
		return "IXFR"
	}
	return fmt.Sprintf("Op(%d)", int(o))
}

// Request describes a message that the embedded server has received.
type Request struct {
	// Op is what the message asks for.
	Op Op
	// Size is its length in bytes, TSIG included.
	Size int
	// Names are the owner names in an UPDATE's prerequisites and updates, or
	// else the name asked for: lower case, absolute, sorted and distinct.
	Names []string
}

// Fault says how to mishandle a request. The zero value handles it properly.
// Fields can be combined.
type Fault struct {
	// Rcode, if not zero, is the answer, and the request is not carried out.
	// BADSIG, BADKEY and BADTIME (16 to 18) go as NOTAUTH with that TSIG error.
	Rcode int
	// AfterApply carries the request out in spite of Rcode, as if a secondary had
	// forwarded it and lost the primary's reply.
	AfterApply bool
	// Ignore answers NOERROR without carrying the request out.
	Ignore bool
	// Drop closes the connection without carrying the request out.
	Drop bool
	// LoseReply carries the request out, then closes the connection.
	LoseReply bool
	// Unsigned leaves the TSIG off the reply.
	Unsigned bool
	// BadSignature signs the reply with the wrong secret.
	BadSignature bool
	// After delays LoseReply, Unsigned and BadSignature until this many records
	// of a transfer have been sent properly, or all but the last if it is
	// shorter. So Fault{LoseReply: true, After: 10} cuts a transfer part-way.
	After int
}

// Counts counts what the embedded server has received, whatever it answered.
type Counts struct {
	// Updates, Probes, Queries, AXFRs and IXFRs count the requests of each [Op].
	Updates, Probes, Queries, AXFRs, IXFRs int
	// Transferred counts the records sent in transfers, SOAs included.
	Transferred int
}

// Intercept makes the embedded server ask f what to do with each request that
// it can parse. It replaces any earlier f; nil removes it. Real servers never
// call f.
//
// Calls for different connections are concurrent. f may call any method but
// [Server.Close], and may block to make the server slow: its context ends when
// the connection or the server closes. The request is still carried out then,
// unless the Fault says otherwise.
func (s *Server) Intercept(f func(context.Context, Request) Fault) {
	s.hooks.mu.Lock()
	defer s.hooks.mu.Unlock()
	s.hooks.intercept = f
}

// Observe makes the embedded server call f after each successful [Update] and
// before the reply, with the zone as that update left it, in the form of
// [Server.Records]. That costs a pass over the zone for each update. It
// replaces any earlier f; nil removes it. Real servers never call f.
//
// Calls for different connections are concurrent.
func (s *Server) Observe(f func(records []string)) {
	s.hooks.mu.Lock()
	defer s.hooks.mu.Unlock()
	s.hooks.observe = f
}

// Counts returns the embedded server's counters. For a real server they are zero.
func (s *Server) Counts() Counts {
	s.hooks.mu.Lock()
	defer s.hooks.mu.Unlock()
	return s.hooks.counts
}

// ResetCounts sets the counters to zero.
func (s *Server) ResetCounts() {
	s.hooks.mu.Lock()
	defer s.hooks.mu.Unlock()
	s.hooks.counts = Counts{}
}

// hooks is what a test has attached to the embedded server.
type hooks struct {
	mu        sync.Mutex
	counts    Counts
	intercept func(context.Context, Request) Fault
	observe   func([]string)
}

// received counts a request and returns its fate.
func (h *hooks) received(ctx context.Context, req *request) Fault {
	h.mu.Lock()
	switch req.op {
	case Query:
		h.counts.Queries++
	case Update:
		h.counts.Updates++
	case Probe:
		h.counts.Probes++
	case AXFR:
		h.counts.AXFRs++
	case IXFR:
		h.counts.IXFRs++
	}
	intercept := h.intercept
	h.mu.Unlock()
	if intercept == nil {
		return Fault{}
	}
	return intercept(ctx, req.describe())
}

func (h *hooks) transferred(records int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts.Transferred += records
}

func (h *hooks) observer() func([]string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.observe
}
