package octodns

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// A record is octoDNS' word for a set.
type record struct {
	at                   node
	name                 changeset.Name
	typ                  string
	ttl                  uint32
	hasTTL               bool
	values               []node
	isIgnored, isLenient bool
	// routing is its key dynamic or geo, if it has one.
	routing node
}

const aliasType = "ROUTE53PROVIDER/ALIAS"

func (r *reader) readRecord(name changeset.Name, at node) error {
	rec, err := r.parseRecord(name, at)
	if err != nil {
		return err
	}
	if r.records += len(rec.values); r.records > cmp.Or(r.options.MaxRecords, defaultRecords) {
		return at.errorf("%w: record count is over %d", zonefile.ErrLimit, cmp.Or(r.options.MaxRecords, defaultRecords))
	}
	switch {
	case rec.typ == aliasType:
		return r.readAliases(rec)
	case rec.isIgnored:
		return r.ignore(rec)
	case rec.routing.Node != nil:
		return rec.routing.errorf("%s routing is not supported, and the record's own values are only its last resort: mark the record as ignored, or give the zone as Route 53's JSON", rec.routing.Value)
	case rec.typ == "ALIAS" || rec.typ == "URLFWD":
		return at.errorf("%s is a provider's own feature, and no DNS type: mark the record as ignored, or give its addresses", rec.typ)
	case forms[rec.typ] == nil:
		return at.errorf("the type %q is not one that octoDNS has", rec.typ)
	case rec.typ == "SRV" && !rec.isLenient && !serviceName.MatchString(name.String()):
		return at.errorf("the name of an SRV must start with _service._proto")
	}
	spec := changeset.Spec{Name: name.String(), TTL: rec.ttl}
	spec.Type, _ = changeset.ParseType(rec.typ) // every form has one
	for _, value := range rec.values {
		text, bad := forms[rec.typ](valueReader{r, rec.isLenient}, value)
		if bad != nil {
			return bad
		}
		spec.Values = append(spec.Values, text)
	}
	return r.add(rec, spec)
}

var serviceName = regexp.MustCompile(`^(\*|_[^.]+)\.[^.]+`)

// ignore does not read the values, which are never written.
func (r *reader) ignore(rec record) error {
	recordType, unknown := changeset.ParseType(rec.typ)
	switch {
	case rec.typ == "ALIAS": // a provider may serve it as these
		r.spare(rec, changeset.Key{Name: rec.name, Type: changeset.A})
		r.spare(rec, changeset.Key{Name: rec.name, Type: changeset.AAAA})
		return nil
	case rec.typ == "URLFWD" || strings.Contains(rec.typ, "/"):
		return nil
	case unknown != nil:
		return rec.at.errorf("%w", unknown)
	}
	key := changeset.Key{Name: rec.name, Type: recordType}
	r.spare(rec, key)
	// On Route 53, this is the one set of a dynamic record that is not routed.
	if pool, err := changeset.ParseName("_octodns-default-pool." + rec.name.String()); err == nil && rec.routing.Node != nil {
		r.spare(rec, changeset.Key{Name: pool, Type: recordType})
	}
	return r.claim(rec.at, key)
}

func (r *reader) spare(rec record, key changeset.Key) {
	const reason = "its file marks it as ignored"
	r.ignored[key] = reason
	r.warnings = append(r.warnings, rec.at.problem(&zonefile.SkipError{Key: key, Reason: reason}))
}

func (r *reader) add(rec record, spec changeset.Spec) error {
	set, err := changeset.FromSpec(spec)
	if err != nil {
		return rec.at.errorf("%w", err)
	}
	switch err = r.claim(rec.at, set.Key()); {
	case err != nil:
		return err
	case rec.isIgnored:
		r.spare(rec, set.Key())
	case rec.hasTTL:
		r.stated = append(r.stated, set)
	default:
		r.unstated = append(r.unstated, set)
	}
	return nil
}

func (r *reader) parseRecord(name changeset.Name, at node) (record, error) {
	rec := record{at: at, name: name, ttl: cmp.Or(r.options.DefaultTTL, defaultTTL), hasTTL: r.options.DefaultTTL > 0}
	fields, err := r.mapping(at, "a record, with a type and a value,")
	for i := 0; err == nil && i < len(fields); i++ {
		err = r.parseField(&rec, fields[i])
	}
	if err != nil {
		return rec, err
	}
	value, hasValue := fields.get("value")
	values, hasValues := fields.get("values")
	switch isSingle := rec.typ == "CNAME" || rec.typ == "DNAME" || rec.typ == "ALIAS"; {
	case rec.typ == "":
		return rec, at.errorf("the record has no type")
	case isSingle && hasValues:
		return rec, values.errorf("a %s takes value, and not values", rec.typ)
	case hasValue && hasValues:
		r.warn(value, errors.New("value is not used, as the record has values too"))
	case hasValue:
		values = value
	case !hasValues:
		return rec, at.errorf("the record has no value")
	}
	if rec.values, err = r.list(values); err == nil && len(rec.values) == 0 {
		err = values.errorf("the record has no value")
	}
	return rec, err
}

func (r *reader) parseField(rec *record, field entry) error {
	value, err := r.resolve(field.value)
	if err != nil {
		return err
	}
	switch key := field.key; key.Value {
	case "value", "values":
	case "type":
		rec.typ, err = value.asText()
		rec.typ = strings.ToUpper(rec.typ)
	case "ttl":
		rec.hasTTL = true
		rec.ttl, err = value.asInteger()
	case "dynamic", "geo":
		rec.routing = key
	case "octodns":
		err = r.parseSettings(rec, value)
	default:
		// Text is a remark. Anything else was most likely meant to have an effect.
		if !value.isText() || isDecimal.MatchString(value.Value) {
			err = r.ambiguous(key, "octoDNS ignores the key %q: correct it, or delete it", key.Value)
		}
		if err == nil {
			r.warn(key, fmt.Errorf("the key %q is not used", key.Value))
		}
	}
	return err
}

// parseSettings passes over health checks and providers' own keys, which have no DNS data.
func (r *reader) parseSettings(rec *record, at node) error {
	if at.isNull() {
		return nil
	}
	settings, err := r.mapping(at, "a map of settings")
	for i := 0; err == nil && i < len(settings); i++ {
		err = r.parseSetting(rec, settings[i])
	}
	for _, name := range []string{"included", "excluded"} {
		if value, isThere := settings.get(name); isThere && err == nil && !rec.isIgnored {
			err = value.errorf("%s names targets in octoDNS' config file, which is not read: delete it if the record is for this provider, or mark the record as ignored", name)
		}
	}
	return err
}

func (r *reader) parseSetting(rec *record, setting entry) error {
	value, err := r.resolve(setting.value)
	switch name := setting.key.Value; {
	case err != nil:
	case name == "ignored":
		rec.isIgnored, err = value.asTruth()
	case name == "lenient":
		rec.isLenient, err = value.asTruth()
	case value.looks(looksTrue): // a provider's own key has a map
		err = r.ambiguous(setting.key, "octoDNS ignores the setting %q: correct it, or delete it", name)
	}
	return err
}

// ofAWS is how octoDNS tells an absolute target from one in the zone.
var ofAWS = regexp.MustCompile(`(amazonaws\.com|cloudfront\.net|elasticbeanstalk\.com|awsglobalaccelerator\.com)\.`)

// readAliases makes a set for each value, with the attributes that package route53 has for it.
func (r *reader) readAliases(rec record) error {
	const attr = "route53.AliasTarget."
	rec.hasTTL = true
	for _, value := range rec.values {
		f := valueReader{reader: r}.fields(value)
		typeText, target, id := f.text("type"), f.or("").text("name"), f.or("").text("hosted-zone-id")
		spec := changeset.Spec{Name: rec.name.String(), Attrs: map[string]string{}}
		if f.truth("evaluate-target-health") {
			spec.Attrs[attr+"EvaluateTargetHealth"] = "true"
		}
		if id != "" {
			spec.Attrs[attr+"HostedZoneId"] = id
		}
		err := f.end()
		if err == nil {
			spec.Attrs[attr+"DNSName"], err = r.aliasTarget(value, target, id)
		}
		if err != nil {
			return err
		}
		if spec.Type, err = changeset.ParseType(typeText); err != nil {
			return value.errorf("%w", err)
		}
		if err = r.add(rec, spec); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) aliasTarget(at node, target, id string) (string, error) {
	switch {
	case ofAWS.MatchString(target):
		return target, nil
	case id != "" || ofAWS.MatchString(target+"."):
		return "", at.errorf("octoDNS takes %q for a name in this zone: give a name of AWS's its final dot, and any other no hosted-zone-id", target)
	}
	name, err := r.absolute(at, target)
	return name.String(), err
}
