package route53

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var (
	errAliasWithValues    = errors.New("an alias cannot have values of its own")
	errAliasWithoutTarget = errors.New("an alias needs a target name")
)

var storedTypes = types.RRType("").Values()

// normalize returns a desired set as Route 53 would list it.
func (b *Backend) normalize(set changeset.RRSet) (changeset.RRSet, error) {
	if b.isPlainAddresses(set) {
		return set.WithObservation(changeset.Observation{}), nil
	}
	key, text := set.Key(), spell(set)
	if err := b.checkValues(key.Type, text.Values); err != nil {
		return set, err
	}
	if text.Attrs == nil && key.SetID == "" {
		return set.WithObservation(changeset.Observation{}), nil
	}
	fields, err := build(set, text)
	if err != nil {
		return set, err
	}
	if alias := fields.AliasTarget; alias != nil && alias.DNSName != nil && fields.ResourceRecords == nil && aws.ToString(alias.HostedZoneId) == "" {
		id, unknown := b.aliasZone(*alias.DNSName)
		if unknown != nil {
			return set, unknown
		}
		alias.HostedZoneId = &id
	}
	spec, _, err := specOf(fields)
	if err = cmp.Or(err, checkFields(fields, policiesOf(spec.Attrs))); err != nil {
		return set, err
	}
	normal, err := changeset.FromSpec(spec)
	return normal.WithObservation(changeset.Observation{DependsOn: b.dependencies(spec)}), err
}

func (b *Backend) checkValues(t changeset.Type, values []string) error {
	if !slices.Contains(storedTypes, types.RRType(t.String())) {
		return fmt.Errorf("the type %s is not one that Route 53 stores", t)
	}
	if len(values) > b.options.MaxValues {
		return fmt.Errorf("%w: it has %d values, and the limit for one set is %d", changeset.ErrTooLarge, len(values), b.options.MaxValues)
	}
	for _, value := range values {
		if len(value) > b.options.MaxValueChars {
			return fmt.Errorf("%w: a value has %d characters, and the limit is %d", changeset.ErrTooLarge, len(value), b.options.MaxValueChars)
		}
		if strings.HasPrefix(value, genericPrefix) {
			return errors.New("a value has no text form, and Route 53 takes no other")
		}
		if !hasParameters(t) {
			continue
		}
		if parameter := numericParameter(value); parameter != "" {
			return fmt.Errorf("the parameter %s has no name, and Route 53 takes none by number", parameter)
		}
	}
	return nil
}

func checkFields(set *types.ResourceRecordSet, policies []string) error {
	const maxWeight, maxSetID = 255, 128
	alias, routed := set.AliasTarget != nil, set.SetIdentifier != nil
	switch {
	case set.TrafficPolicyInstanceId != nil:
		return errors.New("only a traffic policy can make its sets")
	case alias && set.ResourceRecords != nil:
		return errAliasWithValues
	case alias && set.AliasTarget.DNSName == nil:
		return errAliasWithoutTarget
	case !alias && set.ResourceRecords == nil:
		return errors.New("it has neither values nor an alias target")
	case len(policies) > 1:
		return fmt.Errorf("it has several routing policies: %s", strings.Join(policies, ", "))
	case routed && len(policies) == 0:
		return errors.New("it has a set identifier but no routing policy")
	case !routed && len(policies) > 0:
		return fmt.Errorf("%s routing needs a set identifier", policies[0])
	case routed && utf8.RuneCountInString(*set.SetIdentifier) > maxSetID:
		return fmt.Errorf("its set identifier is longer than %d characters", maxSetID)
	case routed && strings.ContainsFunc(*set.SetIdentifier, func(r rune) bool { return r < ' ' }):
		// XML cannot carry them, and the SDK would replace them silently.
		return errors.New("its set identifier has control characters")
	case set.Weight != nil && (*set.Weight < 0 || *set.Weight > maxWeight):
		return fmt.Errorf("weight %d is not between 0 and %d", *set.Weight, maxWeight)
	}
	return nil
}

// checkSiblings applies Route 53's rules for the routed sets of one name and type.
func checkSiblings(sets []changeset.RRSet) error {
	var shared string
	for i, set := range sets {
		policy, _ := routingOf(set.Attrs())
		if i == 0 {
			shared = policy
		} else if policy != shared {
			return fmt.Errorf("%s and %s routing cannot share a name and type", cmp.Or(shared, "unknown"), cmp.Or(policy, "unknown"))
		}
	}
	switch shared {
	case weighted:
		return checkSharedTTL(sets)
	case multivalue, geoproximity:
		return nil
	}
	return checkDistinctSettings(sets)
}

// checkSharedTTL leaves out aliases, which have no TTL.
func checkSharedTTL(sets []changeset.RRSet) error {
	var first changeset.RRSet
	for _, set := range sets {
		if set.Attrs()[attrAliasName] != "" {
			continue
		}
		if first.IsZero() {
			first = set
		} else if set.TTL() != first.TTL() {
			return fmt.Errorf("weighted sets must share a TTL, but %q has %d and %q has %d",
				first.Key().SetID, first.TTL(), set.Key().SetID, set.TTL())
		}
	}
	return nil
}

// checkDistinctSettings refuses two sets for one region, role or location.
func checkDistinctSettings(sets []changeset.RRSet) error {
	idBySettings := map[string]string{}
	for _, set := range sets {
		policy, settings := routingOf(set.Attrs())
		if other, taken := idBySettings[settings]; taken {
			return fmt.Errorf("%q and %q both have %s routing for%s", other, set.Key().SetID, policy, settings)
		}
		idBySettings[settings] = set.Key().SetID
	}
	return nil
}

// Rules returns what Route 53 adds to the rules of DNS, for planning with no client and
// no request. Of o it uses the limits and any ZoneID.
func Rules(o *Options) changeset.Rules {
	options := cmp.Or(o, &Options{}).withDefaults()
	return (&Backend{id: bareID(options.ZoneID), options: options}).Info().Rules
}
