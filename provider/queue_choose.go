package provider

import (
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A request is the offers that go in one write.
type request struct {
	offers []*offer
	cost   changeset.Cost
	// search is the one that chose the offers, or nil if they are untried.
	search *search[*offer]

	// These are set when it starts. WasExposed has each ticket's state before that.
	party      *party
	wasExposed []bool
}

// chooseLocked returns the request that would go now, which may be empty.
func (q *queue) chooseLocked() *request {
	q.untried = slices.DeleteFunc(q.untried, q.dismissIfEndedLocked)
	q.searches = slices.DeleteFunc(q.searches, func(s *search[*offer]) bool { return len(s.next()) == 0 })
	if len(q.searches) == 0 || len(q.untried) > 0 && !q.searchIsOwed {
		return fill(q.untried, q.client.info.Rules.Sizer)
	}
	// These offers have been in one request before, so they fit.
	r := &request{search: q.searches[0]}
	for _, o := range r.search.next() {
		r.add(o)
	}
	return r
}

func (q *queue) newSearch() *search[*offer] {
	return &search[*offer]{isDone: q.dismissIfEndedLocked, random: q.client.jitter}
}

func (r *request) add(o *offer) {
	r.offers = append(r.offers, o)
	r.cost.Changes += o.cost.Changes
	r.cost.Records += o.cost.Records
	r.cost.Chars += o.cost.Chars
}

// fill makes a request of the first offer and all the others that can go with it.
func fill(offers []*offer, sizer changeset.Sizer) *request {
	r := &request{}
	if len(offers) == 1 {
		r.add(offers[0]) // a run's batch always fits, and measuring it again is dear
		return r
	}
	names := newFootprint()
	takes := meterFor(sizer)
	company := len(offers)
	for i, o := range offers {
		most := company
		if o.ticket.company > 0 {
			most = min(most, o.ticket.company)
		}
		if i > 0 && (len(r.offers) >= most || !r.hasRoomFor(o, sizer.Limits) || names.clashes(o.footprint())) {
			continue
		}
		fits := takes(o.batch)
		if fits || i == 0 {
			r.add(o)
			names.add(o.footprint())
			company = most
		}
		if !fits {
			break // a meter takes nothing more once it has refused
		}
	}
	return r
}

func (r *request) hasRoomFor(o *offer, limits changeset.Cost) bool {
	within := func(used, limit int) bool { return limit <= 0 || used <= limit }
	return within(r.cost.Changes+o.cost.Changes, limits.Changes) &&
		within(r.cost.Records+o.cost.Records, limits.Records) &&
		within(r.cost.Chars+o.cost.Chars, limits.Chars)
}

// meterFor returns a function that adds batches to one request while they fit.
func meterFor(sizer changeset.Sizer) func(changeset.Batch) bool {
	if sizer.NewMeter == nil {
		return func(changeset.Batch) bool { return true }
	}
	meter := sizer.NewMeter()
	return func(batch changeset.Batch) bool {
		for _, g := range batch {
			if _, err := meter(g); err != nil {
				return false
			}
		}
		return true
	}
}

// A footprint is the names that a batch touches, and those that it depends on.
//
// Offers whose footprints clash never share a request. Each was planned without
// the other, and RFC 2136 checks all prerequisites before any update, so two that
// both require a key to be absent would both pass.
type footprint struct {
	touched, needed map[changeset.Name]bool
}

func newFootprint() *footprint {
	return &footprint{touched: map[changeset.Name]bool{}, needed: map[changeset.Name]bool{}}
}

func (o *offer) footprint() *footprint {
	if o.names != nil {
		return o.names
	}
	o.names = newFootprint()
	for _, g := range o.batch {
		for _, key := range g.Keys() { // these include the keys of which only the marker changes
			o.names.touched[key.Name] = true
		}
		for _, c := range g.Changes {
			o.names.note(c.Old())
			o.names.note(c.New())
		}
		for _, precondition := range g.Guards {
			o.names.note(precondition)
		}
	}
	return o.names
}

func (f *footprint) note(set changeset.RRSet) {
	if set.IsZero() {
		return
	}
	f.touched[set.Key().Name] = true
	for _, target := range set.Observation().DependsOn {
		f.needed[target.Name] = true
	}
	for _, host := range set.Hosts() {
		f.needed[host] = true
	}
}

func (f *footprint) add(other *footprint) {
	maps.Copy(f.touched, other.touched)
	maps.Copy(f.needed, other.needed)
}

func (f *footprint) clashes(other *footprint) bool {
	for name := range other.touched {
		if f.touched[name] || f.needed[name] {
			return true
		}
	}
	for name := range other.needed {
		if f.touched[name] {
			return true
		}
	}
	return false
}
