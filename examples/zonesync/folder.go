package main

// A folder has one file for each zone, which is named after it.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/octodns"
)

// A zoneFile is the file of a zone or, for a split one, its parts.
type zoneFile struct {
	zone  changeset.Name
	stem  string
	paths []string
}

// mayBeNoZone is true for a file such as config.yaml, but also for lan.zone.
func (f zoneFile) mayBeNoZone() bool { return !strings.Contains(f.stem, ".") }

// stemOf escapes what no file's name can have, such as the slash of a classless reverse zone.
func stemOf(zone changeset.Name) string {
	return url.QueryEscape(strings.TrimSuffix(zone.String(), "."))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// filesIn returns the zones' files in the order of the zones, and notes on what it skips.
func filesIn(dir string) (files []zoneFile, notes []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	byZone := map[changeset.Name]zoneFile{}
	for _, entry := range entries {
		file, note, bad := fileAt(dir, entry.Name())
		first, isRepeated := byZone[file.zone]
		switch err = errors.Join(err, bad); {
		case note != "":
			notes = append(notes, note)
		case file.paths == nil:
		case !isRepeated:
			byZone[file.zone] = file
		case !slices.Equal(first.paths, file.paths): // a split zone is met twice
			first.paths = append(first.paths, file.paths...)
			if byZone[file.zone] = first; !file.mayBeNoZone() {
				err = errors.Join(err, first.errTwoFiles())
			}
		}
	}
	return slices.SortedFunc(maps.Values(byZone), func(a, b zoneFile) int { return a.zone.Compare(b.zone) }), notes, err
}

func (f zoneFile) hasTwoFiles() bool {
	return len(f.paths) > 1 && slices.ContainsFunc(f.paths, func(path string) bool { return filepath.Ext(path) != ".yaml" })
}

func (f zoneFile) errTwoFiles() error {
	return fmt.Errorf("%s and %s are both for the zone %s: keep one", f.paths[0], f.paths[len(f.paths)-1], f.zone)
}

// fileAt returns no paths for an entry that is not a zone's.
func fileAt(dir, name string) (file zoneFile, note string, err error) {
	path, extension := filepath.Join(dir, name), filepath.Ext(name)
	file.stem = strings.TrimSuffix(name, extension)
	switch lower := strings.ToLower(extension); {
	case strings.HasPrefix(name, "."), isFolder(path) != (extension == "."):
		return file, "", nil
	case lower == ".yml" && !file.mayBeNoZone():
		return file, fmt.Sprintf("skipped %s: a zone's file ends in .zone, .json or .yaml", path), nil
	case extension == "." || extension == ".yaml":
		file.paths, err = partsIn(dir, file.stem)
	case lower == ".zone" || lower == ".json" || lower == ".yaml":
		file.paths = []string{path}
	default:
		return file, "", nil
	}
	text, badEscape := url.PathUnescape(file.stem)
	zone, badName := changeset.ParseName(text)
	if bad := cmp.Or(badEscape, badName); bad != nil && file.mayBeNoZone() {
		return zoneFile{}, fmt.Sprintf("skipped %s, as no zone has that name", path), nil
	} else if bad != nil {
		return zoneFile{}, "", fmt.Errorf("%s is not named after a zone: %w", path, bad)
	}
	file.zone = zone
	return file, "", err
}

func partsIn(dir, stem string) ([]string, error) {
	parts, err := octodns.Parts(os.DirFS(dir), stem)
	for i := range parts {
		parts[i] = filepath.Join(dir, filepath.FromSlash(parts[i]))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", dir, err)
	}
	return parts, err
}

// withSplitZones puts all the parts of a split zone in place of its folder.
func withSplitZones(operands []string) (paths []string, err error) {
	for _, operand := range operands {
		if !isFolder(operand) {
			paths = append(paths, operand)
			continue
		}
		dir := filepath.Clean(operand)
		if dir == "." {
			dir, _ = filepath.Abs(dir) // an error leaves no name, which is refused
		}
		stem, isSplit := strings.CutSuffix(filepath.Base(dir), ".")
		if !isSplit || strings.Trim(stem, ".") == "" {
			return nil, fmt.Errorf("%s is a folder: leave out --zone to have each file in it read as a zone", operand)
		}
		parts, unread := partsIn(filepath.Dir(dir), stem)
		if unread != nil || parts == nil {
			return nil, cmp.Or(unread, fmt.Errorf("%s has no .yaml file", operand))
		}
		paths = append(paths, parts...)
	}
	isSeen := map[string]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		isRepeated := isSeen[filepath.Clean(path)] && filepath.Ext(path) == ".yaml"
		isSeen[filepath.Clean(path)] = true
		return isRepeated
	}), nil
}

// subfolders remembers the folders in each folder, as a run may ask about thousands of zones in one.
type subfolders map[string][]string

func (s subfolders) of(dir string) []string {
	if _, isKnown := s[dir]; !isKnown {
		s[dir] = nil
		entries, _ := os.ReadDir(dir) // what cannot be listed is not seen by octoDNS either
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				s[dir] = append(s[dir], entry.Name())
			}
		}
	}
	return s[dir]
}

// checkAllParts refuses YAML files that may be only a part of a split zone. Besides "ZONE.",
// octoDNS' config file may name the folder with any extension, as in ZONE.d.
func (s subfolders) checkAllParts(zone changeset.Name, paths []string) error {
	stem, isGiven, dirs := stemOf(zone), map[string]bool{}, map[string]bool{}
	isSplitFolder := func(name string) bool {
		rest, isOurs := strings.CutPrefix(strings.ToLower(name), stem+".")
		return isOurs && !strings.Contains(rest, ".")
	}
	for _, path := range paths {
		full, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		dir := filepath.Dir(full)
		if isSplitFolder(filepath.Base(dir)) {
			dir = filepath.Dir(dir)
		}
		isGiven[full], dirs[dir] = true, true
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		var parts []string
		for _, name := range s.of(dir) {
			if isSplitFolder(name) {
				parts = append(parts, yamlFilesIn(filepath.Join(dir, name))...)
			}
		}
		if whole := filepath.Join(dir, stem+".yaml"); parts != nil && exists(whole) {
			parts = append(parts, whole)
		}
		if i := slices.IndexFunc(parts, func(part string) bool { return !isGiven[part] }); i >= 0 {
			return fmt.Errorf("%s seems to be another part of the zone, and a prune needs all: keep the parts in a folder named %s, and give that", parts[i], zone)
		}
	}
	return nil
}

func yamlFilesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // it may be no folder
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".yaml" && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
