package main

// octoDNS can split a zone over the files of a folder. A prune by only some would delete the rest.

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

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

// subfolders remembers, for each folder, those in it that may split each zone. A run may ask
// about thousands of zones in one.
type subfolders map[string]map[changeset.Name][]string

func (s subfolders) of(dir string) map[changeset.Name][]string {
	if s[dir] == nil {
		s[dir] = map[changeset.Name][]string{}
		entries, _ := os.ReadDir(dir) // what cannot be listed is not seen by octoDNS either
		for _, entry := range entries {
			if entry.Type().IsRegular() {
				continue
			}
			for _, zone := range zonesSplitBy(entry.Name()) {
				s[dir][zone] = append(s[dir][zone], filepath.Join(dir, entry.Name()))
			}
		}
	}
	return s[dir]
}

// zonesSplitBy returns the zones whose parts a folder may have. With a final dot its name is the
// zone's. Otherwise it may start with that, as octoDNS' config file can give any extension.
func zonesSplitBy(name string) (zones []changeset.Name) {
	name, _ = url.PathUnescape(name) // what is not a name splits no zone
	for end := 1; end <= len(name); end++ {
		if end == len(name) || !strings.HasSuffix(name, ".") && strings.ContainsRune(".-_ ", rune(name[end])) {
			if zone, err := changeset.ParseName(name[:end]); err == nil {
				zones = append(zones, zone)
			}
		}
	}
	return zones
}

// checkAllParts refuses YAML files that may be only a part of a split zone.
func (s subfolders) checkAllParts(zone changeset.Name, paths []string) error {
	isGiven, dirs := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		full, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		dir := filepath.Dir(full)
		isGiven[full], dirs[dir] = true, true
		if name := filepath.Base(dir); slices.Contains(zonesSplitBy(name), zone) && (strings.HasSuffix(name, ".") || zoneOfFile(full) != zone) {
			dirs[filepath.Dir(dir)] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		parts := s.likelyParts(zone, dir)
		if i := slices.IndexFunc(parts, func(part string) bool { return !isGiven[part] }); i >= 0 {
			return fmt.Errorf("%s seems to be another part of the zone, and a prune needs all: keep the parts as .yaml files in a folder named %s, and give that", parts[i], zone)
		}
	}
	return nil
}

// zoneOfFile returns the zero Name for a file that is not named after any.
func zoneOfFile(path string) changeset.Name {
	text, _ := url.PathUnescape(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	zone, _ := changeset.ParseName(text)
	return zone
}

// likelyParts returns none for a zone that is not split.
func (s subfolders) likelyParts(zone changeset.Name, dir string) (parts []string) {
	for _, split := range s.of(dir)[zone] {
		if strings.HasSuffix(split, ".") && !isFolder(split) { // it is a link that leads nowhere
			parts = append(parts, split)
		}
		parts = append(parts, yamlFilesIn(split)...)
		stem := strings.TrimSuffix(split, ".")
		for _, whole := range []string{stem + ".yaml", stem + ".yml", filepath.Join(dir, stemOf(zone)+".yaml")} {
			if parts != nil && exists(whole) && zoneOfFile(whole) == zone {
				parts = append(parts, whole)
			}
		}
	}
	return parts
}

func yamlFilesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // it may be no folder
	for _, entry := range entries {
		if name := strings.ToLower(entry.Name()); (strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")) && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
