package route53test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// group is a name and type: one simple set, or routed siblings.
type group struct {
	name domain
	typ  types.RRType
}

// key identifies a record set.
type key struct {
	group
	id string
}

// String is the form in which messages quote a key.
func (k key) String() string {
	if k.id == "" {
		return fmt.Sprintf("[name='%s', type='%s']", k.name, k.typ)
	}
	return fmt.Sprintf("[name='%s', type='%s', set-identifier='%s']", k.name, k.typ, k.id)
}

// record is a record set in its stored form. It never changes.
type record struct {
	key
	set types.ResourceRecordSet
}

// compareTo orders the sets of one name.
func (r *record) compareTo(k key) int {
	return cmp.Or(cmp.Compare(r.typ, k.typ), cmp.Compare(r.id, k.id))
}

// newRecord copies set and normalises its name and alias target, or says why
// it cannot.
func newRecord(set types.ResourceRecordSet) (r *record, problem string) {
	text := aws.ToString(set.Name)
	name, why := parseName(text)
	if strings.Contains(strings.ReplaceAll(text, `\\`, ""), `\.`) {
		why = badCharacter // Unlike a zone file, Route 53 wants \056.
	}
	if why != "" {
		return nil, why.in(text)
	}
	set = cloneSet(set)
	set.Name = new(string(name))
	if alias := set.AliasTarget; alias != nil {
		if target, bad := parseName(aws.ToString(alias.DNSName)); bad == "" {
			alias.DNSName = new(string(target))
		}
	}
	return &record{key{group{name, set.Type}, aws.ToString(set.SetIdentifier)}, set}, ""
}

// aliasIn returns the target of r, if r is an alias into the given zone.
func (r *record) aliasIn(zoneID string) (group, bool) {
	alias := r.set.AliasTarget
	if alias == nil || aws.ToString(alias.HostedZoneId) != zoneID {
		return group{}, false
	}
	return group{domain(aws.ToString(alias.DNSName)), r.typ}, true
}

// deletes reports whether a DELETE of r matches what is stored.
func (r *record) deletes(stored *record) bool {
	sent := r.set
	if sent.MultiValueAnswer == nil {
		sent.MultiValueAnswer = stored.set.MultiValueAnswer // AWS lets this one be left out.
	}
	// A policy that this API version cannot express cannot be repeated either.
	if r.id != "" && len(policiesOf(sent)) == 0 && sent.TrafficPolicyInstanceId == nil {
		return false
	}
	return equalSets(sent, stored.set, func(value string) string { return value })
}

// respells reports whether r differs from stored in spelling at most.
func (r *record) respells(stored *record) bool {
	return equalSets(r.set, stored.set, func(value string) string {
		if meaning, why := parseValue(r.typ, value); why == "" {
			return meaning
		}
		return value
	})
}

// equalSets compares values in any order, each as seen through view.
func equalSets(a, b types.ResourceRecordSet, view func(string) string) bool {
	values := func(records []types.ResourceRecord) []string {
		out := make([]string, len(records))
		for i, rr := range records {
			out[i] = view(aws.ToString(rr.Value))
		}
		slices.Sort(out)
		return out
	}
	x, y := a.ResourceRecords, b.ResourceRecords
	a.ResourceRecords, b.ResourceRecords = nil, nil
	return len(x) == len(y) && reflect.DeepEqual(a, b) && slices.Equal(values(x), values(y))
}

// cloneSet returns a copy that shares no memory with s.
func cloneSet(s types.ResourceRecordSet) types.ResourceRecordSet {
	detach(&s.Name, &s.SetIdentifier, &s.HealthCheckId, &s.TrafficPolicyInstanceId)
	detach(&s.TTL, &s.Weight)
	detach(&s.MultiValueAnswer)
	s.ResourceRecords = slices.Clone(s.ResourceRecords)
	for i := range s.ResourceRecords {
		detach(&s.ResourceRecords[i].Value)
	}
	detach(&s.AliasTarget)
	if s.AliasTarget != nil {
		detach(&s.AliasTarget.DNSName, &s.AliasTarget.HostedZoneId)
	}
	detach(&s.GeoLocation)
	if s.GeoLocation != nil {
		detach(&s.GeoLocation.ContinentCode, &s.GeoLocation.CountryCode, &s.GeoLocation.SubdivisionCode)
	}
	detach(&s.CidrRoutingConfig)
	if s.CidrRoutingConfig != nil {
		detach(&s.CidrRoutingConfig.CollectionId, &s.CidrRoutingConfig.LocationName)
	}
	detach(&s.AZAffinity)
	if s.AZAffinity != nil {
		detach(&s.AZAffinity.LocationId)
	}
	detach(&s.GeoProximityLocation)
	if s.GeoProximityLocation != nil {
		p := s.GeoProximityLocation
		detach(&p.AWSRegion, &p.LocalZoneGroup)
		detach(&p.Bias)
		detach(&p.Coordinates)
		if p.Coordinates != nil {
			detach(&p.Coordinates.Latitude, &p.Coordinates.Longitude)
		}
	}
	return s
}

// detach points each field that is not nil at a copy of its value.
func detach[T any](fields ...**T) {
	for _, p := range fields {
		if *p != nil {
			*p = new(**p)
		}
	}
}
