package route53

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// An AliasTarget is what an alias answers with.
type AliasTarget struct {
	// Name is the target's DNS name. A "dualstack." prefix makes another target.
	Name string
	// ZoneID is the hosted zone of the target. It may be empty for a target in the alias's own
	// zone, or one that [AliasZoneID] knows.
	ZoneID string
	// EvaluateHealth makes the alias unhealthy when its target is.
	EvaluateHealth bool
}

// Alias makes an alias. An alias has no TTL or values of its own.
func Alias(name string, t changeset.Type, target AliasTarget) (changeset.RRSet, error) {
	targetName, err := changeset.ParseName(target.Name)
	if err != nil {
		return changeset.RRSet{}, fmt.Errorf("alias %q: target: %w", name, err)
	}
	attrs := map[string]string{attrAliasName: spellName(targetName)}
	if target.ZoneID != "" {
		attrs[attrAliasZone] = bareID(target.ZoneID)
	}
	if target.EvaluateHealth {
		attrs[attrAliasHealth] = strconv.FormatBool(true)
	}
	return changeset.FromSpec(changeset.Spec{Name: name, Type: t, Attrs: attrs})
}

// A Routing is a routing policy with its settings, for [Routed]. The zero
// Routing states none, for a set that inherits its policy through
// [changeset.Policy.KeepAttrs].
type Routing struct{ fields types.ResourceRecordSet }

// Weighted routes a share of the queries. Weight is 0 to 255.
func Weighted(weight int) Routing {
	return Routing{types.ResourceRecordSet{Weight: new(int64(weight))}}
}

// Latency routes the queries for which region is the quickest.
func Latency(region types.ResourceRecordSetRegion) Routing {
	return Routing{types.ResourceRecordSet{Region: region}}
}

// Failover routes to the primary while it is healthy, else to the secondary.
func Failover(role types.ResourceRecordSetFailover) Routing {
	return Routing{types.ResourceRecordSet{Failover: role}}
}

// Geolocation routes the queries from a continent, country or subdivision.
func Geolocation(location types.GeoLocation) Routing {
	return Routing{types.ResourceRecordSet{GeoLocation: &location}}
}

// Geoproximity routes the queries that are nearest to location.
func Geoproximity(location types.GeoProximityLocation) Routing {
	return Routing{types.ResourceRecordSet{GeoProximityLocation: &location}}
}

// CIDR routes the queries from a location of a CIDR collection.
func CIDR(collectionID, location string) Routing {
	return Routing{types.ResourceRecordSet{CidrRoutingConfig: &types.CidrRoutingConfig{CollectionId: &collectionID, LocationName: &location}}}
}

// MultiValue answers with several of the healthy siblings.
func MultiValue() Routing {
	return Routing{types.ResourceRecordSet{MultiValueAnswer: new(true)}}
}

// AZAffinity routes the queries from an Availability Zone or a wider location.
func AZAffinity(locationType types.AZAffinityLocationType, locationID string) Routing {
	return Routing{types.ResourceRecordSet{AZAffinity: &types.AZAffinity{LocationType: locationType, LocationId: &locationID}}}
}

// Routed returns set, which may be an alias, as the routed set setID under
// routing, in place of any policy that it had.
func Routed(set changeset.RRSet, setID string, routing Routing) (changeset.RRSet, error) {
	if setID == "" {
		return changeset.RRSet{}, fmt.Errorf("%s: a routed set needs an identifier", set.Key())
	}
	return respecify(set, &routing.fields, func(spec *changeset.Spec) {
		spec.SetID = setID
		maps.DeleteFunc(spec.Attrs, func(name, _ string) bool { return policyOf(name) != "" })
	})
}

// WithHealthCheck returns set tied to a health check, or to none if id is empty.
func WithHealthCheck(set changeset.RRSet, id string) (changeset.RRSet, error) {
	var fields types.ResourceRecordSet
	if id != "" {
		fields.HealthCheckId = &id
	}
	return respecify(set, &fields, func(spec *changeset.Spec) { delete(spec.Attrs, AttrHealthCheck) })
}

var errZeroSet = errors.New("the zero RRSet is no set")

// respecify alters set's spec and then adds fields to it.
func respecify(set changeset.RRSet, fields *types.ResourceRecordSet, alter func(*changeset.Spec)) (changeset.RRSet, error) {
	if set.IsZero() {
		return changeset.RRSet{}, errZeroSet
	}
	spec := set.Spec()
	alter(&spec)
	attrs := map[string]string{}
	added, _ := attrsOf(fields)
	maps.Copy(attrs, spec.Attrs)
	maps.Copy(attrs, added)
	var err error
	if spec.Attrs, err = canonicalAttrs(attrs); err != nil {
		return changeset.RRSet{}, fmt.Errorf("%s: %w", set.Key(), err)
	}
	return changeset.FromSpec(spec)
}

const weighted, multivalue, geoproximity = "weighted", "multivalue", "geoproximity"

// policyOf returns the routing policy that an attribute belongs to, or "".
func policyOf(attr string) string {
	field, _, _ := strings.Cut(strings.TrimPrefix(attr, attrPrefix), ".")
	switch field {
	case "Weight":
		return weighted
	case "Region":
		return "latency"
	case "Failover":
		return "failover"
	case "GeoLocation":
		return "geolocation"
	case "GeoProximityLocation":
		return geoproximity
	case "CidrRoutingConfig":
		return "CIDR"
	case "MultiValueAnswer":
		return multivalue
	case "AZAffinity":
		return "AZ affinity"
	}
	return ""
}

func policiesOf(attrs map[string]string) []string {
	var policies []string
	for name := range attrs {
		if policy := policyOf(name); policy != "" {
			policies = append(policies, policy)
		}
	}
	slices.Sort(policies)
	return slices.Compact(policies)
}

// routingOf describes a set's policy and what it routes, leaving out the
// weight, which siblings may share and which changes freely.
func routingOf(attrs map[string]string) (policy, settings string) {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if policyOf(name) != "" && name != AttrWeight {
			settings += " " + strconv.Quote(attrs[name])
		}
	}
	return strings.Join(policiesOf(attrs), " and "), settings
}
