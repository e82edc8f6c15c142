package route53

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// globalZones is from the SDK's description of AliasTarget and, for China, from Terraform and the CDK.
var globalZones = map[string]string{
	".cloudfront.net.":           "Z2FDTNDATAQYW2",
	".cloudfront.cn.":            "Z3RFFRIM2A3IF5",
	".awsglobalaccelerator.com.": "Z2BJ6XQ5FK7U4H",
}

// regionalHosts match the host names of each service, and capture the region and any ".cn".
var regionalHosts = [services]*regexp.Regexp{
	classicOrApplicationBalancer: regexp.MustCompile(`\.([^.]+)\.elb\.amazonaws\.com(\.cn)?\.$`),
	networkBalancer:              regexp.MustCompile(`\.elb\.([^.]+)\.amazonaws\.com(\.cn)?\.$`),
	apiGateway:                   regexp.MustCompile(`\.execute-api\.([^.]+)\.amazonaws\.com(\.cn)?\.$`),
	vpcEndpoint:                  regexp.MustCompile(`\.([^.]+)\.vpce\.amazonaws\.com(\.cn)?\.$`),
	s3Website:                    regexp.MustCompile(`^s3-website[.-]([^.]+)\.amazonaws\.com(\.cn)?\.$`),
	beanstalk:                    regexp.MustCompile(`\.([^.]+)\.elasticbeanstalk\.com(\.cn)?\.$`),
}

// AliasZoneID returns the hosted zone of an alias target that is a load balancer, a CloudFront
// distribution, a Global Accelerator, a regional API Gateway domain, a VPC endpoint, an S3 website
// endpoint or a Beanstalk environment. It returns "" for any other, or in a region that it does not know.
func AliasZoneID(target changeset.Name) string {
	host := target.String()
	for suffix, id := range globalZones {
		if strings.HasSuffix(host, suffix) {
			return id
		}
	}
	for service, pattern := range regionalHosts {
		if match := pattern.FindStringSubmatch(host); match != nil && strings.HasPrefix(match[1], "cn-") == (match[2] != "") {
			return regionalZones[match[1]][service]
		}
	}
	return ""
}

// aliasZone is for an alias that states no hosted zone.
func (b *Backend) aliasZone(targetText string) (string, error) {
	target, err := parseName(targetText)
	switch id := AliasZoneID(target); {
	case err != nil:
		return "", fmt.Errorf("alias target: %w", err)
	case target.Within(b.zone), id == "" && b.zone.IsZero(): // with no zone known, it may be inside
		return b.id, nil
	case id != "":
		return id, nil
	}
	return "", fmt.Errorf("the alias target %s is outside the zone, and not of an AWS service and region that this release knows: give its hosted zone ID", target)
}

// keepAliasZone leaves a live alias its hosted zone, as old ones can have older IDs than the table's.
func keepAliasZone(desired, live changeset.RRSet) changeset.RRSet {
	if len(live.Values()) > 0 {
		return desired
	}
	has := live.Attrs()
	wants, err := canonicalAttrs(desired.Attrs())
	if err != nil || wants[attrAliasZone] != "" || has[attrAliasZone] == "" || wants[attrAliasName] != has[attrAliasName] {
		return desired
	}
	spec := desired.Spec()
	spec.Attrs[attrAliasZone] = has[attrAliasZone]
	if kept, bad := changeset.FromSpec(spec); bad == nil {
		return kept
	}
	return desired
}
