package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// An annotation that ends in webhook-NAME arrives as the property webhook/NAME. From v0.21
// on, external-dns strips its aws/ properties before a webhook sees them.
const (
	// propertyAlias is spelled as external-dns' registry needs it. Users may also give the other.
	propertyAlias, propertyWebhookAlias = "alias", "webhook/alias"
	propertyAliasZone                   = "webhook/alias-zone-id"
	propertyTargetHealth                = "webhook/evaluate-target-health"
	propertyHealthCheck                 = "webhook/health-check-id"
	propertyBias                        = "webhook/geoproximity-bias"

	attrAliasPrefix = "route53.AliasTarget."
	attrAliasName   = attrAliasPrefix + "DNSName"
	attrAliasZone   = attrAliasPrefix + "HostedZoneId"
)

var attrByProperty = map[string]string{
	propertyAliasZone:                       attrAliasZone,
	propertyTargetHealth:                    attrAliasPrefix + "EvaluateTargetHealth",
	propertyHealthCheck:                     route53.AttrHealthCheck,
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
	propertyBias:                            "route53.GeoProximityLocation.Bias",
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

// ownName returns the webhook's spelling of a property of e, or "" if it is not addressed to
// the webhook.
func (z *zone) ownName(e endpoint, p property) string {
	provider, name, hasProvider := strings.Cut(p.Name, "/")
	switch {
	case p.Name == "record-type", p.Name == propertyAlias && !z.canBeAlias(e):
		return "" // external-dns puts these on every record of an object, whatever the provider
	case !hasProvider:
		return "webhook/" + p.Name
	case provider == "webhook", provider == "aws" && z.hostedZoneID() != "":
		return "webhook/" + name
	}
	return ""
}

// stated returns the values of e's properties by their own names. That spelling wins over another.
func (z *zone) stated(e endpoint) map[string]string {
	values := map[string]string{}
	for _, p := range e.Properties {
		name := z.ownName(e, p)
		if _, isTaken := values[name]; name != "" && (name == p.Name || !isTaken) {
			values[name] = p.Value
		}
	}
	return values
}

// checkProperty says why e cannot be written as a property asks. Name is its own name.
func (z *zone) checkProperty(e endpoint, name, value string) error {
	attr, isAliasSwitch := attrByProperty[name], name == propertyWebhookAlias
	isOn, notBool := strconv.ParseBool(value)
	isSwitch := isAliasSwitch || name == propertyTargetHealth
	switch {
	case attr == "" && !isAliasSwitch:
		return errors.New("is unknown: correct it, or remove it")
	case isSwitch && notBool != nil:
		return fmt.Errorf("is true or false, not %q", value)
	case isSwitch && !isOn:
		return nil
	case z.hostedZoneID() == "":
		return errors.New("is only for Route 53: remove it")
	case (isAliasSwitch || strings.HasPrefix(attr, attrAliasPrefix)) && !z.isAlias(e):
		return errors.New("is only for an alias, which is an A, AAAA or CNAME with " + propertyWebhookAlias + "=true")
	}
	return nil
}

// checkProperties keeps a record from being published without something that it asks for.
func (z *zone) checkProperties(e endpoint) error {
	if e.ownedRecord() != "" {
		return nil // they are its record's
	}
	stated := z.stated(e)
	for _, p := range e.Properties {
		if name := z.ownName(e, p); name != "" {
			if err := z.checkProperty(e, name, stated[name]); err != nil {
				return fmt.Errorf("its property %s %w", p.Name, err)
			}
		}
	}
	return nil
}

// lasting returns the properties that e keeps from the live set unless it states them.
// Silence cannot mean "remove", as external-dns may have stripped the word.
func (z *zone) lasting(e endpoint, key changeset.Key) []property {
	sets := z.snapshot.At(key.Name)
	i := slices.IndexFunc(sets, func(live changeset.RRSet) bool {
		old := live.Key()
		return old.SetID == key.SetID && (old.Type == key.Type || old.Type == changeset.CNAME || key.Type == changeset.CNAME)
	})
	if i < 0 {
		return nil
	}
	isByProximity := slices.ContainsFunc(e.Properties, func(p property) bool { return strings.HasPrefix(z.ownName(e, p), "webhook/geoproximity-") })
	return slices.DeleteFunc(z.propertiesOf(sets[i].Attrs()), func(p property) bool {
		lasts := p.Name == propertyHealthCheck || p.Name == propertyTargetHealth || p.Name == propertyBias && isByProximity
		return !lasts
	})
}

func (z *zone) attrsOf(e endpoint, key changeset.Key) map[string]string {
	attrs := map[string]string{}
	for _, p := range z.lasting(e, key) {
		attrs[attrByProperty[p.Name]] = p.Value
	}
	for name, value := range z.stated(e) {
		attrs[attrByProperty[name]] = value
	}
	isAlias := z.isAlias(e)
	maps.DeleteFunc(attrs, func(attr, value string) bool {
		return attr == "" || attr == route53.AttrHealthCheck && value == "" || strings.HasPrefix(attr, attrAliasPrefix) && !isAlias
	})
	// external-dns' own provider takes that annotation without a value.
	if value, isGiven := attrs["route53.MultiValueAnswer"]; isGiven && value == "" {
		attrs["route53.MultiValueAnswer"] = "true"
	}
	return attrs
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
