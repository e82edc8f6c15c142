package provider

import (
	"errors"
	"net"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// The kinds of [Error], by what a client does about them.
var (
	// ErrThrottled asks for the same request again, later and at a slower pace.
	ErrThrottled = errors.New("throttled")
	// ErrUnavailable means that the request never reached the provider. The
	// client sends it again.
	ErrUnavailable = errors.New("unavailable")

	// ErrConflict means that the zone has changed since it was read. The client
	// finds the groups at fault and sends the rest. It is [changeset.ErrConflict].
	ErrConflict = changeset.ErrConflict
	// ErrRejected means that the provider will not take some of the records.
	// The client finds the groups at fault and sends the rest.
	ErrRejected = errors.New("rejected")
	// ErrDenied means that rights are missing, perhaps only for some records.
	// The client finds the groups at fault and sends the rest.
	ErrDenied = errors.New("denied")
	// ErrTooLarge means that the request passed a limit. The client halves the
	// batch. It is [changeset.ErrTooLarge].
	ErrTooLarge = changeset.ErrTooLarge
	// ErrZoneFull means that the zone has reached its quota of sets. The client sends
	// the plan's deletions with the creations that they make room for, and goes on with
	// the groups that add no set.
	ErrZoneFull = errors.New("zone full")

	// ErrUnusable means wrong credentials or a wrong zone. The client stops.
	ErrUnusable = errors.New("unusable")
	// ErrNeedsZone means that a name cannot be read by itself. The client lists
	// the whole zone instead.
	ErrNeedsZone = errors.New("needs a listing of the whole zone")
)

// ErrNoZone is the cause of an [ErrUnusable] for a zone that the provider does not have.
var ErrNoZone = errors.New("no such zone")

// ErrNotPropagated is what [Client.Apply] returns when it could not confirm in
// time that every server has the changes, or had nothing to poll because the
// last write's reply was lost. The keys are applied all the same.
var ErrNotPropagated = errors.New("propagation not confirmed")

// ErrWithdrawn is the error of a key that [ApplyOptions.Withdraw] has taken back.
var ErrWithdrawn = errors.New("withdrawn")

// An Error is a backend's promise that a request changed nothing. Any other
// error from a write leaves its outcome unknown.
type Error struct {
	// Kind is one of this package's kinds. Without it the Error promises nothing.
	Kind error
	// Err is the cause, in the provider's words where it gave any.
	Err error
	// Keys has the keys at fault, if the provider named any, each with its own
	// part of the cause or with nil. A part that is itself an Error may have
	// another Kind. Without Keys the client must search.
	Keys map[changeset.Key]error
	// RetryAfter is how long the provider asked the client to wait. The client
	// waits at most two minutes, or its MaxBackoff if that is longer.
	RetryAfter time.Duration
	// Transient marks a rejection that may be no fault of the records, so that
	// even a single group is worth sending again. With [ErrUnusable] it marks a cause
	// that may pass, such as credentials that could not be fetched, and the client
	// tries as often as after [ErrUnavailable] before it stops.
	Transient bool
	// UnprovenKind takes the place of Kind in a refusal that a write may have got
	// although it landed. It needs [Info.Confirms]. The client asks for the zone's
	// state, and takes it for the Kind if the write has changed nothing.
	UnprovenKind error
}

// Error returns the kind and the cause.
func (e *Error) Error() string {
	switch {
	case e.Kind == nil && e.Err == nil:
		return "provider error"
	case e.Err == nil:
		return e.Kind.Error()
	case e.Kind == nil || errors.Is(e.Err, e.Kind):
		return e.Err.Error()
	}
	return e.Kind.Error() + ": " + e.Err.Error()
}

// Unwrap returns the kind and the cause, for [errors.Is] and [errors.As].
func (e *Error) Unwrap() []error {
	var errs []error
	for _, err := range []error{e.Kind, e.Err} {
		if err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// classified returns err's Error, or nil if err promises nothing.
func classified(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok && e.Kind != nil {
		return e
	}
	return nil
}

func isKind(err, kind error) bool {
	e := classified(err)
	return e != nil && errors.Is(e.Kind, kind)
}

// classify says what the end of a request proves. It is the only place that does, for the
// scheduler and for reads alike.
func classify(err error) sched.Reply {
	reply, e := sched.Reply{Err: err}, classified(err)
	switch {
	case err == nil:
		return reply
	case e == nil:
		netErr, isNets := errors.AsType[net.Error](err)
		reply.Class, reply.TimedOut = sched.Lost, isNets && netErr.Timeout()
		return reply
	case errors.Is(e.Kind, ErrThrottled):
		reply.Class = sched.Throttled
	case errors.Is(e.Kind, ErrUnavailable), errors.Is(e.Kind, ErrUnusable) && e.Transient:
		reply.Class = sched.Unreachable
	case errors.Is(e.Kind, ErrUnusable):
		reply.Class = sched.Unusable
	case errors.Is(e.Kind, ErrConflict):
		reply.Class = sched.Conflict
	case errors.Is(e.Kind, ErrTooLarge):
		reply.Class = sched.TooLarge
	case errors.Is(e.Kind, ErrZoneFull):
		reply.Class = sched.Full
	default:
		reply.Class = sched.Refused
	}
	reply.Transient, reply.RetryAfter, reply.Blame = e.Transient, e.RetryAfter, make(map[changeset.Key]sched.Reply, len(e.Keys))
	for key, part := range e.Keys {
		blame := sched.Reply{Class: reply.Class, Err: err}
		if own := classified(part); own != nil {
			blame = sched.Reply{Class: classify(&Error{Kind: own.Kind}).Class, Err: part}
		} else if part != nil {
			blame.Err = &Error{Kind: e.Kind, Err: part}
		}
		reply.Blame[key] = blame
	}
	return reply
}
