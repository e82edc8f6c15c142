package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

var aliasTypes = []string{"A", "AAAA", "CNAME"}

// canBeAlias is false for a registry TXT, which inherits all the properties of its record.
func (z *zone) canBeAlias(e endpoint) bool {
	return z.hostedZoneID() != "" && slices.Contains(aliasTypes, e.Type)
}

func (z *zone) isAlias(e endpoint) bool {
	asks, _ := strconv.ParseBool(z.stated(e)[propertyWebhookAlias])
	return asks && z.canBeAlias(e)
}

// liveAliasTypes returns the types of alias that e would replace by a CNAME, without having
// said so. external-dns asks for a CNAME to any host, and its own provider makes the alias.
func (z *zone) liveAliasTypes(e endpoint, name changeset.Name) (types []string) {
	if _, isStated := z.stated(e)[propertyWebhookAlias]; isStated || e.Type != "CNAME" {
		return nil
	}
	for _, live := range z.snapshot.At(name) {
		if t := live.Key().Type.String(); slices.Contains(aliasTypes, t) && live.Attrs()[attrAliasName] != "" {
			types = append(types, t)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(types)))
}

// typesByName has the types of address that each name is to have.
type typesByName map[changeset.Name][]string

func addressTypesOf(wanted []endpoint) typesByName {
	types := typesByName{}
	for _, e := range wanted {
		if key, err := keyOf(e); err == nil && (key.Type == changeset.A || key.Type == changeset.AAAA) {
			types[key.Name] = append(types[key.Name], key.Type.String())
		}
	}
	return types
}

// typesFor turns a CNAME that is to be an alias into both kinds of address, as external-dns'
// own provider does, or into the kinds that it keeps. Within the zone Route 53 refuses an
// alias to a type that is not there.
func (z *zone) typesFor(e endpoint, kept []string, wanted typesByName) []string {
	if e.Type != "CNAME" || !z.isAlias(e) || len(e.Targets) != 1 || slices.Contains(kept, "CNAME") {
		return []string{e.Type}
	}
	target, err := changeset.ParseName(e.Targets[0])
	if err != nil || !target.Within(z.name) || z.stated(e)[propertyAliasZone] != "" {
		if kept != nil {
			return kept
		}
		return []string{"A", "AAAA"}
	}
	// What is wanted counts first, or the alias would keep a type of its target from going.
	if types := wanted[target]; types != nil {
		return slices.Compact(slices.Sorted(slices.Values(types)))
	}
	var types []string
	for _, live := range z.snapshot.At(target) {
		if t := live.Key().Type; t == changeset.A || t == changeset.AAAA {
			types = append(types, t.String())
		}
	}
	if types == nil {
		return []string{"A"}
	}
	return slices.Compact(types)
}

// aliasAttrs adds the target to attrs. One outside the zone needs the ID of its own hosted zone. A
// live alias to it keeps its own. Where the library knows none, a live alias to a host of the same
// domain supplies it, as when a load balancer in a new region is replaced.
func (z *zone) aliasAttrs(key changeset.Key, targets []string, attrs map[string]string) error {
	if len(targets) != 1 {
		return fmt.Errorf("an alias takes one target, not %d", len(targets))
	}
	target, err := changeset.ParseName(targets[0])
	if err != nil {
		return err
	}
	host := strings.ToLower(withoutFinalDot(targets[0])) + "."
	attrs[attrAliasName] = host
	isKnown := route53.AliasZoneID(target) != ""
	for _, live := range z.snapshot.At(key.Name) {
		has := live.Attrs()
		if attrs[attrAliasZone] == "" && (has[attrAliasName] == host || !isKnown && domainOf(has[attrAliasName]) == domainOf(host)) {
			attrs[attrAliasZone] = has[attrAliasZone]
		}
	}
	if attrs[attrAliasZone] == "" && !isKnown && !target.Within(z.name) {
		return fmt.Errorf("an alias to %s, outside the zone, needs the property %s, or %s=false for a CNAME", target, propertyAliasZone, propertyWebhookAlias)
	}
	return nil
}

func domainOf(host string) string {
	_, domain, _ := strings.Cut(strings.TrimPrefix(host, "dualstack."), ".")
	return domain
}
