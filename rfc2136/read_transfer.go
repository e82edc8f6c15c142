package rfc2136

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	// cursorAXFR follows an IXFR that was of no use.
	cursorAXFR = "axfr"
	// cursorProve follows an IXFR that found nothing newer, on a server that is not known
	// to keep a journal.
	cursorProve = "prove"
	// journalMark starts the token of a server that has sent a delta.
	journalMark = "journal "
	// soaNumbersSize is the five numbers that end an SOA, the serial first.
	soaNumbersSize = 20
)

var errNoDelta = errors.New("the server has no changes that start at our serial")

// transfer reads the zone, or its changes since the serial in a token.
//
// An equal serial means an equal zone only where every change passes through a journal.
// PowerDNS has none: it serves a database that anyone may edit, and answers an IXFR from
// any older serial with the whole zone. So until a server has sent a delta, "nothing newer"
// is followed by an IXFR from the serial before, which yields that proof or the zone.
func (b *Backend) transfer(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	s := &stream{backend: b}
	token, hasJournal := strings.CutPrefix(request.Since, journalMark)
	var issuer string
	err := b.withServer(ctx, opTransfer, func(x *exchange) error {
		issuer = x.tokenSuffix()
		serial, isFromHere := strings.CutSuffix(token, issuer)
		since, err := strconv.ParseUint(serial, 10, 32)
		s.since, s.wantsDelta = uint32(since), isFromHere && err == nil && request.Cursor != cursorAXFR
		if request.Cursor == cursorProve {
			s.since--
		}
		question := new(dns.Msg).SetAxfr(b.zone.String())
		if s.wantsDelta {
			// The serial travels in an SOA that is otherwise empty (RFC 1995, 3).
			question.SetIxfr(b.zone.String(), s.since, ".", ".")
		}
		return x.run(ctx, question, s.receive)
	})
	_, answered := errors.AsType[*provider.Error](err)
	refused := answered && s.count == 0 && !errors.Is(err, provider.ErrUnavailable)
	foundNothing := s.isDelta && len(s.records) == 0
	switch {
	case s.wantsDelta && (refused || errors.Is(err, errNoDelta)):
		return provider.Page{Next: cursorAXFR}, nil
	case err != nil:
		return provider.Page{}, err
	case request.Cursor == cursorProve && foundNothing: // the serial has gone back
		return provider.Page{Next: cursorAXFR}, nil
	case request.Cursor == cursorProve && s.isDelta:
		return provider.Page{Token: journalMark + token, Delta: true}, nil
	case foundNothing && !hasJournal:
		return provider.Page{Next: cursorProve}, nil
	}
	return s.page(issuer), nil
}

// page is for a transfer that is done.
func (s *stream) page(issuer string) provider.Page {
	page := provider.Page{Token: strconv.FormatUint(uint64(s.serial), 10) + issuer, Delta: s.isDelta}
	if s.isDelta {
		page.Token = journalMark + page.Token
		added, removed := netChanges(s.records, s.removes)
		page.Sets, page.Removed = setsOf(added), setsOf(removed)
	} else {
		page.Sets = setsOf(s.records)
	}
	if s.opensWithSOAAlone {
		page.Unconfirmable = withSeveralSpellings(page.Sets)
	}
	return page
}

// tokenSuffix tells the server apart, since another may have the same serial for other
// contents. A host name may stand for several. The first server needs no suffix.
func (x *exchange) tokenSuffix() string {
	var suffix string
	if x.address != x.backend.servers.addresses[0] {
		suffix = " from " + x.address
	}
	if remote, ok := x.conn.RemoteAddr().(*net.TCPAddr); ok && remote.String() != x.address {
		suffix += " at " + remote.String()
	}
	return suffix
}

// A stream follows the records of a transfer to its end. A whole zone lies
// between two copies of its SOA. In a delta (RFC 1995, 4) further SOAs start
// the deletions and the additions of each version in turn.
type stream struct {
	backend    *Backend
	since      uint32
	wantsDelta bool

	serial            uint32 // of the zone as it is now
	count, size       int
	isDelta, removing bool
	done              bool
	// opensWithSOAAlone says that the first message held no data, which is how PowerDNS sends a zone.
	opensWithSOAAlone bool
	records           []record
	removes           []bool // for each record of a delta
}

func (s *stream) receive(r *reply) (done bool, err error) {
	o := &s.backend.options
	s.size += len(r.raw)
	switch {
	case len(r.answer) == 0 && s.count == 0:
		return false, failf(provider.ErrDenied, "the transfer holds no records, which is how Samba refuses one")
	case len(r.answer) == 0:
		return false, errors.New("a message of the transfer holds no records")
	case s.size > o.MaxTransferSize:
		return false, failf(changeset.ErrTooLarge, "the transfer passes the limit of %d bytes", o.MaxTransferSize)
	case s.count+len(r.answer) > o.MaxTransferRecords:
		return false, failf(changeset.ErrTooLarge, "the transfer passes the limit of %d records", o.MaxTransferRecords)
	}
	if s.count == 0 {
		s.opensWithSOAAlone = !slices.ContainsFunc(r.answer[1:], func(rec record) bool { return rec.Type != dns.TypeRRSIG })
	}
	for _, rec := range r.answer {
		if err := s.next(rec); err != nil {
			return false, err
		}
	}
	if s.wantsDelta && s.count == 1 {
		// A lone SOA means "nothing newer". Serials wrap around (RFC 1982).
		switch ahead := int32(s.serial - s.since); {
		case ahead == 0:
			s.records, s.isDelta, s.done = nil, true, true
		case ahead < 0:
			return false, errNoDelta
		}
	}
	return s.done, nil
}

// next takes one record.
func (s *stream) next(rec record) error {
	if s.done {
		return errors.New("the transfer goes on after its last SOA")
	}
	s.count++
	if serial, isSOA := rec.serialOf(s.backend.zone); isSOA {
		if err := s.nextSOA(serial); err != nil || s.done {
			return err
		}
	} else if s.count == 1 {
		return errors.New("the transfer does not start with the zone's SOA")
	}
	s.records = append(s.records, rec)
	if s.isDelta {
		s.removes = append(s.removes, s.removing)
	}
	return nil
}

// nextSOA moves on to the next part of the transfer.
func (s *stream) nextSOA(serial uint32) error {
	switch {
	case s.count == 1:
		s.serial = serial
	case serial == s.serial && !s.removing:
		s.done = true
	case s.count == 2 && s.wantsDelta:
		// A second SOA straight after the first means that a delta follows.
		if serial != s.since {
			return errNoDelta
		}
		s.records = nil
		s.isDelta, s.removing = true, true
	case s.isDelta:
		s.removing = !s.removing
	default:
		return errors.New("the transfer ends with another SOA than it starts with")
	}
	return nil
}

func (rec record) serialOf(zone changeset.Name) (serial uint32, isSOA bool) {
	if rec.Type != dns.TypeSOA || len(rec.RData) < soaNumbersSize || !rec.isAt(zone) {
		return 0, false
	}
	return binary.BigEndian.Uint32(rec.RData[len(rec.RData)-soaNumbersSize:]), true
}

func (rec record) owner() changeset.Name {
	name, _ := changeset.ParseName(rec.Name) // zero, and so nobody's, if malformed
	return name
}

func (rec record) isAt(name changeset.Name) bool { return rec.owner() == name }

// netChanges keeps the last word on each value. Added values take the TTL
// that their set was given last.
func netChanges(records []record, removes []bool) (added, removed []record) {
	type value struct {
		setKey
		rdata string
	}
	last, ttls := map[value]int{}, map[setKey]uint32{}
	for i, rec := range records {
		last[value{setKey{rec.Name, rec.Type}, string(rec.RData)}] = i
		if !removes[i] {
			ttls[setKey{rec.Name, rec.Type}] = rec.TTL
		}
	}
	for i, rec := range records {
		key := setKey{rec.Name, rec.Type}
		if last[value{key, string(rec.RData)}] != i {
			continue
		}
		if removes[i] {
			removed = append(removed, rec)
		} else {
			rec.TTL = ttls[key]
			added = append(added, rec)
		}
	}
	return added, removed
}
