package rfc2136

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/provider"
)

var (
	errReadFailed   = errors.New("SERVFAIL: see the server's log; the zone may have failed to load, or a secondary not reach its primary")
	errUpdateFailed = errors.New("SERVFAIL: see the server's log; BIND answers so to more than 100 values in a set " +
		"(max-records-per-type) or types at a name (max-types-per-name), and any server when its journal or disk is full")
	errUnsignedRefusal = errors.New("unsigned")
	errNotImplemented  = errors.New("NOTIMP: the server lacks a record's type, or takes no updates")
)

func failf(kind error, format string, args ...any) *provider.Error {
	return &provider.Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

func noZonef(format string, args ...any) *provider.Error {
	return failf(provider.ErrUnusable, "%w: %s", provider.ErrNoZone, fmt.Sprintf(format, args...))
}

// classifyReply returns the error, if any, that a reply amounts to. Unverified is
// what is wrong with its signature.
func (x *exchange) classifyReply(r *reply, unverified error) error {
	switch {
	// A secondary needs no key to forward an update, so its SERVFAIL may say BADKEY too.
	case r.rcode == dns.RcodeServerFailure && x.op == opUpdate:
		return &provider.Error{UnprovenKind: provider.ErrRejected, Err: errUpdateFailed, Transient: true}
	case r.rcode == dns.RcodeServerFailure:
		return &provider.Error{Kind: provider.ErrUnavailable, Err: errReadFailed}
	case r.tsig != nil && r.tsig.Error != 0:
		return x.keyError(r)
	}
	switch r.rcode {
	case dns.RcodeSuccess:
		return distrust(x.op, unverified)
	case dns.RcodeNameError, dns.RcodeYXDomain, dns.RcodeYXRrset, dns.RcodeNXRrset:
		if unverified != nil || x.op == opQuery {
			return distrust(x.op, unverified)
		}
		return failf(provider.ErrConflict, "%s: the zone is not as it was read, or a CNAME or DS is in the way", rcodeName(r.rcode))
	}
	e := x.refusal(r.rcode, unverified == nil && !x.key.isZero())
	if x.op == opUpdate && unverified != nil {
		e.Kind, e.UnprovenKind = nil, e.Kind
	}
	return e
}

func (x *exchange) refusal(rcode int, signed bool) *provider.Error {
	switch {
	case rcode == dns.RcodeRefused || rcode == dns.RcodeNotAuth:
		return x.denial(rcode, signed)
	case rcode == dns.RcodeFormatError:
		return failf(provider.ErrRejected, "FORMERR: the server does not take a record's type or value")
	case rcode == dns.RcodeNotImplemented && (x.op == opUpdate || x.op == opProbe):
		return &provider.Error{Kind: provider.ErrRejected, Err: errNotImplemented}
	case rcode == dns.RcodeNotImplemented:
		return failf(provider.ErrUnusable, "NOTIMP: the server does not do this kind of request")
	}
	return failf(provider.ErrRejected, "%s", rcodeName(rcode))
}

// distrust makes the error for a reply that anyone could have sent. After a
// write the outcome is unknown.
func distrust(o op, unverified error) error {
	if unverified == nil || o == opUpdate {
		return unverified
	}
	return &provider.Error{Kind: provider.ErrUnusable, Err: unverified}
}

func (x *exchange) keyError(r *reply) error {
	key := x.key
	switch r.tsig.Error {
	case dns.RcodeBadSig:
		return failf(provider.ErrUnusable, "BADSIG: the secret of the key %s is wrong", key)
	case dns.RcodeBadKey:
		// Knot's rights can differ from name to name, so a search may help.
		kind := provider.ErrDenied
		if x.op == opQuery {
			kind = provider.ErrUnusable
		}
		return failf(kind, "BADKEY: the server does not know the key %s by that name and algorithm or, on Knot, the key lacks rights", key)
	case dns.RcodeBadTime:
		skew := "more than 5 minutes"
		if len(r.otherData) == 6 {
			theirs := time.Unix(int64(binary.BigEndian.Uint64(append([]byte{0, 0}, r.otherData...))), 0)
			skew = time.Since(theirs).Abs().Round(time.Second).String()
		}
		return failf(provider.ErrUnusable, "BADTIME: this clock and the server's differ by %s; set them right", skew)
	}
	return failf(provider.ErrUnusable, "%s: the server does not accept the signature of the key %s", rcodeName(int(r.tsig.Error)), key)
}

// denial tells apart, as far as servers allow, the causes of REFUSED and NOTAUTH.
func (x *exchange) denial(rcode int, signed bool) *provider.Error {
	o, key, zone, name := x.op, x.key, x.backend.zone, rcodeName(rcode)
	const powerDNS = "on PowerDNS, the key's name, algorithm or secret is wrong or the clocks differ"
	switch {
	case rcode == dns.RcodeNotAuth && signed:
		return noZonef("NOTAUTH: the server has no zone %s, or is not its primary", zone)
	case o == opQuery && (signed || key.isZero()):
		return noZonef("%s: the server has no zone %s or allows us no queries", name, zone)
	case o == opQuery:
		return failf(provider.ErrUnusable, "%s, %w: the server has no zone %s or allows us no queries; or, %s", name, errUnsignedRefusal, zone, powerDNS)
	case key.isZero():
		return failf(provider.ErrDenied, "%s: the server wants a TSIG key, has no zone %s, or does not take a record", name, zone)
	case o == opTransfer && signed:
		return failf(provider.ErrDenied, "REFUSED: the key %s has no right to transfer the zone", key)
	case o == opTransfer:
		return failf(provider.ErrDenied, "%s: the server has no zone %s or the key %s has no right to transfer it; or, %s", name, zone, key, powerDNS)
	case signed:
		return failf(provider.ErrDenied, "REFUSED: the key %s has no right to make this update, the server is a secondary, or its checks "+
			"refuse the update, as BIND's do an underscore in a host name or an MX or NS target without an address", key)
	case rcode == dns.RcodeNotAuth:
		return noZonef("NOTAUTH: the server has no zone %s", zone)
	}
	return failf(provider.ErrUnusable, "REFUSED, unsigned: the server takes no updates or, %s", powerDNS)
}

func rcodeName(rcode int) string {
	if name, ok := dns.RcodeToString[rcode]; ok {
		return name
	}
	return fmt.Sprintf("RCODE %d", rcode)
}
