package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/route53"
)

const stdinName = "-"

// input is what the FILEs ask for.
type input struct {
	sets     []changeset.RRSet
	skipped  keysByReason
	warnings []zonefile.Problem
}

// A source is the sets of one JSON file, or of all the zone files.
type source struct {
	name string
	sets []changeset.RRSet
}

// readInput reads every file, even after a fault, to report all in one run.
func readInput(zone changeset.Name, paths []string, stdin io.Reader, p changeset.Policy) (input, error) {
	var (
		in        input
		errs      []error
		sources   []source
		zoneFiles []zonefile.File
		zoneNames []string
	)
	for _, path := range paths {
		r, name, err := open(path, stdin)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		defer r.Close() //nolint:errcheck // it is only read
		switch file, isJSON, err := sniff(path, name, r); {
		case err != nil:
			errs = append(errs, err)
		case isJSON:
			sets, warnings, err := route53.ReadJSON(zone, file, nil)
			sources, in.warnings, errs = append(sources, source{name, sets}), append(in.warnings, warnings...), append(errs, err)
		default:
			zoneFiles, zoneNames = append(zoneFiles, file), append(zoneNames, name)
		}
	}
	anyJSON := sources != nil
	if zoneFiles != nil {
		sets, warnings, err := zonefile.Read(zone, zoneFiles, nil)
		sources = append(sources, source{strings.Join(zoneNames, " or "), sets})
		in.warnings, errs = append(in.warnings, warnings...), append(errs, err)
	}
	for i := range sources {
		s := &sources[i]
		s.sets = slices.DeleteFunc(s.sets, func(set changeset.RRSet) bool { return in.skips(zone, p, set) })
		in.sets = append(in.sets, s.sets...)
	}
	if anyJSON {
		errs = append(errs, checkTogether(sources))
	}
	return in, errors.Join(errs...)
}

// open returns a FILE, and its name for messages.
func open(path string, stdin io.Reader) (r io.ReadCloser, name string, err error) {
	if path == stdinName {
		return io.NopCloser(stdin), "<stdin>", nil
	}
	r, err = os.Open(path)
	return r, path, err
}

// sniff tells a file's form from its name and its start.
func sniff(path, name string, r io.Reader) (file zonefile.File, isJSON bool, err error) {
	const headSize = 16 << 10
	r = zonefile.UTF8(r)
	head, err := io.ReadAll(io.LimitReader(r, headSize))
	if err != nil {
		return file, false, err
	}
	file = zonefile.File{Name: name, Reader: bytes.NewReader(head)}
	if len(head) == headSize {
		file.Reader = io.MultiReader(file.Reader, r)
	}
	text := strings.TrimSpace(string(head))
	looksJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	switch {
	case target.IsKey(text):
		// A parser's errors would quote the secret.
		return file, false, fmt.Errorf("%s is a TSIG key, not records; give it to --tsig-key", name)
	case strings.EqualFold(filepath.Ext(path), ".json"):
		return file, true, nil
	case looksJSON && path != stdinName:
		return file, false, fmt.Errorf("%s looks like JSON: Route 53's needs a name that ends in .json, and a saved plan needs --plan", name)
	}
	return file, looksJSON, nil
}

// skips reports whether p leaves set alone, and notes why.
func (in *input) skips(zone changeset.Name, p changeset.Policy, set changeset.RRSet) bool {
	key := set.Key()
	switch err := p.CheckManaged(zone, set); {
	case p.Scope != nil && !p.Scope(key) && !key.IsMarker():
		in.skipped.add(key, "outside --scope")
	case err != nil && key == changeset.Key{Name: zone, Type: changeset.NS} && !p.ApexNS:
		in.skipped.add(key, "the apex NS is managed only with --apex-ns")
	case err != nil:
		in.skipped.add(key, strings.TrimPrefix(err.Error(), changeset.ErrProtected.Error()+": "))
	default:
		return false
	}
	return true
}

// checkTogether finds sets that contradict each other, as the zone-file reader
// does among its own. A plan would only hold them, but a bad file must write
// nothing.
func checkTogether(sources []source) error {
	const maxFaults = 20
	type origin struct {
		set  changeset.RRSet
		file string
	}
	var errs []error
	byKey, byName := map[changeset.Key]origin{}, map[changeset.Name]origin{}
	for _, s := range sources {
		for _, set := range s.sets {
			key := set.Key()
			same, repeated := byKey[key]
			first, shared := byName[key.Name]
			switch other := first.set.Key().Type; {
			case len(errs) == maxFaults:
			case repeated && !same.set.Equal(set):
				errs = append(errs, fmt.Errorf("%s: %s is also in %s, with other contents", s.name, key, same.file))
			case slices.Contains([]string{"KEY", "SIG", "NXT"}, key.Type.String()): // RFC 2181 allows them beside a CNAME
			case shared && (other == changeset.CNAME) != (key.Type == changeset.CNAME):
				errs = append(errs, fmt.Errorf("%s: %s has both %s and %s records, but a CNAME must be alone; the other is in %s",
					s.name, key.Name, other, key.Type, first.file))
			case !shared:
				byName[key.Name] = origin{set, s.name}
			}
			byKey[key] = origin{set, s.name}
		}
	}
	return errors.Join(errs...)
}

// keysByReason gathers keys so that each reason takes one line, however many
// keys share it.
type keysByReason struct {
	reasons []string
	keys    map[string][]changeset.Key
}

func (k *keysByReason) add(key changeset.Key, reason string) {
	if k.keys == nil {
		k.keys = map[string][]changeset.Key{}
	}
	if k.keys[reason] == nil {
		k.reasons = append(k.reasons, reason)
	}
	k.keys[reason] = append(k.keys[reason], key)
}

func (k *keysByReason) lines() []string {
	const named = 3
	var lines []string
	for _, reason := range k.reasons {
		keys := k.keys[reason]
		var names []string
		for _, key := range keys[:min(len(keys), named)] {
			names = append(names, key.String())
		}
		line := strings.Join(names, ", ")
		if len(keys) > named {
			line += fmt.Sprintf(" and %d more", len(keys)-named)
		}
		lines = append(lines, line+": "+reason)
	}
	return lines
}
