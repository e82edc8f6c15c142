// Package clouddnstest is a strict simulator of Google Cloud DNS' REST API, for one project.
//
// A [Server] is an [http.Handler], to be served on loopback, and its [Server.Client] reaches it in
// process, as testing/synctest needs. It follows Google's documents and users' reports. Where
// those are silent it takes the reading that is hardest on a client, as docs/reference/clouddns.md lists.
// It shares no code with package clouddns.
package clouddnstest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Project is the only one that a [Server] has.
const Project = "test-project"

// Options configures a [Server]. The zero value is Cloud DNS' defaults.
type Options struct {
	// Token, if not empty, must be the bearer token of every request.
	Token string
	// The quotas of one change are 1,000 additions, 1,000 deletions and 100,000 bytes.
	MaxAdditions, MaxDeletions, MaxBytes int
	// Those of a zone, a set and a value are 10,000 sets, 100 values and 1,000 characters.
	MaxSets, MaxValues, MaxValueChars int
	// PageSize is the most sets, or zones, in a page. The default is 990.
	PageSize int
	// PendingFor is how long a change is pending. The default is 5 seconds; a negative one is none.
	PendingFor time.Duration
	// PathsByIndex has errors name a set by its place in the change, as they did until 2023.
	PathsByIndex bool
}

// ZoneOptions configures a managed zone. The zero value is a public one.
type ZoneOptions struct {
	// ID is its resource name. By default one is made up.
	ID      string
	Private bool
	// Config, such as "peeringConfig", makes it a private zone that takes no records.
	Config string
}

// An Action is the name of an API method.
type Action string

// The actions that a [Server] implements.
const (
	GetProject   Action = "projects.get"
	ListZones    Action = "managedZones.list"
	GetZone      Action = "managedZones.get"
	ListSets     Action = "resourceRecordSets.list"
	CreateChange Action = "changes.create"
	ListChanges  Action = "changes.list"
	GetChange    Action = "changes.get"
)

// A Request is what a hook sees. Only a write has sets, which the hook must not modify.
type Request struct {
	Action               Action
	ZoneID               string
	Additions, Deletions []Set
}

// A Problem is one entry of an error.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// A Fault is a failure, as the server gives it or a hook injects it.
type Fault struct {
	Status int
	// Problems make Google's error. Without them the reply is Body, as from a proxy.
	Problems []Problem
	Body     string
	// AfterApply lets the request run as usual, and spoils only its reply.
	AfterApply bool
}

func faultf(status int, reason, format string, args ...any) *Fault {
	return &Fault{Status: status, Problems: []Problem{{reason, fmt.Sprintf(format, args...)}}}
}

// A Server is safe for concurrent use. Make one with [New].
type Server struct {
	options Options
	routes  *http.ServeMux

	mu     sync.Mutex
	zones  map[string]*zone
	made   int
	counts map[Action]int
	hook   func(context.Context, Request) *Fault
}

// New returns a server with no zones. o may be nil.
func New(o *Options) *Server {
	s := &Server{options: *cmp.Or(o, &Options{}), routes: http.NewServeMux(), zones: map[string]*zone{}, counts: map[Action]int{}}
	q := &s.options
	for limit, usual := range map[*int]int{
		&q.MaxAdditions: 1000, &q.MaxDeletions: 1000, &q.MaxBytes: 100_000, &q.MaxSets: 10_000, &q.MaxValues: 100, &q.MaxValueChars: 1000, &q.PageSize: 990,
	} {
		*limit = cmp.Or(max(*limit, 0), usual)
	}
	q.PendingFor = cmp.Or(q.PendingFor, 5*time.Second)
	const project, inZone = " /dns/v1/projects/{project}", " /dns/v1/projects/{project}/managedZones/{zone}"
	s.route("GET"+project, GetProject, s.getProject)
	s.route("GET"+project+"/managedZones", ListZones, s.listZones)
	s.route("GET"+inZone, GetZone, func(c call) (any, *Fault) { return c.zone.describe(), nil })
	s.route("GET"+inZone+"/rrsets", ListSets, s.listSets)
	s.route("GET"+inZone+"/changes", ListChanges, s.listChanges)
	s.route("GET"+inZone+"/changes/{change}", GetChange, s.getChange)
	s.route("POST"+inZone+"/changes", CreateChange, s.createChange)
	return s
}

// Intercept has hook see each request first. It may block, and a fault that it returns is the reply.
func (s *Server) Intercept(hook func(context.Context, Request) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Counts returns the requests so far, refused ones included.
func (s *Server) Counts() map[Action]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counts)
}

// ServeHTTP serves the API below /dns/v1/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Client reaches the server with no socket, whatever the host. It sends no token.
func (s *Server) Client() *http.Client { return &http.Client{Transport: transport{s}} }

type transport struct{ server *Server }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, served := httptest.NewRecorder(), r.Clone(r.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	defer served.Body.Close() //nolint:errcheck // it is only read
	if r.Context().Err() == nil {
		t.server.ServeHTTP(reply, served)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

// A call is a request, with its zone if it names one.
type call struct {
	Request
	http *http.Request
	zone *zone
}

func (s *Server) route(pattern string, action Action, do func(call) (any, *Fault)) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: Request{Action: action, ZoneID: r.PathValue("zone")}, http: r}
		var reply any
		fault := s.admit(&c)
		if fault == nil || fault.AfterApply {
			var own *Fault
			reply, own = s.run(c, do)
			fault = cmp.Or(fault, own)
		}
		write(w, reply, fault)
	})
}

func (s *Server) admit(c *call) *Fault {
	s.mu.Lock()
	s.counts[c.Action]++
	hook := s.hook
	s.mu.Unlock()
	if token := s.options.Token; token != "" && c.http.Header.Get("Authorization") != "Bearer "+token {
		return faultf(http.StatusUnauthorized, "authError", "Invalid Credentials")
	}
	if c.http.PathValue("project") != Project {
		return faultf(http.StatusForbidden, "forbidden", "Forbidden")
	}
	if c.Action == CreateChange {
		var body struct {
			Kind                 string
			Additions, Deletions []Set
		}
		decoder := json.NewDecoder(io.LimitReader(c.http.Body, 64<<20))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return faultf(http.StatusBadRequest, "parseError", "Invalid JSON payload received: %v", err)
		}
		c.Additions, c.Deletions = body.Additions, body.Deletions
	}
	if hook == nil {
		return nil
	}
	return hook(c.http.Context(), c.Request)
}

func (s *Server) run(c call, do func(call) (any, *Fault)) (any, *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.zone = s.zones[c.ZoneID]; c.zone == nil && c.ZoneID != "" {
		return nil, faultf(http.StatusNotFound, "notFound", "The 'parameters.managedZone' resource named '%s' does not exist.", c.ZoneID)
	}
	return do(c)
}

type object = map[string]any

func write(w http.ResponseWriter, reply any, fault *Fault) {
	status := http.StatusOK
	if fault != nil {
		status = cmp.Or(fault.Status, http.StatusInternalServerError)
		if len(fault.Problems) == 0 {
			w.WriteHeader(status)
			fmt.Fprint(w, fault.Body)
			return
		}
		reply = object{"error": object{"code": status, "message": fault.Problems[0].Message, "errors": fault.Problems}}
	}
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

func (s *Server) getProject(call) (any, *Fault) {
	q := s.options
	return object{"kind": "dns#project", "id": Project, "quota": object{
		"rrsetAdditionsPerChange": q.MaxAdditions, "rrsetDeletionsPerChange": q.MaxDeletions, "totalRrdataSizePerChange": q.MaxBytes,
		"rrsetsPerManagedZone": q.MaxSets, "resourceRecordsPerRrset": q.MaxValues,
	}}, nil
}

func (s *Server) listZones(c call) (any, *Fault) {
	name := c.http.URL.Query().Get("dnsName")
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(s.zones)), func(id string) bool { return name != "" && s.zones[id].name != name })
	return s.page(c, "managedZones", "dns#managedZonesListResponse", ids, func(id string) any { return s.zones[id].describe() }), nil
}

// page goes backwards through the keys, since no order is promised. It leaves an empty list out.
func (s *Server) page(c call, member, kind string, keys []string, item func(key string) any) object {
	after := c.http.URL.Query().Get("pageToken")
	keys = slices.DeleteFunc(keys, func(key string) bool { return after != "" && key >= after })
	slices.Sort(keys)
	slices.Reverse(keys)
	reply := object{"kind": kind}
	if size := s.options.PageSize; len(keys) >= size { // so the last page may be empty
		keys, reply["nextPageToken"] = keys[:size], keys[size-1]
	}
	var items []any
	for _, key := range keys {
		items = append(items, item(key))
	}
	if items != nil {
		reply[member] = items
	}
	return reply
}
