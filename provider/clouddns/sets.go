package clouddns

// This file converts sets to and from the API's JSON, and says what the API can store.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const attrPrefix = "clouddns."

// A recordSet has the fields that this package understands.
type recordSet struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	TTL    uint32   `json:"ttl"`
	Values []string `json:"rrdatas"`
}

func spell(set changeset.RRSet) recordSet {
	return recordSet{set.Key().Name.String(), set.Key().Type.String(), set.TTL(), set.Values()}
}

// parse returns the other fields too, as attributes.
func parse(data []byte) (known recordSet, others map[string]string, err error) {
	var fields map[string]json.RawMessage
	if err = cmp.Or(json.Unmarshal(data, &fields), json.Unmarshal(data, &known)); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("its %s cannot be a %s", cmp.Or(wrong.Field, "whole"), wrong.Value)
		}
		return known, nil, err
	}
	if known.Name == "" || known.Type == "" {
		return known, nil, errors.New("a set needs a name and a type")
	}
	others = map[string]string{}
	for name, value := range fields {
		text, _ := json.Marshal(value) // it has just parsed
		isKnown := slices.Contains([]string{"kind", "name", "type", "ttl", "rrdatas"}, name)
		if !isKnown && (name != "signatureRrdatas" || string(text) != "[]") {
			others[attrPrefix+name] = string(text)
		}
	}
	return known, others, nil
}

// observe converts a listed set. A deletion must repeat it to the letter and in its order, so
// the listed text is kept wherever ours would differ.
func observe(data []byte) (changeset.RRSet, error) {
	listed, attrs, err := parse(data)
	if err != nil {
		return changeset.RRSet{}, err
	}
	var o changeset.Observation
	recordType, unknown := changeset.ParseType(listed.Type)
	switch {
	case unknown != nil:
		attrs[attrPrefix+"type"], o.ReadOnly = listed.Type, "its type is Google's own "+listed.Type
	case attrs[attrPrefix+"routingPolicy"] != "":
		o.ReadOnly = "it has a routing policy"
	case len(attrs) > 0:
		o.ReadOnly = "it has a field that this release does not know: " + strings.TrimPrefix(slices.Min(slices.Collect(maps.Keys(attrs))), attrPrefix)
	case len(listed.Values) == 0 || listed.TTL > math.MaxInt32:
		o.ReadOnly = "it has no values, or its TTL is out of range"
	}
	set := changeset.Observed(changeset.Spec{Name: listed.Name, Type: recordType, TTL: listed.TTL, Values: listed.Values, Attrs: attrs}, o)
	if ours := spell(set); o.ReadOnly == "" && ours.Name == listed.Name && slices.Equal(ours.Values, listed.Values) {
		return set, nil
	}
	origin, _ := json.Marshal(json.RawMessage(data)) // it has just parsed
	o = set.Observation()
	o.Origin = string(origin)
	return set.WithObservation(o), nil
}

// FromJSON converts a set in the API's JSON, as gcloud prints it. One with a routing policy, with the
// type ALIAS or with an unknown field is read-only, as it is in a listing.
func FromJSON(data []byte) (changeset.RRSet, error) {
	listed, others, err := parse(data)
	if err != nil {
		return changeset.RRSet{}, err
	}
	if _, err = changeset.ParseName(listed.Name); err != nil {
		return changeset.RRSet{}, err
	}
	var stated struct{ TTL *uint32 }
	if err = json.Unmarshal(data, &stated); err != nil || stated.TTL == nil {
		return changeset.RRSet{}, fmt.Errorf("%q has no ttl", listed.Name)
	}
	if listed.Type == "ALIAS" || others[attrPrefix+"routingPolicy"] != "" || len(others) > 0 && len(listed.Values) > 0 {
		return observe(data)
	}
	recordType, err := changeset.ParseType(listed.Type)
	if err != nil {
		return changeset.RRSet{}, err
	}
	return changeset.New(listed.Name, recordType, listed.TTL, listed.Values...)
}

// An item is a set in a request, and the JSON that stands for it if that is not our own.
type item struct {
	recordSet
	key    changeset.Key
	origin json.RawMessage
	// bytes is the larger of each value's text and wire form, as it is not known which counts.
	bytes int
}

func (i item) MarshalJSON() ([]byte, error) {
	if i.origin != nil {
		return i.origin, nil
	}
	return json.Marshal(i.recordSet)
}

func itemOf(set changeset.RRSet) item {
	i := item{recordSet: spell(set), key: set.Key()}
	wires := slices.Collect(set.RData())
	for n, text := range i.Values {
		if i.bytes += len(text); n < len(wires) {
			i.bytes += max(len(wires[n])-len(text), 0)
		}
	}
	// An origin may come from a saved plan, which must not send other than it shows.
	if origin := []byte(set.Observation().Origin); len(origin) > 0 {
		if listed, err := observe(origin); err == nil && listed.Equal(set) {
			ours := len(strings.Join(i.Values, ""))
			i.recordSet, _, _ = parse(origin)
			i.origin, i.bytes = origin, i.bytes+max(len(strings.Join(i.Values, ""))-ours, 0)
		}
	}
	return i
}

type change struct {
	Additions []item `json:"additions,omitempty"`
	Deletions []item `json:"deletions,omitempty"`
}

// changeOf checks a guard by deleting and adding its set, unless the batch does so already.
func changeOf(batch changeset.Batch) (c change) {
	isChecked := map[changeset.Key]bool{}
	for _, edit := range batch.Changes() {
		isChecked[edit.Key()] = true
		if !edit.Old().IsZero() {
			c.Deletions = append(c.Deletions, itemOf(edit.Old()))
		}
		if !edit.New().IsZero() {
			c.Additions = append(c.Additions, itemOf(edit.New()))
		}
	}
	for _, group := range batch {
		for _, guard := range group.Guards {
			if !isChecked[guard.Key()] {
				isChecked[guard.Key()] = true
				c.Deletions, c.Additions = append(c.Deletions, itemOf(guard)), append(c.Additions, itemOf(guard))
			}
		}
	}
	return c
}

func cost(group changeset.Group) changeset.Cost {
	c := changeOf(changeset.Batch{group})
	total := changeset.Cost{Changes: len(c.Additions) + len(c.Deletions), Additions: len(c.Additions), Deletions: len(c.Deletions)}
	for _, i := range slices.Concat(c.Additions, c.Deletions) {
		total.Chars += i.bytes
	}
	return total
}

// storedTypes is from Cloud DNS' "DNS records overview".
var storedTypes = strings.Fields("A AAAA CAA CNAME DNSKEY DS HTTPS IPSECKEY MX NAPTR NS PTR SOA SPF SRV SSHFP SVCB TLSA TXT")

func (b *Backend) normalize(set changeset.RRSet) (changeset.RRSet, error) {
	key, values := set.Key(), set.Values()
	switch {
	case !slices.Contains(storedTypes, key.Type.String()):
		return set, fmt.Errorf("the type %s is not one that Cloud DNS stores", key.Type)
	case key.SetID != "" || set.Attrs() != nil:
		return set, errors.New("an alias, routing or a health check cannot be written to Cloud DNS")
	case key.Type == changeset.NS && strings.HasPrefix(key.Name.String(), "*."):
		return set, errors.New("a wildcard cannot have an NS on Cloud DNS")
	case b.visibility == Private && (key.Type == changeset.DS || key.Type == changeset.NS && key.Name != b.zone):
		return set, fmt.Errorf("a private zone takes no %s", key.Type)
	case b.options.MaxValues > 0 && len(values) > b.options.MaxValues:
		return set, fmt.Errorf("%w: it has %d values, and the limit for one set is %d", changeset.ErrTooLarge, len(values), b.options.MaxValues)
	}
	for _, value := range values {
		if len(value) > b.options.MaxValueChars {
			return set, fmt.Errorf("%w: a value has %d characters, and the limit is %d", changeset.ErrTooLarge, len(value), b.options.MaxValueChars)
		}
		if strings.HasPrefix(value, `\# `) {
			return set, errors.New("a value has no text form, and Cloud DNS takes no other")
		}
	}
	return set.WithObservation(changeset.Observation{}), nil
}
