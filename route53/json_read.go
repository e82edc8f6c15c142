package route53

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

const (
	setsField       = "ResourceRecordSets"
	defaultJSONSize = 128 << 20
	defaultRecords  = 1_000_000
	// maxItemSize is far above the largest set, and keeps a list of empty values from filling the memory.
	maxItemSize     = 4 << 20
	maxJSONProblems = 20
)

// pagingFields are what the AWS CLI prints beside the sets.
var pagingFields = []string{"IsTruncated", "MaxItems", "NextToken", "NextRecordName", "NextRecordType", "NextRecordIdentifier"}

// ReadJSON reads the sets of zone from what "aws route53
// list-resource-record-sets" prints, or from the bare list of sets that "--query
// ResourceRecordSets" leaves, in UTF-8 or UTF-16. Of o, only MaxFileSize, MaxRecords and
// AllowEmpty apply. It warns with [ErrOnePage] if the listing was truncated, and a prune against its
// sets is then refused. It refuses a change batch with [ErrChangeBatch].
//
// An alias to a name in the zone loses its HostedZoneId, and so points into whichever hosted
// zone it is applied to. Route 53 takes no alias to a set of another hosted zone.
//
// An unknown field, a bad value or a name outside the zone is a fault. The
// error is then a [*zonefile.Error] that lists them by line, and there are no sets.
func ReadJSON(zone changeset.Name, file zonefile.File, o *zonefile.Options) (sets []changeset.RRSet, warnings []zonefile.Problem, err error) {
	r := jsonReader{zone: zone}
	if err = r.read(file, o, r.readListing); err != nil {
		return nil, nil, err
	}
	if len(r.sets) == 0 {
		empty := []zonefile.Problem{r.problem(0, zonefile.ErrNoRecords)}
		if o == nil || !o.AllowEmpty {
			return nil, nil, &zonefile.Error{Problems: empty}
		}
		return nil, empty, nil
	}
	localiseAliases(zone, r.sets)
	r.attachGaps()
	return r.sets, r.warnings, nil
}

var cloudDNSKind = regexp.MustCompile(`"kind"\s*:\s*"dns#`)

// awsName matches the names of AWS's own services, for which a private zone can be named too.
var awsName = regexp.MustCompile(`(^|\.)(aws|(awsapprunner|awsglobalaccelerator|elasticbeanstalk)\.com|cloudfront\.(net|cn)|amazonaws\.\w+(\.cn)?)\.$`)

// localiseAliases is for a file that may come from another hosted zone. A name of AWS's is taken
// for a set only if the file has it.
func localiseAliases(zone changeset.Name, lists ...[]changeset.RRSet) {
	names := map[changeset.Name]bool{}
	for _, set := range slices.Concat(lists...) {
		names[set.Key().Name] = true
	}
	for _, sets := range lists {
		for i, set := range sets {
			attrs := set.Attrs()
			target, err := parseName(attrs[attrAliasName])
			if err != nil || attrs[attrAliasZone] == "" || !target.Within(zone) || awsName.MatchString(target.String()) && !names[target] {
				continue
			}
			spec := set.Spec()
			delete(spec.Attrs, attrAliasZone)
			sets[i] = changeset.Observed(spec, set.Observation())
		}
	}
}

type jsonReader struct {
	zone    changeset.Name
	file    string
	data    []byte
	decoder *json.Decoder
	sets    []changeset.RRSet
	// records counts the values and aliases so far, up to maxRecords.
	records, maxRecords int
	isBare              bool // the file is only the list, without the fields that say whether it goes on
	warnings            []zonefile.Problem
	faults              zonefile.Error
}

// read calls readDocument once the decoder is ready.
func (r *jsonReader) read(file zonefile.File, o *zonefile.Options, readDocument func() error) error {
	if file.Reader == nil {
		return fmt.Errorf("%s: no reader", file.Name)
	}
	o = cmp.Or(o, &zonefile.Options{})
	r.file, r.maxRecords = file.Name, cmp.Or(o.MaxRecords, defaultRecords)
	maxSize := min(cmp.Or(o.MaxFileSize, defaultJSONSize), math.MaxInt64-1)
	err := r.load(file.Reader, maxSize)
	if err == nil {
		err = readDocument()
	}
	if err == nil && len(bytes.TrimSpace(r.data[r.decoder.InputOffset():])) > 0 {
		err = errors.New("text after the end of the object")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is empty or cut short")
	}
	if err != nil {
		r.fault(r.offsetOf(err), err)
	}
	if r.faults.Problems != nil {
		return &r.faults
	}
	return nil
}

func (r *jsonReader) load(file io.Reader, maxSize int64) (err error) {
	r.data, err = io.ReadAll(io.LimitReader(zonefile.UTF8(file), maxSize+1))
	if err != nil {
		return err
	}
	if int64(len(r.data)) > maxSize {
		r.data = nil
		return fmt.Errorf("%w: the file is larger than %d bytes", zonefile.ErrLimit, maxSize)
	}
	r.decoder = json.NewDecoder(bytes.NewReader(r.data))
	if start := bytes.TrimSpace(r.data); len(start) > 0 && start[0] != '{' && start[0] != '[' && !json.Valid(start) {
		return errors.New("this is not JSON; if it is the AWS CLI's YAML, table or text, run that with --output json")
	}
	if cloudDNSKind.Match(r.data[:min(len(r.data), 4096)]) {
		return errors.New("this is from Google Cloud DNS, not Route 53: package gcloud reads it")
	}
	return nil
}

func (r *jsonReader) problem(offset int64, err error) zonefile.Problem {
	return zonefile.Problem{File: r.file, Line: 1 + bytes.Count(r.data[:offset], []byte("\n")), Err: err}
}

func (r *jsonReader) fault(offset int64, err error) {
	if len(r.faults.Problems) == maxJSONProblems {
		r.faults.More = true
		return
	}
	r.faults.Problems = append(r.faults.Problems, r.problem(offset, err))
}

// offsetOf places an error that ended the reading.
func (r *jsonReader) offsetOf(err error) int64 {
	if r.decoder == nil {
		return 0
	}
	// A decoder's own offsets leave out the tokens that were read one by one.
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		if whole, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(r.data, new(json.RawMessage))); ok {
			return whole.Offset
		}
	}
	return r.decoder.InputOffset()
}

// expect is given the form of the whole file, for its error.
func (r *jsonReader) expect(delimiter json.Delim, form string) error {
	token, err := r.decoder.Token()
	if err == nil && token != delimiter {
		err = fmt.Errorf(`expected %q; the form is {%q: [...]}`, delimiter, form)
	}
	return err
}

// readObject reads an object that must have the field listField, whose items go to
// readItem. The other fields go to readOther, which must take their values.
func (r *jsonReader) readObject(listField string, readItem func(raw []byte) error, readOther func(field string) error) error {
	if err := r.expect('{', listField); err != nil {
		return err
	}
	found := false
	for r.decoder.More() {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		if field, _ := token.(string); field == listField {
			found = true
			err = r.readList(listField, readItem)
		} else {
			err = readOther(field)
		}
		if err != nil {
			return err
		}
	}
	err := r.expect('}', listField)
	if err == nil && !found {
		err = fmt.Errorf("no %q field", listField)
	}
	return err
}

// readList goes on after a bad item, to find the other faults too.
func (r *jsonReader) readList(form string, readItem func(raw []byte) error) error {
	if err := r.expect('[', form); err != nil {
		return err
	}
	for r.decoder.More() && !r.faults.More {
		var raw json.RawMessage
		if err := r.decoder.Decode(&raw); err != nil {
			return err
		}
		if len(raw) > maxItemSize {
			return fmt.Errorf("%w: a set takes more than %d bytes", zonefile.ErrLimit, maxItemSize)
		}
		if err := readItem(raw); err != nil {
			r.fault(r.decoder.InputOffset()-int64(len(raw)), err)
		}
		if r.records > r.maxRecords {
			return fmt.Errorf("%w: record count is over %d", zonefile.ErrLimit, r.maxRecords)
		}
	}
	return r.expect(']', form)
}

func (r *jsonReader) readListing() error {
	r.isBare = bytes.HasPrefix(bytes.TrimSpace(r.data), []byte("["))
	if r.isBare {
		return r.readList(setsField, r.readSet)
	}
	return r.readObject(setsField, r.readSet, r.readPagingField)
}

// readPagingField warns, once, if the field says that the listing goes on.
func (r *jsonReader) readPagingField(field string) error {
	switch {
	case field == changesField:
		r.faults = zonefile.Error{} // about its other fields
		return ErrChangeBatch
	case field == "ChangeBatch" || field == "HostedZoneId":
		return errWholeRequest
	case slices.Contains(coreFields, field):
		r.faults = zonefile.Error{}
		return errors.New("this is a set that is in no list: put the sets in one array, as jq --slurp does")
	case field == "ResponseMetadata": // which boto3 adds
		return r.decoder.Decode(new(json.RawMessage))
	case !slices.Contains(pagingFields, field):
		r.fault(r.decoder.InputOffset(), fmt.Errorf("unknown field %q", field))
	}
	var value json.RawMessage
	if err := r.decoder.Decode(&value); err != nil {
		return err
	}
	goesOn := field != "MaxItems" && !slices.Contains([]string{"false", "null", `""`}, string(value))
	if goesOn && len(r.warnings) == 0 {
		r.warnings = append(r.warnings, r.problem(r.decoder.InputOffset(), ErrOnePage))
	}
	return nil
}

func (r *jsonReader) readSet(raw []byte) error {
	var in types.ResourceRecordSet
	if err := decodeStrictly(raw, &in, "a record set"); err != nil {
		return err
	}
	set, err := r.convert(in)
	if err == nil {
		r.sets = append(r.sets, set)
	}
	return err
}

func (r *jsonReader) convert(in types.ResourceRecordSet) (changeset.RRSet, error) {
	r.records += max(len(in.ResourceRecords), 1)
	if err := checkNoOrigin(in); err != nil {
		return changeset.RRSet{}, err
	}
	set, err := FromSDK(in)
	if err == nil && !set.Key().Name.Within(r.zone) {
		err = fmt.Errorf("%s is outside the zone %s", set.Key().Name, r.zone)
	}
	return set, err
}

// checkNoOrigin refuses a plain "@" as a label. Route 53 lists that character as \100, so someone
// has typed this one, and most likely for the apex.
func checkNoOrigin(in types.ResourceRecordSet) error {
	names := []string{aws.ToString(in.Name), aws.ToString(cmp.Or(in.AliasTarget, &types.AliasTarget{}).DNSName)}
	for _, record := range in.ResourceRecords {
		if value := aws.ToString(record.Value); !strings.Contains(value, `"`) {
			names = append(names, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	for _, name := range names {
		if name == "@" || strings.HasPrefix(name, "@.") {
			return fmt.Errorf(`%q: "@" stands for the apex only in a zone file: give the zone's name, or write \100 for that character`, name)
		}
	}
	return nil
}

func decodeStrictly[T types.ResourceRecordSet | types.Change](raw []byte, into *T, what string) error {
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	err := strict.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, what), wrong.Value)
	}
	if err != nil {
		return err
	}
	return checkFieldsOnce(json.NewDecoder(bytes.NewReader(raw)))
}

// checkFieldsOnce reads a valid value, and refuses a field that an object has twice.
// Decoding keeps only the last, as it does of {"Value": "a", "Value": "b"}.
func checkFieldsOnce(decoder *json.Decoder) error {
	start, err := decoder.Token()
	if err != nil || start != json.Delim('{') && start != json.Delim('[') {
		return err
	}
	var seen []string
	for decoder.More() {
		if start == json.Delim('{') {
			token, _ := decoder.Token() // the value has been decoded once
			field, _ := token.(string)
			if slices.Contains(seen, strings.ToLower(field)) {
				return fmt.Errorf("the field %q is given twice", field)
			}
			seen = append(seen, strings.ToLower(field))
		}
		if err = checkFieldsOnce(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
