package clouddnstest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/miekg/dns"
)

// A Set is a record set as the API has it.
type Set struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	TTL    int      `json:"ttl"`
	Values []string `json:"rrdatas,omitempty"`
	// Other has the remaining fields, such as routingPolicy, as package json decodes them.
	Other map[string]any `json:"-"`
}

type plainSet Set

func (s Set) key() string { return s.Name + " " + s.Type }

// MarshalJSON implements [json.Marshaler].
func (s Set) MarshalJSON() ([]byte, error) {
	fields := object{"kind": "dns#resourceRecordSet", "name": s.Name, "type": s.Type, "ttl": s.TTL, "signatureRrdatas": []string{}}
	if s.Values != nil {
		fields["rrdatas"] = s.Values
	}
	maps.Copy(fields, s.Other)
	return json.Marshal(fields)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Set) UnmarshalJSON(data []byte) error {
	err := cmp.Or(json.Unmarshal(data, (*plainSet)(s)), json.Unmarshal(data, &s.Other))
	maps.DeleteFunc(s.Other, func(name string, value any) bool {
		return slices.Contains([]string{"kind", "name", "type", "ttl", "rrdatas"}, name) || name == "signatureRrdatas" && fmt.Sprint(value) == "[]"
	})
	if len(s.Other) == 0 {
		s.Other = nil
	}
	return err
}

type zone struct {
	ZoneOptions
	name string
	sets map[string]Set
	// started has the time of each change by its ID, and last is the latest ID.
	started map[string]time.Time
	last    string
}

func (z *zone) describe() object {
	fields := object{"kind": "dns#managedZone", "name": z.ID, "dnsName": z.name}
	if z.Private { // for a public zone it used to be left out
		fields["visibility"] = "private"
	}
	if z.Config != "" {
		fields[z.Config] = object{}
	}
	return fields
}

// noteChange leaves gaps between the IDs.
func (z *zone) noteChange(at time.Time) {
	z.last = fmt.Sprint(7 * len(z.started))
	z.started[z.last] = at
}

// CreateZone adds a zone with its SOA and NS, and returns its resource name. o may be nil.
func (s *Server) CreateZone(name string, o *ZoneOptions) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made++
	z := &zone{ZoneOptions: *cmp.Or(o, &ZoneOptions{}), name: dns.CanonicalName(name), sets: map[string]Set{}, started: map[string]time.Time{}}
	z.ID, z.Private = cmp.Or(z.ID, fmt.Sprint("zone-", s.made)), z.Private || z.Config != ""
	for recordType, value := range map[string]string{"NS": "ns.invalid.", "SOA": "ns.invalid. hostmaster.invalid. 1 21600 3600 259200 300"} {
		set := Set{Name: z.name, Type: recordType, TTL: 21600, Values: []string{value}}
		z.sets[set.key()] = set
	}
	z.noteChange(time.Now().Add(-s.options.PendingFor))
	s.zones[z.ID] = z
	return z.ID
}

// DeleteZone does nothing for an unknown one.
func (s *Server) DeleteZone(zoneID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.zones, zoneID)
}

// Put stores sets as they are, with no check, as another writer's change.
func (s *Server) Put(zoneID string, sets ...Set) error {
	return s.edit(zoneID, sets, func(z *zone, set Set) { z.sets[set.key()] = set })
}

// Delete removes the sets with those names and types, as another writer's change.
func (s *Server) Delete(zoneID string, sets ...Set) error {
	return s.edit(zoneID, sets, func(z *zone, set Set) { delete(z.sets, set.key()) })
}

func (s *Server) edit(zoneID string, sets []Set, do func(*zone, Set)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zones[zoneID]
	if z == nil {
		return fmt.Errorf("no zone %q", zoneID)
	}
	for _, set := range sets {
		do(z, set)
	}
	z.noteChange(time.Now())
	return nil
}

// Sets returns the zone's sets by name and type, without its SOA and apex NS. Do not modify their values.
func (s *Server) Sets(zoneID string) (sets []Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := cmp.Or(s.zones[zoneID], &zone{})
	for _, key := range slices.Sorted(maps.Keys(z.sets)) {
		if key != z.name+" SOA" && key != z.name+" NS" {
			sets = append(sets, z.sets[key])
		}
	}
	return sets
}

func (s *Server) listSets(c call) (any, *Fault) {
	query := c.http.URL.Query()
	name, recordType := query.Get("name"), query.Get("type")
	if query.Has("filter") || recordType != "" && name == "" || name != "" && !dns.IsFqdn(name) {
		return nil, faultf(http.StatusBadRequest, "invalid", "Invalid value for 'parameters.name': '%s'", name)
	}
	var keys []string
	for key, set := range c.zone.sets {
		if (name == "" || set.Name == name) && (recordType == "" || set.Type == recordType) {
			keys = append(keys, key)
		}
	}
	return s.page(c, "rrsets", "dns#resourceRecordSetsListResponse", keys, func(key string) any { return c.zone.sets[key] }), nil
}

func (s *Server) describeChange(z *zone, id string) object {
	status := "done"
	if time.Since(z.started[id]) < s.options.PendingFor {
		status = "pending"
	}
	return object{"kind": "dns#change", "id": id, "status": status, "startTime": z.started[id].UTC().Format("2006-01-02T15:04:05.000Z")}
}

// listChanges has no history but the last change.
func (s *Server) listChanges(c call) (any, *Fault) {
	if query := c.http.URL.Query(); query.Get("sortBy") != "changeSequence" || query.Get("sortOrder") != "descending" {
		return object{"kind": "dns#changesListResponse"}, nil
	}
	return object{"kind": "dns#changesListResponse", "changes": []any{s.describeChange(c.zone, c.zone.last)}}, nil
}

func (s *Server) getChange(c call) (any, *Fault) {
	id := c.http.PathValue("change")
	if _, exists := c.zone.started[id]; !exists {
		return nil, faultf(http.StatusNotFound, "notFound", "The 'parameters.changeId' resource named '%s' does not exist.", id)
	}
	return s.describeChange(c.zone, id), nil
}
