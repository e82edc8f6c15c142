// Package octodns reads the YAML zone files of octoDNS.
//
// In the zone example.com, [Read] turns
//
//	www:
//	  ttl: 60
//	  type: A
//	  values: [192.0.2.1, 192.0.2.2]
//
// into one set, ready to be planned. It reads a file as octoDNS does, or refuses it with the
// line: where YAML 1.1 would surprise the file's author, as when it reads the name 1.10 as 1.1,
// and where a record needs more than DNS has, as a dynamic one does.
//
// The sets carry their file's [changeset.Gaps], so a prune against them spares routed sets and
// the records that are marked as ignored.
package octodns

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

const (
	defaultTTL = 3600
	// The parser keeps a whole file as a tree, which can take 100 times its size.
	defaultFileSize = 16 << 20
	defaultRecords  = 1_000_000
	maxProblems     = 20
	maxWarnings     = 100
)

// Read returns the sets of zone in files, which are one file or the [Parts] of a split zone.
// A file's Folder allows !include, and is the one that has the zone's file or its split folder.
//
// Of o it uses DefaultTTL, which is the default_ttl of octoDNS' config file, and Literal, AllowEmpty and
// the limits on size and records. The size is that of all the files, and at most 16 MiB by default.
// Without DefaultTTL, a record with no ttl keeps the one that it has in the zone, and a new one gets 3600.
//
// If the files have faults, the error is a [*zonefile.Error] that lists them, and there are no
// sets. Each ignored record is a warning whose cause is a [*zonefile.SkipError]. If all are ignored,
// no set is left to carry the gaps, so that too is [zonefile.ErrNoRecords] without AllowEmpty.
func Read(zone changeset.Name, files []zonefile.File, o *zonefile.Options) (sets []changeset.RRSet, warnings []zonefile.Problem, err error) {
	r := &reader{zone: zone, options: *cmp.Or(o, &zonefile.Options{}), places: map[changeset.Key]node{}, byName: map[changeset.Name]changeset.Key{}, ignored: map[changeset.Key]string{}}
	if zone.IsZero() || len(files) == 0 || r.options.MaxFileSize < 0 || r.options.MaxRecords < 0 || r.options.DefaultTTL > math.MaxInt32 {
		return nil, nil, errors.New("octodns: it needs a zone, a file, and options that are in range")
	}
	r.loader = newLoader(zone, cmp.Or(r.options.MaxFileSize, defaultFileSize))
	for _, file := range files {
		if !r.isStopped() {
			r.readFile(file)
		}
	}
	if len(r.ignored) > 0 && len(r.stated)+len(r.unstated) == 0 && !r.options.AllowEmpty {
		r.fail(startOf(files[0]).errorf("%w: all are ignored, and no set is left to tell a prune so", zonefile.ErrNoRecords))
	}
	if r.faults.Problems != nil {
		return nil, r.warnings, &r.faults
	}
	gaps := changeset.Gaps{Attrs: true, Aliases: true, Keys: r.ignored}
	gaps.Attach(r.stated)
	gaps.TTL = true
	gaps.Attach(r.unstated)
	return append(r.stated, r.unstated...), r.warnings, nil
}

// Parts returns the paths of the files that make up a zone in folder. For the stem example.com those
// are example.com.yaml, and every .yaml in the folder "example.com.", which splits the zone.
func Parts(folder fs.FS, stem string) ([]string, error) {
	var parts []string
	if _, err := fs.Lstat(folder, stem+".yaml"); !errors.Is(err, fs.ErrNotExist) {
		parts = append(parts, stem+".yaml")
	}
	entries, err := fs.ReadDir(folder, stem+".")
	for _, entry := range entries {
		// Hidden files are those of editors and archivers.
		if name := entry.Name(); strings.HasSuffix(name, ".yaml") && !strings.HasPrefix(name, ".") {
			parts = append(parts, path.Join(stem+".", name))
		}
	}
	if _, absent := fs.Lstat(folder, stem+"."); errors.Is(absent, fs.ErrNotExist) { // a link that leads nowhere is an error
		err = nil
	}
	return parts, err
}

type reader struct {
	zone    changeset.Name
	options zonefile.Options
	*loader

	// The sets are kept apart by whether their TTL is stated.
	stated, unstated []changeset.RRSet
	ignored          map[changeset.Key]string
	places           map[changeset.Key]node
	byName           map[changeset.Name]changeset.Key
	records          int

	warnings []zonefile.Problem
	faults   zonefile.Error
}

func (r *reader) isStopped() bool {
	return r.faults.More || len(r.faults.Problems) > 0 && errors.Is(&r.faults, zonefile.ErrLimit)
}

func (r *reader) fail(err error) {
	switch f, _ := errors.AsType[*fault](err); {
	case err == nil:
	case len(r.faults.Problems) == maxProblems:
		r.faults.More = true
	case !slices.ContainsFunc(r.faults.Problems, func(p zonefile.Problem) bool { return p.String() == f.Error() }): // an anchor repeats its faults
		r.faults.Problems = append(r.faults.Problems, f.Problem)
	}
}

func (r *reader) warn(at node, err error) {
	if len(r.warnings)-len(r.ignored) < maxWarnings {
		r.warnings = append(r.warnings, at.problem(err))
	}
}

func (r *reader) readFile(file zonefile.File) {
	root, err := r.load(file)
	if err == nil && root.isNull() {
		if !root.file.isBlank { // someone has left a comment, or the start of a document
			return
		}
		empty := fmt.Errorf("%w; for none, write {}", zonefile.ErrNoRecords)
		if r.options.AllowEmpty {
			r.warn(root, empty)
			return
		}
		err = root.errorf("%w", empty)
	}
	var names mapping
	if err == nil {
		names, err = r.mapping(root, "a map from names to records")
	}
	if err == nil && r.isConfig(names) {
		err = root.errorf("this is octoDNS' config file, and no zone: give the files in the directory of its YamlProvider")
	}
	if err != nil {
		r.fail(err)
		return
	}
	for i := 0; i < len(names) && !r.isStopped(); i++ {
		r.fail(r.readName(names[i].key, names[i].value))
	}
}

func (r *reader) isConfig(top mapping) bool {
	for _, section := range []string{"providers", "zones"} {
		value, isThere := top.get(section)
		if !isThere {
			return false
		}
		fields, err := r.mapping(value, "a map")
		if _, hasType := fields.get("type"); err != nil || hasType {
			return false
		}
	}
	return true
}

func (r *reader) readName(key, value node) error {
	relative, err := key.asName()
	if err != nil {
		return err
	}
	name, err := r.absolute(key, relative)
	if err != nil {
		return err
	}
	records, err := r.list(value)
	for i := 0; i < len(records) && !r.isStopped(); i++ {
		r.fail(r.readRecord(name, records[i]))
	}
	return err
}

func (r *reader) absolute(at node, relative string) (changeset.Name, error) {
	switch {
	case relative == "":
		return r.zone, nil
	case relative == "@":
		return r.zone, at.errorf("the apex is '', and not @")
	case strings.HasSuffix(relative, ".") || strings.ContainsAny(relative, " \t\r\n\\"):
		return r.zone, at.errorf("the name %q must be relative to the zone, with no final dot, space or backslash", relative)
	}
	name, err := changeset.ParseName(relative + "." + strings.TrimSuffix(r.zone.String(), "."))
	if err != nil {
		return name, at.errorf("%w", err)
	}
	if full, _ := changeset.ParseName(relative); full.Within(r.zone) {
		return name, r.ambiguous(at, "names are relative, so this is %s: leave the zone out", name)
	}
	return name, nil
}

// ambiguous returns nil under Literal.
func (r *reader) ambiguous(at node, format string, args ...any) error {
	if r.options.Literal {
		return nil
	}
	return at.errorf("%w: %s", zonefile.ErrAmbiguous, fmt.Sprintf(format, args...))
}

// claim refuses a second record of a name and type, and a CNAME beside other data.
func (r *reader) claim(at node, key changeset.Key) error {
	if first, isRepeated := r.places[key]; isRepeated {
		return at.errorf("%s is also at %s:%d", key, first.file.name, first.Line)
	}
	r.places[key] = at
	other, isShared := r.byName[key.Name]
	if !isShared {
		r.byName[key.Name] = key
	} else if other.Type == changeset.CNAME || key.Type == changeset.CNAME {
		return at.errorf("%s has both %s and %s records, but a CNAME must be alone", key.Name, other.Type, key.Type)
	}
	return nil
}
