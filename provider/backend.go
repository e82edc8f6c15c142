package provider

import (
	"context"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A Backend reads and writes one zone. It is safe for concurrent use.
//
// Each call makes at most one request. A backend never retries, sleeps or
// caches, and it returns promptly once its context ends. Package providertest
// checks an implementation. This interface will never gain a method.
type Backend interface {
	// Info describes the backend. It makes no request and never changes.
	Info() Info

	// List returns one page of sets, made with [changeset.Observed]. After an
	// error, cancellation included, it returns no sets: a listing that was cut
	// short must never look like a smaller zone.
	List(context.Context, ListRequest) (Page, error)

	// Submit applies a batch, all or nothing.
	//
	// It must fail with [ErrConflict] unless every guard, and the old set or
	// absence of every conditional change, matches the zone, as far as the
	// protocol can tell. It may check an unconditional change too where the
	// provider has no other way to make it. It must refuse, with ErrConflict or
	// [ErrRejected], to leave a CNAME beside other data.
	//
	// After success the zone holds every new set and no deleted one. After an
	// [*Error] with a Kind nothing was applied, nor ever will be. After any
	// other error, cancellation included, the whole batch may have been applied
	// or may yet be. With [Info.Confirms] the Receipt may then be filled in too, in
	// case it was.
	Submit(context.Context, SubmitRequest) (Receipt, error)
}

// Info describes a backend. Only Zone is required.
type Info struct {
	// Zone is the name of the zone.
	Zone changeset.Name
	// Rules hold the zone's identity, the backend's checks and its cost model.
	Rules changeset.Rules
	// ListRequests estimates the requests that listing the whole zone takes, so
	// that a client can choose between that and reading single names. Zero is 1.
	ListRequests int
	// ByType says that reading one name needs a type, as a DNS query does.
	ByType bool
	// Propagates says that writes take time to be served, and that receipts
	// have a Poll.
	Propagates bool
	// Latest, if not nil, returns a receipt for all that the zone has when it is first
	// polled, whoever wrote it. A call that has nothing to write waits on that. Latest
	// itself makes no request.
	Latest func() Receipt
	// Confirms says that reads may come from a copy that is behind, and that List
	// takes [ListRequest.Expect].
	Confirms bool
	// Quota, if not nil, is the provider's limit on the sets in the zone.
	Quota *Quota
}

// A Quota is a limit on the number of sets in a zone.
type Quota struct {
	// Sets is the number that the zone had when it was opened, and Limit the one that is usual.
	// They only tell the client when to call Read: for a plan that would end near Limit or past it.
	Sets, Limit int
	// Read returns both as they are now, in one request. After an error no plan is refused. If it
	// is nil, Limit is certain, and the client counts the sets by a listing.
	Read func(context.Context) (sets, limit int, err error)
}

// A ListRequest asks for a page of the zone, of one name, or of recent changes.
// The zero ListRequest asks for the zone's first page.
type ListRequest struct {
	// Name, if set, asks for the sets at that name only. A backend that cannot
	// filter may return others too.
	Name changeset.Name
	// Below asks for the sets below Name as well. It is used only to double-check
	// a listing of several pages, and a backend may ignore it.
	Below bool
	// Type goes with Name when [Info.ByType] is set. The answer may then leave
	// out the name's other types, except CNAME and a delegation's NS.
	Type changeset.Type
	// NeedsToken asks for the listing's Token. A backend may give it anyway, if it costs no request.
	NeedsToken bool
	// Since is the Token of an earlier listing. The backend may answer with the
	// changes since then, or with the whole zone.
	Since string
	// Cursor is the Next of the previous page. The other fields stay the same.
	Cursor string
	// Expect, which needs [Info.Confirms], asks for no sets. It asks whether the server
	// that takes the writes has this state, and List fails with [ErrConflict] if not.
	// Name and Type are those of one of its keys.
	Expect *State
}

// A State is what some keys have, as far as the conditions of a write can tell.
type State struct {
	// Sets are there, with just these values.
	Sets []changeset.RRSet
	// Absent has the keys that have no set.
	Absent []changeset.Key
}

// A Page is part of a listing. No set is spread over pages or appears twice.
type Page struct {
	// Sets are whole record sets or, in a delta, the values that were added.
	Sets []changeset.RRSet
	// Next, if not empty, is the Cursor of the next page.
	Next string
	// Token, on the last page of a whole listing or a delta, stands for the
	// state that was read. It is empty if the backend has no deltas.
	Token string
	// Delta says that the page holds the net changes since ListRequest.Since.
	// A set in Sets then gives its TTL to the values that stay.
	Delta bool
	// Removed holds the values that a delta takes away.
	Removed []changeset.RRSet
	// Unconfirmable has the keys of Sets that [ListRequest.Expect] may fail for even while
	// they are as listed. A plan takes those on trust.
	Unconfirmable []changeset.Key
}

// A SubmitRequest is one write.
type SubmitRequest struct {
	// Batch is not empty, and must not be modified or kept.
	Batch changeset.Batch
}

// A Receipt describes a write that was accepted. The zero Receipt is a write
// that is already being served.
type Receipt struct {
	// Poll, if not nil, learns whether every server of the zone has the write. It
	// makes one request or, where each server must be asked itself, a few to each.
	Poll func(context.Context) (done bool, err error)
	// Lagging, if not nil, describes the servers that Poll has yet to find the write
	// on. It makes no request, and may be called while Poll runs.
	Lagging func() []string
	// Unconfirmed lists keys whose change the server may have ignored in spite
	// of accepting it. The client reads them back before calling them applied.
	Unconfirmed []changeset.Key
}
