package route53

// Every field of the SDK's ResourceRecordSet beyond the key, TTL and values
// travels as an attribute named after its path, such as "route53.Weight" or
// "route53.GeoLocation.CountryCode". The mapping is by reflection, so a program
// that is built with a newer SDK does not drop that SDK's new fields.

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const attrPrefix = "route53."

// The names of the attributes that are often left to another tool, for
// [changeset.Policy.KeepAttrs].
const (
	AttrWeight      = attrPrefix + "Weight"
	AttrHealthCheck = attrPrefix + "HealthCheckId"
)

const (
	attrAliasName   = attrPrefix + "AliasTarget.DNSName"
	attrAliasZone   = attrPrefix + "AliasTarget.HostedZoneId"
	attrAliasHealth = attrPrefix + "AliasTarget.EvaluateTargetHealth"
	attrBias        = attrPrefix + "GeoProximityLocation.Bias"
	attrMultiValue  = attrPrefix + "MultiValueAnswer"
	// attrType keeps a record type that has no number here.
	attrType = attrPrefix + "Type"
)

// coreFields are those that a changeset.RRSet has itself.
var coreFields = []string{"Name", "Type", "SetIdentifier", "TTL", "ResourceRecords"}

// attrsOf returns the fields that are set, or nil. It reports false if one is
// of a kind that an attribute cannot carry.
func attrsOf(set *types.ResourceRecordSet) (attrs map[string]string, complete bool) {
	c := attrCollector{complete: true}
	c.addFields(attrPrefix, reflect.ValueOf(set).Elem(), coreFields)
	return c.attrs, c.complete
}

type attrCollector struct {
	attrs    map[string]string
	complete bool
}

// addFields adds the fields of a struct that are set, other than those to skip.
func (c *attrCollector) addFields(prefix string, v reflect.Value, skip []string) {
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		if name := v.Type().Field(i).Name; !slices.Contains(skip, name) {
			c.add(prefix+name, reflect.Indirect(v.Field(i)))
		}
	}
}

func (c *attrCollector) add(name string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		c.addFields(name+".", v, nil)
	case reflect.String, reflect.Bool, reflect.Int32, reflect.Int64:
		if c.attrs == nil {
			c.attrs = map[string]string{}
		}
		c.attrs[name] = fmt.Sprint(v.Interface())
	default:
		c.complete = false
	}
}

// setAttrs is the inverse of attrsOf.
func setAttrs(set *types.ResourceRecordSet, attrs map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		field, ok := fieldFor(set, name)
		if !ok {
			return fmt.Errorf("the attribute %q is not one that Route 53 has", name)
		}
		if !assign(field, attrs[name]) {
			return fmt.Errorf("the attribute %q cannot be %q", name, attrs[name])
		}
	}
	return nil
}

// fieldFor allocates the pointers on the way to an attribute's field.
func fieldFor(set *types.ResourceRecordSet, attr string) (v reflect.Value, ok bool) {
	path, ok := strings.CutPrefix(attr, attrPrefix)
	names := strings.Split(path, ".")
	if !ok || slices.Contains(coreFields, names[0]) {
		return v, false
	}
	v = reflect.ValueOf(set).Elem()
	for _, name := range names {
		if v.Kind() != reflect.Struct {
			return v, false
		}
		v = v.FieldByName(name)
		if !v.CanSet() {
			return v, false
		}
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v)
	}
	return v, v.Kind() != reflect.Struct
}

func assign(field reflect.Value, text string) bool {
	switch field.Kind() {
	case reflect.String:
		field.SetString(text)
		return true
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		field.SetBool(b)
		return err == nil
	case reflect.Int32, reflect.Int64:
		n, err := strconv.ParseInt(text, 10, field.Type().Bits())
		field.SetInt(n)
		return err == nil
	}
	return false
}

// canonicalAttrs returns attrs with one spelling for each meaning.
func canonicalAttrs(attrs map[string]string) (map[string]string, error) {
	attrs = maps.Clone(attrs)
	maps.DeleteFunc(attrs, func(name, value string) bool {
		return name == attrMultiValue && value == "false" || name == attrBias && value == "0" ||
			name == attrAliasZone && value == ""
	})
	if id, ok := attrs[attrAliasZone]; ok {
		attrs[attrAliasZone] = bareID(id)
	}
	if target, ok := attrs[attrAliasName]; ok {
		name, err := parseName(target)
		if err != nil {
			return attrs, fmt.Errorf("alias target: %w", err)
		}
		attrs[attrAliasName] = spellName(name)
	}
	return attrs, nil
}
