package route53test

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	zonesPerPage    = 100
	zonesPerTagCall = 10
)

// read answers every action but a write. Stored records never change, so the
// answer can be encoded after the lock is released.
func (s *Server) read(c *call) (*responseXML, *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c.Action {
	case GetChange:
		return s.getChange(c.changeID)
	case ListHostedZones:
		return s.listZones(c.query)
	case ListHostedZonesByName:
		return s.listZonesByName(c.query)
	case ListTagsForResources:
		return s.listTags(c.zoneIDs)
	}

	z, fault := s.zone(c.ZoneID)
	if fault != nil {
		return nil, fault
	}
	switch c.Action {
	case GetHostedZone:
		doc := &responseXML{HostedZone: new(z.describe())}
		if !z.opts.Private {
			doc.DelegationSet = &delegationXML{nameServers()}
		}
		return doc, nil
	case GetHostedZoneLimit:
		limit := types.HostedZoneLimit{Type: types.HostedZoneLimitTypeMaxRrsetsByZone, Value: new(int64(z.opts.MaxSets))}
		return &responseXML{Limit: &limit, Count: new(z.size)}, nil
	case ListTagsForResource:
		return &responseXML{ResourceTagSet: new(z.tags())}, nil
	}
	return z.list(c.query, s.opts.PageSize)
}

// zone finds the zone that a request names. The caller holds s.mu.
func (s *Server) zone(id string) (*zone, *Fault) {
	if z := s.zones[id]; z != nil {
		return z, nil
	}
	if problem := checkLength("HostedZoneId", &id, 1, maxZoneID); problem != "" {
		return nil, invalidInput(problem)
	}
	return nil, noSuchZone(id)
}

func (s *Server) getChange(id string) (*responseXML, *Fault) {
	info, ok := s.changes[id]
	if !ok {
		return nil, &Fault{Code: "NoSuchChange", Message: "Could not find resource with ID: " + id}
	}
	if time.Since(info.submitted) < s.opts.PropagationDelay {
		return info.describe(types.ChangeStatusPending), nil
	}
	return info.describe(types.ChangeStatusInsync), nil
}

func pageSize(query url.Values, limit int) (int, *Fault) {
	if !query.Has("maxitems") {
		return limit, nil
	}
	n, err := strconv.Atoi(query.Get("maxitems"))
	if err != nil || n < 1 {
		return 0, invalidInput("MaxItems must be a positive number")
	}
	return min(n, limit), nil
}

// startName reads the name at which a listing begins, which is "" for the top.
func startName(text string) (domain, *Fault) {
	if text == "" {
		return "", nil
	}
	name, why := parseName(text)
	if why != "" {
		return "", invalidInput(why.in(text))
	}
	return name, nil
}

func (z *zone) list(query url.Values, limit int) (*responseXML, *Fault) {
	size, sizeFault := pageSize(query, limit)
	name, nameFault := startName(query.Get("name"))
	if fault := cmp.Or(sizeFault, nameFault); fault != nil {
		return nil, fault
	}
	start := key{group{name, types.RRType(query.Get("type"))}, query.Get("identifier")}
	if start.typ != "" && start.name == "" || start.id != "" && start.typ == "" {
		return nil, invalidInput("The input is not valid: a start type needs a start name, and a start identifier needs both")
	}
	page := new(setsXML)
	doc := &responseXML{ResourceRecordSets: page, MaxItems: size, IsTruncated: new(false)}
	for r := range z.from(start) {
		if len(page.ResourceRecordSet) == size {
			doc.IsTruncated = new(true)
			doc.NextRecordName, doc.NextRecordType, doc.NextRecordIdentifier = string(r.name), r.typ, r.id
			break
		}
		page.ResourceRecordSet = append(page.ResourceRecordSet, toXML(r.set))
	}
	return doc, nil
}

func (s *Server) listZones(query url.Values) (*responseXML, *Fault) {
	size, fault := pageSize(query, zonesPerPage)
	if fault != nil {
		return nil, fault
	}
	marker := query.Get("marker")
	onlyPrivate := query.Get("hostedzonetype") == string(types.HostedZoneTypePrivateHostedZone)
	var zones []*zone
	for _, id := range slices.Sorted(maps.Keys(s.zones)) {
		if z := s.zones[id]; id >= marker && (z.opts.Private || !onlyPrivate) {
			zones = append(zones, z)
		}
	}
	doc := zonePage(zones, size)
	doc.Marker = marker
	if len(zones) > size {
		doc.NextMarker = zones[size].opts.ID
	}
	return doc, nil
}

func (s *Server) listZonesByName(query url.Values) (*responseXML, *Fault) {
	size, sizeFault := pageSize(query, zonesPerPage)
	name, nameFault := startName(query.Get("dnsname"))
	if fault := cmp.Or(sizeFault, nameFault); fault != nil {
		return nil, fault
	}
	id := query.Get("hostedzoneid")
	if id != "" && name == "" {
		return nil, invalidInput("The input is not valid: HostedZoneId needs DNSName")
	}
	compare := func(z *zone, name domain, id string) int {
		return cmp.Or(cmp.Compare(z.apex.rank(), name.rank()), cmp.Compare(z.opts.ID, id))
	}
	zones := slices.DeleteFunc(slices.Collect(maps.Values(s.zones)), func(z *zone) bool { return compare(z, name, id) < 0 })
	slices.SortFunc(zones, func(a, b *zone) int { return compare(a, b.apex, b.opts.ID) })

	doc := zonePage(zones, size)
	doc.DNSName, doc.HostedZoneID = query.Get("dnsname"), id
	if len(zones) > size {
		doc.NextDNSName, doc.NextHostedZoneID = string(zones[size].apex), zones[size].opts.ID
	}
	return doc, nil
}

func zonePage(zones []*zone, size int) *responseXML {
	page := new(zonesXML)
	for _, z := range zones[:min(size, len(zones))] {
		page.HostedZone = append(page.HostedZone, z.describe())
	}
	return &responseXML{HostedZones: page, MaxItems: size, IsTruncated: new(len(zones) > size)}
}

func (s *Server) listTags(ids []string) (*responseXML, *Fault) {
	if len(ids) == 0 || len(ids) > zonesPerTagCall {
		return nil, invalidInput(schemaError("'ResourceIds' must hold 1 to 10 elements"))
	}
	sets := new(tagSetsXML)
	for _, id := range ids {
		z, fault := s.zone(id)
		if fault != nil {
			return nil, fault
		}
		sets.ResourceTagSet = append(sets.ResourceTagSet, z.tags())
	}
	return &responseXML{ResourceTagSets: sets}, nil
}

func (z *zone) describe() zoneXML {
	return zoneXML{
		ID:                     "/hostedzone/" + z.opts.ID,
		Name:                   z.apex,
		CallerReference:        "route53test-" + z.opts.ID,
		Private:                z.opts.Private,
		ResourceRecordSetCount: z.size,
	}
}

func (z *zone) tags() tagSetXML {
	set := tagSetXML{ResourceType: types.TagResourceTypeHostedzone, ResourceID: z.opts.ID}
	for _, k := range slices.Sorted(maps.Keys(z.opts.Tags)) {
		set.Tags = append(set.Tags, types.Tag{Key: new(k), Value: new(z.opts.Tags[k])})
	}
	return set
}
