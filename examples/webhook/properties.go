package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// external-dns strips its aws/ properties before a webhook sees them. An annotation that
// ends in webhook-NAME arrives as webhook/NAME.
const (
	// propertyAlias is spelled as external-dns' registry needs it. Users may also give the other.
	propertyAlias, propertyWebhookAlias = "alias", "webhook/alias"
	propertyAliasZone                   = "webhook/alias-zone-id"

	attrAliasPrefix = "route53.AliasTarget."
	attrAliasName   = attrAliasPrefix + "DNSName"
	attrAliasZone   = attrAliasPrefix + "HostedZoneId"
)

var attrByProperty = map[string]string{
	propertyAliasZone:                       attrAliasZone,
	"webhook/evaluate-target-health":        attrAliasPrefix + "EvaluateTargetHealth",
	"webhook/health-check-id":               route53.AttrHealthCheck,
	"webhook/weight":                        route53.AttrWeight,
	"webhook/region":                        "route53.Region",
	"webhook/failover":                      "route53.Failover",
	"webhook/multi-value-answer":            "route53.MultiValueAnswer",
	"webhook/geolocation-continent-code":    "route53.GeoLocation.ContinentCode",
	"webhook/geolocation-country-code":      "route53.GeoLocation.CountryCode",
	"webhook/geolocation-subdivision-code":  "route53.GeoLocation.SubdivisionCode",
	"webhook/geoproximity-region":           "route53.GeoProximityLocation.AWSRegion",
	"webhook/geoproximity-local-zone-group": "route53.GeoProximityLocation.LocalZoneGroup",
	"webhook/geoproximity-latitude":         "route53.GeoProximityLocation.Coordinates.Latitude",
	"webhook/geoproximity-longitude":        "route53.GeoProximityLocation.Coordinates.Longitude",
	"webhook/geoproximity-bias":             "route53.GeoProximityLocation.Bias",
}

// hasNoProperty reports an attribute that external-dns cannot see, so that an update must keep it.
func hasNoProperty(attr string) bool {
	return attr != attrAliasName && !slices.Contains(slices.Collect(maps.Values(attrByProperty)), attr)
}

// hostedZoneID is "" unless the zone is on Route 53.
func (z *zone) hostedZoneID() string {
	id, isRoute53 := strings.CutPrefix(z.client.Rules().ZoneID, "route53:")
	if !isRoute53 {
		return ""
	}
	return id
}

// isAlias is false for a registry TXT, which inherits all the properties of its record.
func (z *zone) isAlias(e endpoint) bool {
	asksFor := func(name string) bool {
		asks, _ := strconv.ParseBool(e.property(name))
		return asks
	}
	canBe := z.hostedZoneID() != "" && slices.Contains([]string{"A", "AAAA", "CNAME"}, e.Type)
	return canBe && (asksFor(propertyAlias) || asksFor(propertyWebhookAlias))
}

// understands reports whether p has a meaning for e in this zone.
func (z *zone) understands(e endpoint, p property) bool {
	if p.Name == propertyAlias || p.Name == propertyWebhookAlias {
		return z.isAlias(e) || p.Value == "false"
	}
	attr := attrByProperty[p.Name]
	return attr != "" && z.hostedZoneID() != "" && (z.isAlias(e) || !strings.HasPrefix(attr, attrAliasPrefix))
}

func (z *zone) attrsOf(e endpoint) map[string]string {
	attrs := map[string]string{}
	for _, p := range e.Properties {
		if attr := attrByProperty[p.Name]; attr != "" && z.understands(e, p) {
			attrs[attr] = p.Value
		}
	}
	// external-dns' own provider takes that annotation without a value.
	if value, isGiven := attrs["route53.MultiValueAnswer"]; isGiven && value == "" {
		attrs["route53.MultiValueAnswer"] = "true"
	}
	return attrs
}

// aliasAttrs adds the target to attrs. One outside the zone needs the ID of its own hosted
// zone, which a live alias to it can supply.
func (z *zone) aliasAttrs(key changeset.Key, targets []string, attrs map[string]string) error {
	if len(targets) != 1 {
		return fmt.Errorf("an alias takes one target, not %d", len(targets))
	}
	attrs[attrAliasName] = strings.ToLower(withoutFinalDot(targets[0])) + "."
	for _, live := range z.snapshot.At(key.Name) {
		if known := live.Attrs(); attrs[attrAliasZone] == "" && known[attrAliasName] == attrs[attrAliasName] {
			attrs[attrAliasZone] = known[attrAliasZone]
		}
	}
	target, err := changeset.ParseName(targets[0])
	if err == nil && attrs[attrAliasZone] == "" && !target.Within(z.name) {
		return fmt.Errorf("an alias to %s, outside the zone, needs the property %s", target, propertyAliasZone)
	}
	return err
}

func (z *zone) propertiesOf(attrs map[string]string) (properties []property) {
	if len(attrs) == 0 {
		return nil
	}
	if attrs[attrAliasName] != "" {
		properties = append(properties, property{propertyAlias, "true"})
	}
	for _, name := range slices.Sorted(maps.Keys(attrByProperty)) {
		value, isSet := attrs[attrByProperty[name]]
		if isSet && (name != propertyAliasZone || value != z.hostedZoneID()) {
			properties = append(properties, property{name, value})
		}
	}
	return properties
}
