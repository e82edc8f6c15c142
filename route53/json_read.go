package route53

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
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

// ErrOnePage is the warning of [ReadJSON] about a file that has only part of a zone.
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
	if err = r.readFile(file.Reader, maxSize); err != nil {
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

func (r *jsonReader) readFile(file io.Reader, maxSize int64) (err error) {
	r.data, err = io.ReadAll(io.LimitReader(zonefile.UTF8(file), maxSize+1))
	if err != nil {
		return err
	}
	if int64(len(r.data)) > maxSize {
		return fmt.Errorf("%w: the file is larger than %d bytes", zonefile.ErrLimit, maxSize)
	}
	r.decoder = json.NewDecoder(bytes.NewReader(r.data))
	return r.readObject()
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

func (r *jsonReader) expect(delimiter json.Delim) error {
	token, err := r.decoder.Token()
	if err == nil && token != delimiter {
		err = fmt.Errorf(`expected %q; the form is {%q: [...]}`, delimiter, setsField)
	}
	return err
}

func (r *jsonReader) readObject() error {
	if err := r.expect('{'); err != nil {
		return err
	}
	found := false
	for r.decoder.More() {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		if field, _ := token.(string); field == setsField {
			found = true
			err = r.readSets()
		} else {
			err = r.readPagingField(field)
		}
		if err != nil {
			return err
		}
	}
	if err := r.expect('}'); err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("no %q field", setsField)
	}
	if len(bytes.TrimSpace(r.data[r.decoder.InputOffset():])) > 0 {
		return errors.New("text after the end of the object")
	}
	return nil
}

// readPagingField warns, once, if the field says that the listing goes on.
func (r *jsonReader) readPagingField(field string) error {
	if !slices.Contains(pagingFields, field) {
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
