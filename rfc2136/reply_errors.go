package rfc2136

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/provider"
)

var errReadFailed = errors.New("SERVFAIL: see the server's log; the zone may have failed to load")

func failf(kind error, format string, args ...any) *provider.Error {
	return &provider.Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// classifyReply returns the error, if any, that a reply amounts to. Unverified is
// what is wrong with its signature.
func (b *Backend) classifyReply(o op, r *reply, unverified error) error {
	if r.tsig != nil && r.tsig.Error != 0 {
		return b.keyError(o, r)
	}
	switch r.rcode {
	case dns.RcodeSuccess:
		return distrust(o, unverified)
	case dns.RcodeNameError, dns.RcodeYXDomain, dns.RcodeYXRrset, dns.RcodeNXRrset:
		if unverified != nil || o == opQuery {
			return distrust(o, unverified)
		}
		return failf(provider.ErrConflict, "%s: the zone is not as it was read, or a CNAME or DS is in the way", rcodeName(r.rcode))
	case dns.RcodeServerFailure:
		if o != opUpdate {
			return &provider.Error{Kind: provider.ErrUnavailable, Err: errReadFailed}
		}
		e := failf(provider.ErrRejected, "SERVFAIL: see the server's log; BIND answers so to more than 100 values in a set "+
			"(max-records-per-type) or types at a name (max-types-per-name), and any server when its journal or disk is full")
		e.Transient = true
		return e
	case dns.RcodeRefused, dns.RcodeNotAuth:
		return b.refusal(o, r.rcode, unverified == nil && !b.options.Key.isZero())
	case dns.RcodeFormatError:
		return failf(provider.ErrRejected, "FORMERR: the server does not take a record's type or value")
	case dns.RcodeNotImplemented:
		return failf(provider.ErrUnusable, "NOTIMP: the server does not do this kind of request")
	}
	return failf(provider.ErrRejected, "%s", rcodeName(r.rcode))
}

// distrust makes the error for a reply that anyone could have sent. After a
// write the outcome is unknown.
func distrust(o op, unverified error) error {
	if unverified == nil || o == opUpdate {
		return unverified
	}
	return &provider.Error{Kind: provider.ErrUnusable, Err: unverified}
}

func (b *Backend) keyError(o op, r *reply) error {
	key := b.options.Key
	switch r.tsig.Error {
	case dns.RcodeBadSig:
		return failf(provider.ErrUnusable, "BADSIG: the secret of the key %s is wrong", key)
	case dns.RcodeBadKey:
		// Knot's rights can differ from name to name, so a search may help.
		kind := provider.ErrDenied
		if o == opQuery {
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

// refusal tells apart, as far as servers allow, the causes of REFUSED and NOTAUTH.
func (b *Backend) refusal(o op, rcode int, signed bool) error {
	key, name := b.options.Key, rcodeName(rcode)
	const powerDNS = "on PowerDNS, the key's name, algorithm or secret is wrong or the clocks differ"
	switch {
	case rcode == dns.RcodeNotAuth && signed:
		return failf(provider.ErrUnusable, "NOTAUTH: the server has no zone %s, or is not its primary", b.zone)
	case o == opQuery:
		return failf(provider.ErrUnusable, "%s: the server has no zone %s or allows us no queries; or, %s", name, b.zone, powerDNS)
	case key.isZero():
		return failf(provider.ErrDenied, "%s: the server wants a TSIG key, has no zone %s, or does not take a record", name, b.zone)
	case o == opTransfer && signed:
		return failf(provider.ErrDenied, "REFUSED: the key %s has no right to transfer the zone", key)
	case o == opTransfer:
		return failf(provider.ErrDenied, "%s: the server has no zone %s or the key %s has no right to transfer it; or, %s", name, b.zone, key, powerDNS)
	case signed:
		return failf(provider.ErrDenied, "REFUSED: the key %s has no right to make this update, or the server's checks refuse it, "+
			"as BIND's do an underscore in a host name or an MX or NS target without an address", key)
	case rcode == dns.RcodeNotAuth:
		return failf(provider.ErrUnusable, "NOTAUTH: the server has no zone %s", b.zone)
	}
	return failf(provider.ErrUnusable, "REFUSED, unsigned: the server takes no updates or, %s", powerDNS)
}

func rcodeName(rcode int) string {
	if name, ok := dns.RcodeToString[rcode]; ok {
		return name
	}
	return fmt.Sprintf("RCODE %d", rcode)
}
