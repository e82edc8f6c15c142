package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

func (e estate) list(ctx context.Context) ([]account.Zone, error) {
	defer e.ui.startMeter("listing the zones", nil).stop()
	zones, err := e.account.List(ctx)
	if errors.Is(err, account.ErrCannotList) {
		err = errors.New("a DNS server does not list its zones: name one with --zone, or each by a file")
	}
	return zones, err
}

func (e estate) listZones(ctx context.Context) error {
	zones, err := e.list(ctx)
	if err != nil {
		return err
	}
	listed, width := zonesJSON{Zones: []zoneJSON{}}, 0
	for _, zone := range zones {
		listed.Zones, width = append(listed.Zones, zoneJSON{zone.Name(), zone.Visibility, zone.ID}), max(width, len(zone.Name().String()))
	}
	if e.json {
		return printJSON(e.ui, listed)
	}
	for _, zone := range listed.Zones {
		e.ui.println(fmt.Sprintf("%-*s  %-7s  %s", width, zone.Zone, zone.Visibility, zone.ID))
	}
	return nil
}

// exportAll writes every zone of the account, or the one of --zone.
func (e estate) exportAll(ctx context.Context) error {
	zones, err := e.zonesToExport(ctx)
	if err == nil {
		err = e.prepareFolder(zones)
	}
	if err != nil {
		return err
	}
	exports := make([]export, len(zones))
	outcomes, err := e.whileReading(func(o *account.RunOptions) ([]account.Outcome, error) {
		return e.account.Each(ctx, zones, o, func(i int, zone *account.Outcome) error {
			live, unread := zone.Client.List(ctx)
			if unread != nil {
				return unread
			}
			var text bytes.Buffer
			if exports[i], unread = e.writeExport(&text, zone.Zone, live); unread != nil {
				return unread
			}
			return writeWhole(filepath.Join(e.out, stemOf(zone.Zone)+map[bool]string{false: ".zone", true: ".json"}[e.json]), text.Bytes())
		})
	})
	if err != nil {
		return err
	}
	written := len(slices.DeleteFunc(slices.Clone(outcomes), func(zone account.Outcome) bool { return zone.Err != nil }))
	e.ui.note(fmt.Sprintf("wrote %s to %s", count(written, "zone"), e.out))
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted, with %d of %s written", written, count(len(zones), "zone"))
	}
	return errors.Join(zoneErrors(outcomes), e.reportExports(exports...))
}

func (e estate) zonesToExport(ctx context.Context) ([]changeset.Name, error) {
	if !e.zone.IsZero() {
		return []changeset.Name{e.zone}, nil
	}
	zones, err := e.list(ctx)
	var names []changeset.Name
	for _, zone := range zones {
		names = append(names, zone.Name())
	}
	return slices.Compact(names), err
}

// prepareFolder replaces no file, as someone may have edited it.
func (e estate) prepareFolder(zones []changeset.Name) error {
	if err := os.MkdirAll(e.out, 0o777); err != nil {
		return err
	}
	files, _, err := filesIn(e.out)
	for _, file := range files {
		if _, isExported := slices.BinarySearchFunc(zones, file.zone, changeset.Name.Compare); isExported {
			return fmt.Errorf("%s is there already, and an export replaces no file: delete it, or choose another folder", file.paths[0])
		}
	}
	return err
}

// writeWhole leaves no half of a file for a prune to act on.
func writeWhole(path string, data []byte) error {
	temporary, err := writeBeside(path, data)
	defer os.Remove(temporary) //nolint:errcheck // it is gone after the rename
	if err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
