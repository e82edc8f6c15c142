// Package gcloud reads what "gcloud dns record-sets" exports or lists, as YAML or as JSON.
package gcloud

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
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
)

const (
	// The parser keeps a whole document as a tree, which can take 100 times its size.
	defaultFileSize = 16 << 20
	maxProblems     = 20
)

var kind = regexp.MustCompile(`(?m)(^|\r)[ -]*kind: +["']?dns#|^\s*[\[{](?s:.*)"kind"\s*:\s*"dns#`)

// IsListing tells by the start of a file, in UTF-8, whether it is for [Read].
func IsListing(start []byte) bool { return kind.Match(start) }

// Read returns the sets of zone in file. Of o it uses MaxFileSize, which is 16 MiB by default.
//
// A set with a routing policy, the type ALIAS or an unknown field cannot be written. It is a
// warning whose cause is a [*zonefile.SkipError], and a prune against the other sets spares its key.
// If the file has faults, the error is a [*zonefile.Error] that lists them, and there are no sets.
func Read(zone changeset.Name, file zonefile.File, o *zonefile.Options) (sets []changeset.RRSet, warnings []zonefile.Problem, err error) {
	if file.Reader == nil {
		return nil, nil, fmt.Errorf("%s: no reader", file.Name)
	}
	r := reader{zone: zone, file: file.Name, lines: map[changeset.Key]int{}, unstated: map[changeset.Key]string{}}
	limit := min(cmp.Or(cmp.Or(o, &zonefile.Options{}).MaxFileSize, defaultFileSize), math.MaxInt64-1)
	data, err := io.ReadAll(io.LimitReader(zonefile.UTF8(file.Reader), limit+1))
	if int64(len(data)) > limit {
		err = fmt.Errorf("%w: the file is larger than %d bytes", zonefile.ErrLimit, limit)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); err == nil && !r.faults.More; {
		var document yaml.Node
		if err = decoder.Decode(&document); err == nil {
			r.readAll(document.Content[0])
		}
	}
	r.finish(err)
	if r.faults.Problems != nil {
		return nil, nil, &r.faults
	}
	changeset.Gaps{Attrs: true, Keys: r.unstated}.Attach(r.sets)
	return r.sets, r.warnings, nil
}

type reader struct {
	zone     changeset.Name
	file     string
	sets     []changeset.RRSet
	lines    map[changeset.Key]int
	unstated map[changeset.Key]string
	warnings []zonefile.Problem
	faults   zonefile.Error
}

func (r *reader) fail(line int, err error) {
	if r.faults.More = len(r.faults.Problems) == maxProblems; !r.faults.More {
		r.faults.Problems = append(r.faults.Problems, zonefile.Problem{File: r.file, Line: line, Err: err})
	}
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: line (\d+): (.*)`)

func (r *reader) finish(err error) {
	switch match := syntaxError.FindStringSubmatch(fmt.Sprint(err)); {
	case match != nil:
		line, _ := strconv.Atoi(match[1])
		r.fail(line, errors.New("the file is not valid, or is cut short: "+match[2]))
	case err != nil && !errors.Is(err, io.EOF):
		r.fail(1, err)
	case r.sets == nil && r.faults.Problems == nil && r.warnings != nil:
		r.fail(r.warnings[0].Line, fmt.Errorf("no set in the file can be written; %w", r.warnings[0].Err))
	case r.sets == nil && r.faults.Problems == nil:
		r.fail(1, zonefile.ErrNoRecords)
	}
}

func (r *reader) readAll(n *yaml.Node) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode || n.Tag == "!!null" {
		items = n.Content
	}
	for i := 0; i < len(items) && !r.faults.More; i++ {
		if err := r.readSet(items[i]); err != nil {
			r.fail(items[i].Line, err)
		}
	}
}

func hasAlias(n *yaml.Node) bool {
	return n.Kind == yaml.AliasNode || slices.ContainsFunc(n.Content, hasAlias)
}

func (r *reader) readSet(n *yaml.Node) error {
	var fields map[string]any
	if n.Kind != yaml.MappingNode || hasAlias(n) {
		return errors.New("a record set was expected, as gcloud prints it and with no anchors")
	}
	if err := n.Decode(&fields); err != nil {
		return errors.New("the set has a field twice, or one that is malformed")
	}
	if fields["kind"] != nil && fields["kind"] != "dns#resourceRecordSet" {
		return errors.New(`this is no record set: give what "gcloud dns record-sets list --format json" prints`)
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	set, err := clouddns.FromJSON(data)
	key := set.Key()
	switch {
	case err != nil:
		return err
	case !key.Name.Within(r.zone):
		return fmt.Errorf("%s is outside the zone %s", key.Name, r.zone)
	case r.lines[key] > 0:
		return fmt.Errorf("%s is also at line %d", key, r.lines[key])
	}
	r.lines[key] = n.Line
	why := set.Observation().ReadOnly
	if why == "" {
		r.sets = append(r.sets, set)
		return nil
	}
	keys := []changeset.Key{key}
	if key.Type == 0 { // an ALIAS stands for the name's addresses
		keys = []changeset.Key{{Name: key.Name, Type: changeset.A}, {Name: key.Name, Type: changeset.AAAA}}
	}
	for _, key := range keys {
		r.unstated[key] = why
		r.warnings = append(r.warnings, zonefile.Problem{File: r.file, Line: n.Line, Err: &zonefile.SkipError{Key: key, Reason: why}})
	}
	return nil
}
