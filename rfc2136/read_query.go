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
	// stepConfirm asks whether the zone has the answer.
	stepConfirm
	// stepExists asks whether the zone has the type at all.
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
	if t == 0 {
		return provider.Page{}, failf(provider.ErrNeedsZone, "a query cannot list the types at %s", name)
	}
	var l lookup
	if request.Cursor != "" {
		if err := json.Unmarshal([]byte(request.Cursor), &l); err != nil {
			return provider.Page{}, failf(provider.ErrRejected, "bad cursor")
		}
	}
	switch l.Step {
	case stepConfirm:
		return b.confirmAnswer(ctx, name, l)
	case stepExists:
		return b.confirmAbsence(ctx, name, t, l)
	}
	return b.query(ctx, name, t, l)
}

func (b *Backend) confirmAnswer(ctx context.Context, name changeset.Name, l lookup) (provider.Page, error) {
	probe := b.newUpdate()
	for _, rec := range l.Answer {
		probe.requireValue(name, changeset.Type(rec.Type), string(rec.RData))
	}
	met, err := b.probe(ctx, probe)
	switch {
	case err != nil:
		return provider.Page{}, err
	case met:
		return provider.Page{Sets: setsOf(l.Answer)}, nil
	}
	return l.next(stepExists)
}

// confirmAbsence ends the lookup if the zone has no such set. If it has, the set
// has changed since the query, or queries do not show it.
func (b *Backend) confirmAbsence(ctx context.Context, name changeset.Name, t changeset.Type, l lookup) (provider.Page, error) {
	probe := b.newUpdate()
	probe.requirePresent(name, t)
	exists, err := b.probe(ctx, probe)
	switch {
	case err != nil:
		return provider.Page{}, err
	case exists:
		return l.next(stepQuery)
	}
	return provider.Page{Sets: setsOf(l.Delegation)}, nil
}

// probe sends an UPDATE that has only prerequisites, and reports whether they are met.
func (b *Backend) probe(ctx context.Context, u *update) (met bool, err error) {
	if u.size()+u.signature > maxMessageSize {
		return false, failf(provider.ErrNeedsZone, "the set is too large to confirm")
	}
	_, err = b.ask(ctx, opProbe, u.build())
	switch {
	case errors.Is(err, provider.ErrConflict):
		return false, nil
	case errors.Is(err, provider.ErrDenied):
		return false, failf(provider.ErrNeedsZone, "confirming a query needs update rights: %s", err.Error())
	}
	return err == nil, err
}

func (b *Backend) query(ctx context.Context, name changeset.Name, t changeset.Type, l lookup) (provider.Page, error) {
	r, err := b.ask(ctx, opQuery, newQuery(name, t))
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
	if l.Answer, l.Delegation, err = b.answerIn(r, name, t); err != nil {
		return provider.Page{}, err
	}
	l.Queries++
	sameAgain := l.Queries > 1 && slices.EqualFunc(setsOf(previous), setsOf(l.Answer), changeset.RRSet.Equal)
	switch {
	case r.authoritative && len(l.Answer) == 0 && len(recordsAt(r.authority, b.zone, changeset.SOA)) > 0,
		r.authoritative && len(l.Answer) > 0 && name == b.zone:
		// The zone itself denies the set, or no other can have made it up.
		return provider.Page{Sets: setsOf(l.Answer)}, nil
	case sameAgain || l.Queries > maxLookupQueries:
		return provider.Page{}, notShown(r, t)
	case len(l.Answer) > 0:
		return l.next(stepConfirm)
	}
	return l.next(stepExists)
}

// answerIn returns the records of the set or its name's CNAME, and those of any delegation at the name.
func (b *Backend) answerIn(r *reply, name changeset.Name, t changeset.Type) (answer, delegation []record, err error) {
	if i := slices.IndexFunc(r.answer, func(rec record) bool { return rec.Type == dns.TypeDNAME && name.Parent().Within(rec.owner()) }); i >= 0 {
		return nil, nil, failf(provider.ErrNeedsZone, "it is below the DNAME at %s, which hides it", r.answer[i].owner())
	}
	if answer = recordsAt(r.answer, name, t, changeset.CNAME); r.authoritative || len(answer) > 0 {
		return answer, nil, nil
	}
	if !slices.ContainsFunc(r.authority, func(rec record) bool { return rec.Type == dns.TypeNS && rec.owner().Within(b.zone) }) {
		return nil, nil, noZonef("the server is not authoritative for %s", b.zone)
	}
	// It is a referral, which shows a delegation's NS set as the authority.
	referred := recordsAt(r.authority, name, changeset.NS)
	if t == changeset.NS {
		return referred, nil, nil
	}
	return nil, referred, nil
}

// notShown is the error for a set that the zone has, and that r does not show.
func notShown(r *reply, t changeset.Type) error {
	if r.authoritative {
		return failf(provider.ErrNeedsZone, "%w: the zone has another %s set there than queries show", provider.ErrConflict, t)
	}
	return failf(provider.ErrNeedsZone, "the zone has a %s set there that queries do not show, such as glue", t)
}

func newQuery(name changeset.Name, t changeset.Type) *dns.Msg {
	query := new(dns.Msg).SetQuestion(name.String(), uint16(t))
	query.RecursionDesired = false
	return query
}

func recordsAt(records []record, name changeset.Name, types ...changeset.Type) []record {
	return slices.DeleteFunc(slices.Clone(records), func(rec record) bool {
		return !slices.Contains(types, changeset.Type(rec.Type)) || !rec.isAt(name)
	})
}
