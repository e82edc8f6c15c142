package route53

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A spelling is the text of a set as Route 53 stores it. Where that is not the
// text that we would write, it is kept, in JSON, as the set's origin. Saved
// plans contain origins, so this is a stored format.
type spelling struct {
	Name   string            `json:"name"`
	Values []string          `json:"values,omitempty"`
	Attrs  map[string]string `json:"attrs,omitempty"`
}

func (s spelling) equal(other spelling) bool {
	return s.Name == other.Name && slices.Equal(s.Values, other.Values) && maps.Equal(s.Attrs, other.Attrs)
}

// spell returns the text that we write for set.
func spell(set changeset.RRSet) spelling {
	values := set.Values()
	for i, value := range values {
		if hasParameters(set.Key().Type) {
			value = nameParameters(value)
		}
		values[i] = spellValue(value)
	}
	return spelling{spellName(set.Key().Name), values, set.Attrs()}
}

// spellAsListed returns the text that a DELETE must repeat.
func spellAsListed(set changeset.RRSet) spelling {
	var listed spelling
	if origin := set.Observation().Origin; origin != "" && json.Unmarshal([]byte(origin), &listed) == nil {
		return listed
	}
	return spell(set)
}

// FromSDK converts a set from the SDK's form, with all its fields. A set that
// belongs to a traffic policy comes back read-only.
func FromSDK(in types.ResourceRecordSet) (changeset.RRSet, error) {
	spec, _, err := specOf(&in)
	if err == nil && in.TrafficPolicyInstanceId != nil {
		return changeset.Observed(spec, changeset.Observation{ReadOnly: ownedByTrafficPolicy}), nil
	}
	if err = cmp.Or(err, checkValuesOrAlias(&in)); err != nil {
		return changeset.RRSet{}, fmt.Errorf("%q %s: %w", aws.ToString(in.Name), spec.Type, err)
	}
	return changeset.FromSpec(spec)
}

func checkValuesOrAlias(in *types.ResourceRecordSet) error {
	switch isAlias := in.AliasTarget != nil; {
	case !isAlias && in.TTL == nil:
		return errors.New("it needs a TTL and ResourceRecords, or an AliasTarget")
	case !isAlias && len(in.ResourceRecords) == 0:
		return errors.New("no values")
	case isAlias && len(in.ResourceRecords) > 0:
		return errAliasWithValues
	case isAlias && in.AliasTarget.DNSName == nil:
		return errAliasWithoutTarget
	}
	return nil
}

// ToSDK converts a set to the SDK's form. Use it to read an alias target, a
// weight or any other of Route 53's fields.
func ToSDK(set changeset.RRSet) (types.ResourceRecordSet, error) {
	if set.IsZero() {
		return types.ResourceRecordSet{}, errZeroSet
	}
	out, err := build(set, spell(set))
	if err != nil {
		return types.ResourceRecordSet{}, fmt.Errorf("%s: %w", set.Key(), err)
	}
	return *out, nil
}

// build makes the SDK's form of set, in the spelling of text.
func build(set changeset.RRSet, text spelling) (*types.ResourceRecordSet, error) {
	key := set.Key()
	out := &types.ResourceRecordSet{Name: &text.Name, Type: types.RRType(key.Type.String())}
	if key.SetID != "" {
		out.SetIdentifier = &key.SetID
	}
	// An alias must have neither a TTL nor a list of values, even an empty one.
	for i := range text.Values {
		out.ResourceRecords = append(out.ResourceRecords, types.ResourceRecord{Value: &text.Values[i]})
	}
	if len(text.Values) > 0 {
		out.TTL = new(int64(set.TTL()))
	}
	return out, setAttrs(out, text.Attrs)
}

// specOf returns as much of a spec as it can, even with an error.
func specOf(in *types.ResourceRecordSet) (changeset.Spec, spelling, error) {
	attrs, complete := attrsOf(in)
	text := spelling{Name: aws.ToString(in.Name), Attrs: attrs}
	spec := changeset.Spec{Name: nameToZoneSyntax(text.Name), SetID: aws.ToString(in.SetIdentifier)}
	for _, record := range in.ResourceRecords {
		value := aws.ToString(record.Value)
		text.Values = append(text.Values, value)
		spec.Values = append(spec.Values, valueToZoneSyntax(in.Type, value))
	}
	var attrErr, typeErr, otherErr error
	spec.Attrs, attrErr = canonicalAttrs(attrs)
	spec.Type, typeErr = changeset.ParseType(string(in.Type))
	if typeErr != nil {
		spec.Attrs = map[string]string{attrType: string(in.Type)}
	}
	switch ttl := aws.ToInt64(in.TTL); {
	case !complete:
		otherErr = errors.New("it has a field that this release cannot carry")
	case ttl < 0 || ttl > math.MaxInt32:
		otherErr = fmt.Errorf("TTL %d is not between 0 and %d", ttl, math.MaxInt32)
	case in.AliasTarget == nil:
		spec.TTL = uint32(ttl)
	}
	return spec, text, cmp.Or(typeErr, attrErr, otherErr)
}

const ownedByTrafficPolicy = "a traffic policy maintains it"

// observe converts a listed set.
func (b *Backend) observe(in *types.ResourceRecordSet) changeset.RRSet {
	spec, listed, err := specOf(in)
	o := changeset.Observation{DependsOn: b.dependencies(spec)}
	switch {
	case err != nil:
		o.ReadOnly = err.Error()
	case in.TrafficPolicyInstanceId != nil:
		o.ReadOnly = ownedByTrafficPolicy
	case spec.SetID != "" && len(policiesOf(spec.Attrs)) == 0:
		o.ReadOnly = "its routing policy is unknown to this release"
	case in.AliasTarget == nil && (in.TTL == nil || len(spec.Values) == 0):
		o.ReadOnly = "it has no TTL or no values"
	}
	set := changeset.Observed(spec, o)
	if listed.equal(spell(set)) {
		return set
	}
	o = set.Observation()
	origin, _ := json.Marshal(listed) // strings always marshal
	o.Origin = string(origin)
	return set.WithObservation(o)
}

// dependencies returns the target of an alias within the zone.
func (b *Backend) dependencies(spec changeset.Spec) []changeset.Key {
	if spec.Attrs[attrAliasZone] != b.id {
		return nil
	}
	target, err := parseName(spec.Attrs[attrAliasName])
	if err != nil {
		return nil
	}
	return []changeset.Key{{Name: target, Type: spec.Type}}
}
