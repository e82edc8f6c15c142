package route53test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// This file holds the checks that need no zone. Each returns a problem or "".

const maxZoneID = 32

// checkRequest checks the form and then the size of a write.
func (s *Server) checkRequest(c *call) *Fault {
	if len(c.Changes) == 0 {
		return invalidInput(missing("Change"))
	}
	if problem := checkLength("Comment", c.comment, 0, 256); problem != "" {
		return invalidInput(problem)
	}
	var records, chars int
	for _, change := range c.Changes {
		if problem := cmp.Or(checkSchema(change), checkShape(change)); problem != "" {
			return invalidInput(problem)
		}
		values, times := change.ResourceRecordSet.ResourceRecords, timesCounted(change)
		records += times * max(1, len(values))
		for _, rr := range values {
			chars += times * utf8.RuneCountInString(aws.ToString(rr.Value))
		}
	}
	var problems []string
	if records > s.opts.MaxRecords {
		problems = append(problems, fmt.Sprintf("Number of records limit of %d exceeded.", s.opts.MaxRecords))
	}
	if chars > s.opts.MaxChars {
		problems = append(problems, fmt.Sprintf("RDATA character limit of %d exceeded.", s.opts.MaxChars))
	}
	if len(problems) > 0 {
		return invalidBatch(problems...)
	}
	return nil
}

func timesCounted(c types.Change) int {
	if c.Action == types.ChangeActionUpsert {
		return 2
	}
	return 1
}

func checkSchema(c types.Change) string {
	set := c.ResourceRecordSet
	switch {
	case c.Action == "":
		return missing("Action")
	case set.Name == nil:
		return missing("Name")
	case set.Type == "":
		return missing("Type")
	case set.ResourceRecords != nil && len(set.ResourceRecords) == 0:
		return missing("ResourceRecord")
	}
	problem := cmp.Or(
		checkEnum("Action", c.Action, c.Action.Values),
		checkLength("Name", set.Name, 0, 1024),
		checkLength("SetIdentifier", set.SetIdentifier, 1, 128),
		checkLength("HealthCheckId", set.HealthCheckId, 0, 64),
		checkRange("TTL", set.TTL, 0, math.MaxInt32),
		checkRange("Weight", set.Weight, 0, 255),
		checkEnum("Failover", set.Failover, set.Failover.Values),
		checkAlias(set.AliasTarget),
		checkLocations(set),
	)
	// Whatever was listed can be deleted, even if it is newer than the SDK.
	if c.Action != types.ChangeActionDelete {
		problem = cmp.Or(problem, checkEnum("Type", set.Type, set.Type.Values), checkEnum("Region", set.Region, set.Region.Values))
	}
	for _, rr := range set.ResourceRecords {
		if rr.Value == nil {
			return missing("Value")
		}
		problem = cmp.Or(problem, checkLength("Value", rr.Value, 0, 4000))
	}
	return problem
}

func checkAlias(alias *types.AliasTarget) string {
	switch {
	case alias == nil:
		return ""
	case alias.DNSName == nil:
		return missing("DNSName")
	case aws.ToString(alias.HostedZoneId) == "":
		return missing("HostedZoneId")
	case strings.Contains(*alias.HostedZoneId, "/"):
		return fmt.Sprintf("Invalid request: '%s' is not a hosted zone ID", *alias.HostedZoneId)
	}
	return cmp.Or(checkLength("DNSName", alias.DNSName, 0, 1024), checkLength("HostedZoneId", alias.HostedZoneId, 1, maxZoneID))
}

func checkLocations(set *types.ResourceRecordSet) string {
	if g := set.GeoLocation; g != nil {
		if count(g.ContinentCode != nil, g.CountryCode != nil) != 1 || g.SubdivisionCode != nil && g.CountryCode == nil {
			return "Invalid request: GeoLocation takes a ContinentCode, or a CountryCode with an optional SubdivisionCode"
		}
	}
	if p := set.GeoProximityLocation; p != nil {
		if count(p.AWSRegion != nil, p.LocalZoneGroup != nil, p.Coordinates != nil) != 1 {
			return "Invalid request: GeoProximityLocation takes exactly one of AWSRegion, LocalZoneGroup and Coordinates"
		}
		return checkRange("Bias", p.Bias, -99, 99)
	}
	if a := set.AZAffinity; a != nil {
		return checkEnum("LocationType", a.LocationType, a.LocationType.Values)
	}
	return ""
}

// checkShape checks which fields come together.
func checkShape(c types.Change) string {
	set := c.ResourceRecordSet
	deleting := c.Action == types.ChangeActionDelete
	expected := func(choices, found string) string {
		return fmt.Sprintf("Invalid request: Expected exactly one of [%s], but found %s in Change with [Action=%s, Name=%s, Type=%s, SetIdentifier=%s]",
			choices, found, c.Action, aws.ToString(set.Name), set.Type, cmp.Or(aws.ToString(set.SetIdentifier), "null"))
	}
	const (
		contents = "AliasTarget, all of [TTL, and ResourceRecords], or TrafficPolicyInstanceId"
		routing  = "Weight, Region, Failover, GeoLocation, MultiValueAnswer, GeoProximityLocation, CidrRoutingConfig, or AZAffinity"
	)
	alias, managed := set.AliasTarget != nil, set.TrafficPolicyInstanceId != nil
	ttl, values := set.TTL != nil, set.ResourceRecords != nil
	policies := len(policiesOf(*set))
	switch {
	case deleting && managed:
		return "" // It may have been listed with its contents, and must be repeated so.
	case count(alias, managed, ttl || values) > 1:
		return expected(contents, "more than one")
	case count(alias, managed, ttl && values) == 0:
		return expected(contents, "none")
	case policies > 1:
		return expected(routing, "more than one")
	case policies == 0 && set.SetIdentifier != nil && !deleting:
		return expected(routing, "none")
	case policies == 1 && set.SetIdentifier == nil:
		return fmt.Sprintf("Invalid request: Missing field 'SetIdentifier' in Change with [Action=%s, Name=%s, Type=%s, SetIdentifier=null]",
			c.Action, aws.ToString(set.Name), set.Type)
	}
	return ""
}

func count(conditions ...bool) int {
	n := 0
	for _, c := range conditions {
		if c {
			n++
		}
	}
	return n
}

func schemaError(detail string) string {
	return "Invalid XML ; cvc-complex-type.2.4: " + detail + "."
}

func missing(element string) string {
	return schemaError(fmt.Sprintf("The content is not complete. '%s' is expected", element))
}

func checkLength(element string, text *string, least, most int) string {
	if text == nil {
		return ""
	}
	if n := utf8.RuneCountInString(*text); n < least || n > most {
		return schemaError(fmt.Sprintf("'%s' has length %d, outside %d to %d", element, n, least, most))
	}
	return ""
}

func checkRange[T int32 | int64](element string, n *T, least, most T) string {
	if n != nil && (*n < least || *n > most) {
		return schemaError(fmt.Sprintf("'%s' is %d, outside %d to %d", element, *n, least, most))
	}
	return ""
}

func checkEnum[T ~string](element string, v T, allowed func() []T) string {
	if v != "" && !slices.Contains(allowed(), v) {
		return schemaError(fmt.Sprintf("'%s' is not a valid '%s'", v, element))
	}
	return ""
}
