package main

// octoDNS can split a zone over the files of a folder. A prune by only some would delete the rest.

import (
	"cmp"
	"fmt"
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

// checkAllParts refuses YAML files that may be only a part of a split zone. That need not be the
// zone that they are given for, as one zone may take the files of another, or links to them.
func (s subfolders) checkAllParts(zone changeset.Name, paths []string) error {
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	isGiven := map[string]bool{}
	var places []place
	for _, path := range paths {
		full := pathFrom(workingDir, path)
		isGiven[followLinks(full)] = true
		for _, name := range withLinkTargets(nil, full) {
			places = append(places, placesOf(zone, name)...)
		}
	}
	isChecked := map[place]bool{}
	for _, p := range places {
		if isChecked[p] {
			continue
		}
		isChecked[p] = true
		// A file or a folder such as "config" is no zone's, unless a folder with a final dot says so.
		if p.zone != zone && !strings.Contains(stemOf(p.zone), ".") && !exists(filepath.Join(p.dir, stemOf(p.zone)+".")) {
			continue
		}
		parts := s.likelyParts(p.zone, p.dir)
		switch i := slices.IndexFunc(parts, func(part string) bool { return !isGiven[followLinks(part)] }); {
		case i >= 0 && p.zone == zone:
			return fmt.Errorf("%s seems to be another part of the zone, and a prune needs all: keep the parts as .yaml files in a folder named %s, and give that", parts[i], zone)
		case i >= 0:
			return fmt.Errorf("%s seems to be another part of the zone %s, which shares a file with %s, and a prune needs all: "+
				"give or link both its file and its folder, or share single records with !include", parts[i], p.zone, zone)
		}
	}
	return nil
}

// A place is a folder that may have a zone's file, and a folder with more of its parts.
type place struct {
	zone changeset.Name
	dir  string
}

// placesOf returns where to look for what belongs with a file that is given for zone.
func placesOf(zone changeset.Name, path string) []place {
	dir := filepath.Dir(path)
	folder, above := filepath.Base(dir), filepath.Dir(dir)
	places := []place{{zone, dir}}
	for _, split := range zonesSplitBy(folder) {
		if strings.HasSuffix(folder, ".") {
			return append(places, place{split, above})
		}
		if zoneOfFile(path) != split && (split == zone || exists(filepath.Join(above, stemOf(split)+".yaml"))) {
			places = append(places, place{split, above})
		}
	}
	return append(places, place{zoneOfFile(path), dir})
}

// withLinkTargets adds path to known, and each path that leads on from it when the file or its folder is a link.
func withLinkTargets(known []string, path string) []string {
	if slices.Contains(known, path) {
		return known
	}
	known = append(known, path)
	if file, isLink := linkTarget(path); isLink {
		known = withLinkTargets(known, file)
	}
	if folder, isLink := linkTarget(filepath.Dir(path)); isLink {
		known = withLinkTargets(known, filepath.Join(folder, filepath.Base(path)))
	}
	return known
}

func linkTarget(path string) (target string, isLink bool) {
	target, err := os.Readlink(path)
	return pathFrom(filepath.Dir(path), target), err == nil
}

// pathFrom is filepath.Join for a path that may be absolute. It follows the links that come before a
// "..", as the system does, and no others.
func pathFrom(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	if i := strings.LastIndex(filepath.ToSlash(path)+"/", "/../"); i >= 0 {
		return filepath.Join(followLinks(path[:i+len("/..")]), path[i+len("/.."):])
	}
	return filepath.Clean(path)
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
