package rfc2136

// A query's answer may come from a wildcard, a DNAME or a child zone on the
// same server, and a delegation hides what lies below it. An UPDATE with only
// prerequisites sees the zone as it is stored, so it checks each answer. Every
// step is a page of its own, so that every request passes the limiter.

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

type lookupStep int

const (
	stepQuery lookupStep = iota
	// stepConfirm asks whether the zone holds the answer.
	stepConfirm
	// stepExists asks whether the zone holds the type at all.
	stepExists
)

// A lookup is the cursor between the steps of reading one set.
type lookup struct {
	Step lookupStep
	// Answer is what the last query gave, and Delegation any NS set that it
	// showed at the name.
	Answer, Delegation []record
	Queries            int
}

// maxLookupQueries bounds the tries for a set that changes between steps.
const maxLookupQueries = 8

func (l lookup) next(step lookupStep) (provider.Page, error) {
	l.Step = step
	cursor, err := json.Marshal(l)
	return provider.Page{Next: string(cursor)}, err
}

func (b *Backend) readName(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	name, t := request.Name, request.Type
	var l lookup
	switch {
	case t == 0:
		return provider.Page{}, failf(provider.ErrNeedsZone, "a query cannot list the types at %s", name)
	case request.Cursor != "" && json.Unmarshal([]byte(request.Cursor), &l) != nil:
		return provider.Page{}, failf(provider.ErrRejected, "bad cursor")
	case l.Step == stepQuery:
		return b.query(ctx, name, t, l)
	}
	probe := b.newUpdate()
	if l.Step == stepConfirm {
		for _, rec := range l.Answer {
			probe.require(name, changeset.Type(rec.Type), dns.ClassINET, string(rec.RData))
		}
	} else {
		probe.requirePresent(name, t)
	}
	if probe.size()+probe.signature > maxMessageSize {
		return provider.Page{}, failf(provider.ErrNeedsZone, "the set is too large to confirm")
	}
	_, err := b.ask(ctx, opProbe, probe.bytes())
	switch failed := errors.Is(err, provider.ErrConflict); {
	case errors.Is(err, provider.ErrDenied):
		return provider.Page{}, failf(provider.ErrNeedsZone, "confirming a query needs update rights: %s", err.Error())
	case err != nil && !failed:
		return provider.Page{}, err
	case l.Step == stepConfirm && !failed:
		return provider.Page{Sets: setsOf(l.Answer)}, nil
	case l.Step == stepConfirm:
		return l.next(stepExists)
	case failed:
		return provider.Page{Sets: setsOf(l.Delegation)}, nil
	}
	return l.next(stepQuery)
}

func (b *Backend) query(ctx context.Context, name changeset.Name, t changeset.Type, l lookup) (provider.Page, error) {
	r, err := b.ask(ctx, opQuery, newMessage(dns.OpcodeQuery, name, uint16(t)).bytes())
	switch {
	case errors.Is(err, errReadFailed) && l.Queries == 0:
		// PowerDNS stores names with unusual bytes, but fails queries for them.
		return lookup{Queries: 1}.next(stepExists)
	case errors.Is(err, errReadFailed):
		return provider.Page{}, failf(provider.ErrNeedsZone, "the server answers a query for it with SERVFAIL")
	case err != nil:
		return provider.Page{}, err
	}
	previous := l.Answer
	l.Answer, l.Delegation = recordsAt(r.answer, name, t, changeset.CNAME), nil
	if !r.authoritative && len(l.Answer) == 0 {
		if !slices.ContainsFunc(r.authority, func(rec record) bool { return rec.Type == dns.TypeNS && rec.owner().Within(b.zone) }) {
			return provider.Page{}, failf(provider.ErrUnusable, "the server is not authoritative for %s", b.zone)
		}
		if l.Delegation = recordsAt(r.authority, name, changeset.NS); t == changeset.NS {
			l.Answer, l.Delegation = l.Delegation, nil
		}
	}
	l.Queries++
	sameAgain := l.Queries > 1 && slices.EqualFunc(setsOf(previous), setsOf(l.Answer), changeset.RRSet.Equal)
	switch {
	case r.authoritative && len(l.Answer) == 0 && len(recordsAt(r.authority, b.zone, changeset.SOA)) > 0,
		r.authoritative && len(l.Answer) > 0 && name == b.zone:
		// The zone itself denies the set, or no other can have made it up.
		return provider.Page{Sets: setsOf(l.Answer)}, nil
	case sameAgain || l.Queries > maxLookupQueries:
		return provider.Page{}, failf(provider.ErrNeedsZone, "the zone holds a %s set there that queries do not show, such as glue", t)
	case len(l.Answer) > 0:
		return l.next(stepConfirm)
	}
	return l.next(stepExists)
}

func recordsAt(records []record, name changeset.Name, types ...changeset.Type) []record {
	return slices.DeleteFunc(slices.Clone(records), func(rec record) bool {
		return !slices.Contains(types, changeset.Type(rec.Type)) || !rec.isAt(name)
	})
}
