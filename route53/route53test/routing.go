package route53test

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// policy is a routing policy, named as messages name it.
type policy string

const (
	simple       policy = "simple"
	unknown      policy = "unknown"
	weighted     policy = "weighted"
	latency      policy = "latency"
	failover     policy = "failover"
	geolocation  policy = "geolocation"
	geoproximity policy = "geoproximity"
	multivalue   policy = "multivalue answer"
	ipBased      policy = "IP-based"
	azAffinity   policy = "AZ-affinity"
)

// route is a set's policy and, where siblings may not share one, its location.
type route struct {
	policy policy
	place  [3]string
}

func policiesOf(set types.ResourceRecordSet) []route {
	var routes []route
	add := func(p policy, place ...string) {
		r := route{policy: p}
		copy(r.place[:], place)
		routes = append(routes, r)
	}
	if set.Weight != nil {
		add(weighted)
	}
	if set.Region != "" {
		add(latency, string(set.Region))
	}
	if set.Failover != "" {
		add(failover, string(set.Failover))
	}
	if g := set.GeoLocation; g != nil {
		add(geolocation, aws.ToString(g.ContinentCode), aws.ToString(g.CountryCode), aws.ToString(g.SubdivisionCode))
	}
	if set.GeoProximityLocation != nil {
		add(geoproximity)
	}
	if aws.ToBool(set.MultiValueAnswer) {
		add(multivalue)
	}
	if set.CidrRoutingConfig != nil {
		add(ipBased)
	}
	if set.AZAffinity != nil {
		add(azAffinity)
	}
	return routes
}

func (r *record) route() route {
	if routes := policiesOf(r.set); len(routes) > 0 {
		return routes[0]
	}
	if r.id != "" {
		return route{policy: unknown}
	}
	return route{policy: simple}
}

// checkRouting says why r cannot join the sets that share its name and type.
func checkRouting(r *record, siblings []*record) string {
	own := r.route()
	switch {
	case own.policy != simple && (r.typ == types.RRTypeNs || r.typ == types.RRTypeSoa || r.typ == types.RRTypeDs),
		own.policy == multivalue && r.typ == types.RRTypeCname:
		return cannotCreate(r, fmt.Sprintf("%s routing does not support this type", own.policy))
	case own.policy == multivalue && r.set.AliasTarget != nil:
		return cannotCreate(r, "a multivalue answer set cannot be an alias")
	}
	for _, sibling := range siblings {
		other := sibling.route()
		switch {
		case other.policy != own.policy:
			return policyClash(r)
		case other == own && own.place != [3]string{}:
			return cannotCreate(r, fmt.Sprintf("a %s set with the same name, type and location or role already exists", own.policy))
		case own.policy == weighted && r.set.TTL != nil && sibling.set.TTL != nil && *r.set.TTL != *sibling.set.TTL:
			return fmt.Sprintf("RRSet with DNS name %s and type %s, SetIdentifier %s cannot be created as weighted sets must contain the same TTL.", r.name, r.typ, r.id)
		}
	}
	limit := 100
	if own.policy == geoproximity {
		limit = 30
	}
	if len(siblings) >= limit {
		return fmt.Sprintf("Exceeded limit on number of %s RRSets for %s, type %s in this zone.", own.policy, r.name, r.typ)
	}
	return ""
}

func policyClash(r *record) string {
	switch p := r.route().policy; p {
	case simple:
		return fmt.Sprintf("RRSet with DNS name %s, type %s cannot be created as other RRSets exist with the same name and type.", r.name, r.typ)
	case latency:
		return fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s, and Region Name=%s cannot be created because a non-latency RRSet with the same name and type already exists.",
			r.name, r.typ, r.id, r.set.Region)
	default:
		return cannotCreate(r, fmt.Sprintf("a non-%s set exists with the same name and type", p))
	}
}

func cannotCreate(r *record, reason string) string {
	return fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s cannot be created as %s.", r.name, r.typ, r.id, reason)
}
