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
