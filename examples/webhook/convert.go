package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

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
	case key.Type == changeset.TXT:
		spec.Values, err = textValues(e.Targets)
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

// textOf reads a TXT target. One that is all in quotes is zone-file syntax, as the
// registry's are and as Route 53's users write theirs. Any other is the text itself.
func textOf(target string) string {
	if len(target) < 2 || !strings.HasPrefix(target, `"`) || !strings.HasSuffix(target, `"`) {
		return target
	}
	// A string of a zone file has at most 255 bytes, and external-dns does not cut longer ones.
	if inside := target[1 : len(target)-1]; !strings.ContainsAny(inside, `"\`) {
		return inside
	}
	set, err := changeset.New("any", changeset.TXT, 0, target)
	if err != nil {
		return target
	}
	return set.Texts()[0]
}

func textValues(targets []string) ([]string, error) {
	texts := make([]string, len(targets))
	for i, target := range targets {
		texts[i] = textOf(target)
	}
	set, err := changeset.Text("any", 0, texts...)
	if err != nil {
		return nil, fmt.Errorf("its text cannot be stored: %w", errors.Unwrap(err))
	}
	return set.Values(), nil
}

// targetsOf spells the values as external-dns does.
func targetsOf(set changeset.RRSet) []string {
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
		for i, text := range set.Texts() {
			// The quoted form stays where the plain one would not come back the same.
			if textOf(text) == text && utf8.ValidString(text) {
				targets[i] = text
			}
		}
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
		TTL: int64(set.TTL()), Targets: targetsOf(set), Properties: z.propertiesOf(set.Attrs()),
	}
}

func isRegistryText(text string) bool { return strings.HasPrefix(text, "heritage=external-dns") }

// registryOwner returns "" for other text, an encrypted record included.
func registryOwner(text string) string {
	_, rest, _ := strings.Cut(text, ",external-dns/owner=")
	owner, _, _ := strings.Cut(rest, ",")
	return owner
}
