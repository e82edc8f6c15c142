package route53test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Server is the Route 53 API of one AWS account. Reach it in process through
// [Server.Client], or serve it as an [net/http.Handler]. Make one with [New].
// It is safe for concurrent use and needs no closing.
type Server struct {
	opts Options

	mu           sync.Mutex
	zones        map[string]*zone
	zonesCreated int // deleted ones included, so that no made-up ID comes twice
	changes      map[string]changeInfo
	counts       Counts
	requestMeter meter
	changeMeter  meter
	actionMeters map[Action]*meter
	intercept    func(context.Context, Request) *Fault
	observe      func(Request)
}

// Counts is a tally of the requests that a [Server] has seen.
type Counts struct {
	// Requests counts every request by action, whatever came of it.
	Requests map[Action]int
	// Accepted counts the writes that were applied, even if the reply was lost.
	Accepted int
	// Rejected counts the writes that were not applied and were answered with an
	// error other than Throttling, injected or not.
	Rejected int
	// Throttled counts the requests of any action that were answered with
	// Throttling, injected or not.
	Throttled int
}

// New returns a Server with no zones. A nil opts means the defaults.
func New(opts *Options) *Server {
	if opts == nil {
		opts = new(Options)
	}
	return &Server{
		opts:         opts.withDefaults(),
		zones:        map[string]*zone{},
		changes:      map[string]changeInfo{},
		counts:       Counts{Requests: map[Action]int{}},
		actionMeters: map[Action]*meter{},
	}
}

// CreateZone adds a hosted zone with its SOA and apex NS, and returns its ID
// without the "/hostedzone/" prefix. Zones may share a name. A nil opts means
// the defaults. If name is not a domain name, or the chosen ID is taken, it
// adds nothing and returns "".
func (s *Server) CreateZone(name string, opts *ZoneOptions) string {
	apex, why := parseName(name)
	if why != "" {
		return ""
	}
	var o ZoneOptions
	if opts != nil {
		o = *opts
	}
	o.ID = bareID(o.ID)
	o.MaxSets = positiveOr(o.MaxSets, 10000)
	o.Tags = maps.Clone(o.Tags)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.zones[o.ID] != nil {
		return ""
	}
	s.zonesCreated++
	for n := s.zonesCreated; o.ID == "" || s.zones[o.ID] != nil; n++ {
		o.ID = fmt.Sprintf("Z%013d", n)
	}
	s.zones[o.ID] = newZone(apex, o)
	return o.ID
}

// DeleteZone removes a hosted zone with all its sets. Requests for it then fail
// with NoSuchHostedZone.
func (s *Server) DeleteZone(zoneID string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.zones[bareID(zoneID)] == nil {
		return fmt.Errorf("route53test: no hosted zone %q", zoneID)
	}
	delete(s.zones, bareID(zoneID))
	return nil
}

// Put creates or replaces record sets behind the API's back, to seed a zone or
// to play another writer. Names are normalised, but no limit, rule, counter or
// hook applies, so the sets may be ones that the API would refuse. It fails,
// changing nothing, only for an unknown zone or an unusable name.
func (s *Server) Put(zoneID string, sets ...types.ResourceRecordSet) error {
	return s.edit(zoneID, sets, (*draft).put)
}

// Delete is the opposite of [Server.Put]. Only the name, type and set
// identifier of each set matter, and it need not exist.
func (s *Server) Delete(zoneID string, sets ...types.ResourceRecordSet) error {
	return s.edit(zoneID, sets, func(d *draft, r *record) { d.remove(r.key) })
}

func (s *Server) edit(zoneID string, sets []types.ResourceRecordSet, do func(*draft, *record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zones[bareID(zoneID)]
	if z == nil {
		return fmt.Errorf("route53test: no hosted zone %q", zoneID)
	}
	d := z.draft()
	for _, set := range sets {
		r, problem := newRecord(set)
		if problem != "" {
			return fmt.Errorf("route53test: %s", problem)
		}
		do(d, r)
	}
	d.commit()
	return nil
}

// Sets returns a copy of a zone's record sets as a listing would give them, SOA
// and apex NS included, or nil for an unknown zone. It is not a request.
func (s *Server) Sets(zoneID string) []types.ResourceRecordSet {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zones[bareID(zoneID)]
	if z == nil {
		return nil
	}
	sets := make([]types.ResourceRecordSet, 0, z.size)
	for r := range z.from(key{}) {
		sets = append(sets, cloneSet(r.set))
	}
	return sets
}

// Counts returns the tally so far.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.counts
	c.Requests = maps.Clone(c.Requests)
	return c
}

// Intercept has hook decide the fate of each later request, before throttling
// and validation. If hook returns nil the request goes ahead. It gets the
// request's context, and may block, call the Server's methods, and run for
// several requests at once. It replaces any earlier hook; nil removes it.
func (s *Server) Intercept(hook func(context.Context, Request) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = hook
}

// Observe has observer called after each later write is applied and before it
// is answered. Other writes to that zone wait, so [Server.Sets] shows the zone
// as this write left it; observer must therefore neither sleep nor send a write
// to that zone itself. It replaces any earlier observer; nil removes it.
func (s *Server) Observe(observer func(Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observe = observer
}

func bareID(id string) string {
	return strings.TrimPrefix(id, "/hostedzone/")
}
