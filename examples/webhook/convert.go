package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func keyOf(e endpoint) (changeset.Key, error) {
	name, nameErr := changeset.ParseName(e.Name)
	recordType, typeErr := changeset.ParseType(e.Type)
	return changeset.Key{Name: name, Type: recordType, SetID: e.SetID}, cmp.Or(nameErr, typeErr)
}

// withoutFinalDot leaves the root's, as in the MX "0 .".
func withoutFinalDot(text string) string {
	if text == "." || strings.HasSuffix(text, " .") {
		return text
	}
	return strings.TrimSuffix(text, ".")
}

// setOf returns e as the zone would list it.
func (z *zone) setOf(e endpoint) (changeset.RRSet, error) {
	key, err := keyOf(e)
	if err = cmp.Or(err, z.checkProperties(e)); err != nil {
		return changeset.RRSet{}, err
	}
	if e.TTL < 0 || e.TTL > math.MaxInt32 {
		return changeset.RRSet{}, fmt.Errorf("the TTL %d is out of range", e.TTL)
	}
	spec := changeset.Spec{Name: e.Name, Type: key.Type, SetID: e.SetID, TTL: uint32(e.TTL), Attrs: z.attrsOf(e, key)}
	if e.TTL == 0 {
		spec.TTL = z.anyTTL(key)
	}
	switch {
	case z.isAlias(e):
		spec.TTL, err = 0, z.aliasAttrs(key, e.Targets, spec.Attrs)
	case key.Type == changeset.CNAME && key.Name == z.name && z.hostedZoneID() != "":
		err = errors.New("a CNAME cannot be at the zone's apex: annotate it with webhook-alias to make it an alias")
	case key.Type == changeset.TXT:
		spec.Values, err = z.textValues(e.Targets)
	default:
		spec.Values = e.Targets
	}
	if err != nil {
		return changeset.RRSet{}, err
	}
	set, err := changeset.FromSpec(spec)
	if normalize := z.client.Rules().Normalize; err == nil && normalize != nil {
		return normalize(set)
	}
	return set, err
}

// anyTTL is that of the live set or else of a sibling, as weighted sets must share theirs.
func (z *zone) anyTTL(key changeset.Key) uint32 {
	for _, live := range append([]changeset.RRSet{z.snapshot.Get(key)}, z.snapshot.At(key.Name)...) {
		if live.Key().Type == key.Type && len(live.Values()) > 0 {
			return live.TTL()
		}
	}
	return uint32(z.options.defaultTTL / time.Second)
}

// targetsOf spells the values as external-dns does.
func (z *zone) targetsOf(set changeset.RRSet) []string {
	if target := set.Attrs()[attrAliasName]; target != "" {
		return []string{withoutFinalDot(target)}
	}
	targets := set.Values()
	switch set.Key().Type {
	case changeset.CNAME, changeset.DNAME, changeset.MX, changeset.NS, changeset.PTR:
		for i := range targets {
			targets[i] = withoutFinalDot(targets[i])
		}
	case changeset.TXT:
		targets = z.textTargets(set)
		// The registry looks only at a set's first target.
		if i := slices.IndexFunc(targets, isRegistryText); i > 0 {
			targets[0], targets[i] = targets[i], targets[0]
		}
	}
	return targets
}

func (z *zone) endpointOf(set changeset.RRSet) endpoint {
	key := set.Key()
	return endpoint{
		Name: withoutFinalDot(key.Name.String()), Type: key.Type.String(), SetID: key.SetID,
		TTL: int64(set.TTL()), Targets: z.targetsOf(set), Properties: z.propertiesOf(set.Attrs()),
	}
}

func isRegistryText(text string) bool { return strings.HasPrefix(text, "heritage=external-dns") }

// registryOwner returns "" for other text, an encrypted record included.
func registryOwner(text string) string {
	_, rest, _ := strings.Cut(text, ",external-dns/owner=")
	owner, _, _ := strings.Cut(rest, ",")
	return owner
}
