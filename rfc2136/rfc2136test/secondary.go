package rfc2136test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
)

// SecondaryOptions configures a [Secondary]. The zero value means the defaults.
type SecondaryOptions struct {
	// Forward passes each UPDATE on to the primary, and its reply back. Without it
	// an UPDATE is answered with REFUSED.
	Forward bool
}

// A Secondary serves its own copy of a primary's zone, to the same key. Make one
// with [Server.StartSecondary]. Its hooks and counts leave out what it forwards.
type Secondary struct{ *Server }

// StartSecondary starts a secondary of s, and returns once that serves the zone. Close
// it before s. opts may be nil.
//
// The embedded server gets a secondary of its own kind, which is never behind unless it
// is held. A real server gets a BIND, which is up to a second behind.
func (s *Server) StartSecondary(ctx context.Context, opts *SecondaryOptions) (*Secondary, error) {
	cfg := *s.cfg
	cfg.certificate, cfg.otherView, cfg.signed, cfg.ownSerial = certificate{}, nil, false, false
	secondary := &Server{kind: s.kind, cfg: &cfg, link: &link{primary: s, forwards: cmp.Or(opts, &SecondaryOptions{}).Forward}}
	err := ctx.Err()
	switch {
	case s.link != nil:
		err = fmt.Errorf("it is itself a secondary: %w", errors.ErrUnsupported)
	case err == nil && s.embedded != nil:
		err = secondary.startEmbedded()
	case err == nil:
		err = secondary.startBINDSecondary(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("rfc2136test: start a secondary of %s: %w", s.kind, err)
	}
	secondary.stop = sync.OnceValue(secondary.stop)
	return &Secondary{secondary}, nil
}

// Hold keeps the secondary from getting any later change, until [Secondary.Release]. It
// still answers, and forwards.
func (s *Secondary) Hold() {
	if s.embedded != nil {
		s.embedded.catchUp()
	}
	s.link.setHeld(true)
}

// Release lets the secondary catch up.
func (s *Secondary) Release() { s.link.setHeld(false) }

// LoseReplies asks f, after the primary has answered a forwarded UPDATE, whether that
// reply is lost. The secondary then answers SERVFAIL. It replaces any earlier f; nil
// removes it. Calls are concurrent.
func (s *Secondary) LoseReplies(f func(Request) bool) { s.link.losesReply.Store(&f) }

// catchUp gives an embedded secondary the zone of its primary, unless it is held.
func (e *embedded) catchUp() {
	e.link.unlessHeld(func() {
		primary := e.link.primary.embedded
		primary.zoneMu.RLock()
		defer primary.zoneMu.RUnlock()
		e.zoneMu.Lock()
		defer e.zoneMu.Unlock()
		if e.zone.soa() != primary.zone.soa() {
			e.zone = primary.zone.clone()
		}
	})
}
