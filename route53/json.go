package route53

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

const (
	setsField       = "ResourceRecordSets"
	defaultJSONSize = 1 << 30
	maxJSONProblems = 20
)

// ErrOnePage is the warning of [ReadJSON] about a file that holds only part of a zone.
var ErrOnePage = errors.New("this is one page of a longer listing, so pruning would delete the sets of the others")

// pagingFields are what the AWS CLI prints beside the sets.
var pagingFields = []string{"IsTruncated", "MaxItems", "NextToken", "NextRecordName", "NextRecordType", "NextRecordIdentifier"}

// ReadJSON reads the sets of zone from what "aws route53
// list-resource-record-sets" prints, in UTF-8 or UTF-16. Of o, only
// MaxFileSize applies. It warns with [ErrOnePage] if the listing was truncated.
//
// An unknown field, a bad value or a name outside the zone is a fault. The
// error is then a [*zonefile.Error] that lists them by line, and there are no sets.
func ReadJSON(zone changeset.Name, file zonefile.File, o *zonefile.Options) (sets []changeset.RRSet, warnings []zonefile.Problem, err error) {
	r := jsonReader{zone: zone, file: file.Name}
	if file.Reader == nil {
		return nil, nil, fmt.Errorf("%s: no reader", file.Name)
	}
	maxSize := min(cmp.Or(cmp.Or(o, &zonefile.Options{}).MaxFileSize, defaultJSONSize), math.MaxInt64-1)
	r.data, err = io.ReadAll(io.LimitReader(zonefile.UTF8(file.Reader), maxSize+1))
	switch {
	case err != nil:
	case int64(len(r.data)) > maxSize:
		err = fmt.Errorf("%w: the file is larger than %d bytes", zonefile.ErrLimit, maxSize)
	default:
		r.decoder = json.NewDecoder(bytes.NewReader(r.data))
		err = r.readObject()
	}
	if err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is empty or cut short")
		}
		r.fault(r.offsetOf(err), err)
	}
	if r.faults.Problems != nil {
		return nil, nil, &r.faults
	}
	return r.sets, r.warnings, nil
}

type jsonReader struct {
	zone     changeset.Name
	file     string
	data     []byte
	decoder  *json.Decoder
	sets     []changeset.RRSet
	warnings []zonefile.Problem
	faults   zonefile.Error
}

func (r *jsonReader) problem(offset int64, err error) zonefile.Problem {
	return zonefile.Problem{File: r.file, Line: 1 + bytes.Count(r.data[:offset], []byte("\n")), Err: err}
}

func (r *jsonReader) fault(offset int64, err error) {
	if r.faults.More = len(r.faults.Problems) == maxJSONProblems; !r.faults.More {
		r.faults.Problems = append(r.faults.Problems, r.problem(offset, err))
	}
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

func (r *jsonReader) expect(delimiter json.Delim) error {
	token, err := r.decoder.Token()
	if err == nil && token != delimiter {
		err = fmt.Errorf(`expected %q; the form is {%q: [...]}`, delimiter, setsField)
	}
	return err
}

func (r *jsonReader) readObject() error {
	err := r.expect('{')
	found, partial := false, false
	for err == nil && r.decoder.More() {
		var token json.Token
		if token, err = r.decoder.Token(); err != nil {
			break
		}
		field, _ := token.(string)
		if field == setsField {
			found, err = true, r.readSets()
			continue
		}
		if !slices.Contains(pagingFields, field) {
			r.fault(r.decoder.InputOffset(), fmt.Errorf("unknown field %q", field))
		}
		var value json.RawMessage
		err = r.decoder.Decode(&value)
		if !partial && field != "MaxItems" && !slices.Contains([]string{"false", "null", `""`}, string(value)) {
			partial = true
			r.warnings = append(r.warnings, r.problem(r.decoder.InputOffset(), ErrOnePage))
		}
	}
	if err == nil {
		err = r.expect('}')
	}
	switch {
	case err != nil:
		return err
	case !found:
		return fmt.Errorf("no %q field", setsField)
	case len(bytes.TrimSpace(r.data[r.decoder.InputOffset():])) > 0:
		return errors.New("text after the end of the object")
	}
	return nil
}

func (r *jsonReader) readSets() error {
	if err := r.expect('['); err != nil {
		return err
	}
	for r.decoder.More() {
		var raw json.RawMessage
		if err := r.decoder.Decode(&raw); err != nil {
			return err
		}
		if set, err := r.parseSet(raw); err != nil {
			r.fault(r.decoder.InputOffset()-int64(len(raw)), err)
		} else {
			r.sets = append(r.sets, set)
		}
	}
	return r.expect(']')
}

func (r *jsonReader) parseSet(raw []byte) (changeset.RRSet, error) {
	var in types.ResourceRecordSet
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&in); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "a record set"), wrong.Value)
		}
		return changeset.RRSet{}, err
	}
	set, err := FromSDK(in)
	if err == nil && !set.Key().Name.Within(r.zone) {
		err = fmt.Errorf("%s is outside the zone %s", set.Key().Name, r.zone)
	}
	return set, err
}

// WriteJSON prints sets in the form that [ReadJSON] reads, in key order. If a
// set has no such form, it writes nothing.
func WriteJSON(w io.Writer, sets []changeset.RRSet) error {
	compact := fmt.Appendf(nil, `{%q:[`, setsField)
	sets = slices.SortedFunc(slices.Values(sets), func(a, b changeset.RRSet) int { return a.Key().Compare(b.Key()) })
	for i, set := range sets {
		out, err := ToSDK(set)
		if err != nil {
			return err
		}
		if i > 0 {
			compact = append(compact, ',')
		}
		compact = appendJSON(compact, reflect.ValueOf(out))
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, append(compact, "]}\n"...), "", "    "); err != nil {
		return err
	}
	_, err := indented.WriteTo(w)
	return err
}

// appendJSON is json.Marshal without the unset fields, which the SDK's types
// have no tags to omit.
func appendJSON(dst []byte, v reflect.Value) []byte {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		value, _ := json.Marshal(v.Interface()) // strings, numbers and lists of them always marshal
		return append(dst, value...)
	}
	dst = append(dst, '{')
	for i := range v.NumField() {
		if field := v.Field(i); !field.IsZero() || field.Kind() == reflect.Bool {
			dst = appendJSON(fmt.Appendf(dst, "%q:", v.Type().Field(i).Name), field)
			dst = append(dst, ',')
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}
