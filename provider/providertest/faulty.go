package providertest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A Request is a call that a [Faulty] shows to its hook. One field is not nil.
// The hook must not modify it.
type Request struct {
	// List is set for a read.
	List *provider.ListRequest
	// Submit is set for a write.
	Submit *provider.SubmitRequest
}

// A Fault says how to mishandle a request. The zero Fault forwards it.
type Fault struct {
	// Err is returned to the caller. By itself it means that the request is not
	// forwarded. With the fields below it replaces their default error. One with an
	// UnprovenKind, and LoseReply, is a forwarder that has lost the reply.
	Err error
	// LoseReply forwards the request and discards the answer. The default error
	// matches [io.ErrUnexpectedEOF].
	LoseReply bool
	// Delay, if positive, and Release, if not nil, hold a write back. The caller
	// gets its error at once, by default an [os.ErrDeadlineExceeded]. The write
	// is forwarded when Delay has passed or Release is closed, whichever comes
	// first, even if the caller's context has ended. A read just gets the error.
	Delay   time.Duration
	Release <-chan struct{}
}

var (
	errLostReply = fmt.Errorf("injected loss of the reply: %w", io.ErrUnexpectedEOF)
	errTimeout   = fmt.Errorf("injected delay: %w", os.ErrDeadlineExceeded)
)

func (f Fault) holds() bool { return f.Delay > 0 || f.Release != nil }

// A Faulty is a backend that injects faults into another. It is safe for
// concurrent use. Make one with [NewFaulty]. It works under testing/synctest if
// each [Fault.Release] is made inside the bubble.
type Faulty struct {
	backend provider.Backend
	hook    func(context.Context, Request) Fault

	mu sync.Mutex
	// held has a channel for each write that is held back, closed when it ends.
	held map[chan struct{}]context.CancelFunc
}

// NewFaulty returns backend with hook deciding the fate of every List and
// Submit. The hook gets the call's context. It may block, and may run for
// several calls at once. A nil hook injects nothing.
func NewFaulty(backend provider.Backend, hook func(context.Context, Request) Fault) *Faulty {
	if hook == nil {
		hook = func(context.Context, Request) Fault { return Fault{} }
	}
	return &Faulty{backend: backend, hook: hook, held: map[chan struct{}]context.CancelFunc{}}
}

// Info implements [provider.Backend].
func (f *Faulty) Info() provider.Info { return f.backend.Info() }

// List implements [provider.Backend].
func (f *Faulty) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	return mishandle(f.hook(ctx, Request{List: &request}), func() (provider.Page, error) {
		return f.backend.List(ctx, request)
	})
}

// Submit implements [provider.Backend].
func (f *Faulty) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	fault := f.hook(ctx, Request{Submit: &request})
	if fault.holds() {
		f.hold(ctx, request, fault)
	}
	return mishandle(fault, func() (provider.Receipt, error) { return f.backend.Submit(ctx, request) })
}

// Wait returns when every write that is being held back has been forwarded and
// answered.
func (f *Faulty) Wait() {
	for done := range f.pending() {
		<-done
	}
}

// Drop abandons the writes that are being held back, and returns when their
// goroutines are done. A test that holds writes back ends with Drop or
// [Faulty.Wait].
func (f *Faulty) Drop() {
	pending := f.pending()
	for _, cancel := range pending {
		cancel()
	}
	for done := range pending {
		<-done
	}
}

func (f *Faulty) pending() map[chan struct{}]context.CancelFunc {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.held)
}

func mishandle[Answer provider.Page | provider.Receipt](fault Fault, forward func() (Answer, error)) (Answer, error) {
	var none Answer
	switch {
	case fault.holds():
		return none, cmp.Or(fault.Err, errTimeout)
	case fault.LoseReply:
		_, _ = forward()
		return none, cmp.Or(fault.Err, errLostReply)
	case fault.Err != nil:
		return none, fault.Err
	}
	return forward()
}

func (f *Faulty) hold(ctx context.Context, request provider.SubmitRequest, fault Fault) {
	request.Batch = cloneBatch(request.Batch) // the caller may reuse its own
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var due <-chan time.Time
	if fault.Delay > 0 {
		due = time.After(fault.Delay)
	}
	done := make(chan struct{})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.held[done] = cancel
	go func() {
		select {
		case <-due:
		case <-fault.Release:
		case <-ctx.Done():
		}
		if ctx.Err() == nil {
			_, _ = f.backend.Submit(ctx, request) // nobody is left to hear the answer
		}
		cancel()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.held, done)
		close(done)
	}()
}

func cloneBatch(batch changeset.Batch) changeset.Batch {
	batch = slices.Clone(batch)
	for i := range batch {
		g := &batch[i]
		g.Changes, g.Guards, g.After = slices.Clone(g.Changes), slices.Clone(g.Guards), slices.Clone(g.After)
	}
	return batch
}
