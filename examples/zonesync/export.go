package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/route53"
)

// An omission is a set that an export leaves out.
type omission struct {
	key changeset.Key
	why string
	// lost says that a plan could write the set, so the export is incomplete.
	lost bool
}

func (c command) export(ctx context.Context) error {
	client, err := c.connect(ctx)
	if err != nil {
		return err
	}
	stop := c.reads.start()
	live, err := client.List(ctx)
	stop()
	if err != nil {
		return err
	}
	written, err := c.writeExport(c.ui.out, c.zone, live)
	if err != nil {
		return err
	}
	return c.reportExports(written)
}

// An export has what there is to say about one that was written.
type export struct {
	omitted []omission
	// These would not arrive in another zone.
	markers         int
	signed, foreign []changeset.Key
}

func (o *options) writeExport(out io.Writer, zone changeset.Name, live []changeset.RRSet) (written export, err error) {
	var sets []changeset.RRSet
	sets, written.omitted = o.exportable(zone, live)
	stored := types.RRType("").Values()
	for _, set := range sets {
		switch key := set.Key(); {
		case key.IsMarker():
			written.markers++
		case key.Name == zone && key.Type.String() == "DNSKEY":
			written.signed = append(written.signed, key)
		case o.json && !slices.Contains(stored, types.RRType(key.Type.String())):
			written.foreign = append(written.foreign, key)
		}
	}
	if o.json {
		return written, writeJSON(out, sets)
	}
	// The file names the omissions too, as it outlives the notes.
	for _, left := range written.omitted {
		fmt.Fprintln(out, printable(fmt.Sprintf("; left out %s: %s", left.key, left.why)))
	}
	return written, zonefile.Write(out, zone, sets)
}

// exportable parts the sets that the chosen form can state from the rest.
func (o *options) exportable(zone changeset.Name, live []changeset.RRSet) (sets []changeset.RRSet, omitted []omission) {
	check := func(set changeset.RRSet) error { return checkZoneFile(zone, set) }
	if o.json {
		check = checkJSONForm
	}
	for _, set := range live {
		err := check(set)
		if err == nil {
			sets = append(sets, set)
			continue
		}
		why := err.Error()
		if readOnly := set.Observation().ReadOnly; readOnly != "" {
			why = "it is read-only: " + readOnly
		}
		omitted = append(omitted, omission{set.Key(), why, changeset.Policy{ApexNS: true}.CheckManaged(zone, set) == nil})
	}
	slices.SortFunc(omitted, func(a, b omission) int { return a.key.Compare(b.key) })
	return sets, omitted
}

var errReadOnly = errors.New("it would not read back as read-only")

func checkZoneFile(zone changeset.Name, set changeset.RRSet) error {
	switch {
	case set.Observation().ReadOnly != "":
		return errReadOnly
	case set.Key().SetID != "" || set.Attrs() != nil:
		return errors.New("a zone file cannot hold an alias, routing or a health check")
	}
	return zonefile.Write(io.Discard, zone, []changeset.RRSet{set})
}

// checkJSONForm passes only a set that reads back as it is, so that a plan against
// the export is empty.
func checkJSONForm(set changeset.RRSet) error {
	var back changeset.RRSet
	fields, err := route53.ToSDK(set)
	if err == nil {
		back, err = route53.FromSDK(fields)
	}
	switch {
	case err != nil || !back.Equal(set):
		return errors.New("the JSON of Route 53 cannot state it")
	case set.Observation().ReadOnly != "" && back.Observation().ReadOnly == "":
		return errReadOnly
	}
	return nil
}

func writeJSON(out io.Writer, sets []changeset.RRSet) error {
	var document bytes.Buffer
	if err := route53.WriteJSON(&document, sets); err != nil {
		return err
	}
	_, err := out.Write(escapeJSON(document.Bytes()))
	return err
}

func (c command) reportExports(exports ...export) error {
	var notes keysByReason
	var omitted []omission
	markers := 0
	for _, written := range exports {
		for _, key := range written.signed {
			notes.add(key, "the zone is signed, and apply skips its keys and signatures: before a move, "+
				"change or remove the DS in the parent zone, or resolvers will refuse the new servers' answers")
		}
		for _, key := range written.foreign {
			notes.add(key, "zonesync reads this type back, but Route 53 does not store it")
		}
		markers, omitted = markers+written.markers, append(omitted, written.omitted...)
	}
	for _, line := range notes.lines() {
		c.ui.note(line)
	}
	if markers > 0 {
		c.ui.note(fmt.Sprintf("ownership does not go with the records: apply skips the export's %s; "+
			"in another zone, each owner must adopt its sets", count(markers, "marker")))
	}
	return c.reportOmissions(omitted)
}

func (c command) reportOmissions(omitted []omission) error {
	lost := 0
	for _, o := range omitted {
		if text := fmt.Sprintf("left out %s: %s", o.key, o.why); o.lost {
			c.ui.log(yellow, "warning:", text)
			lost++
		} else {
			c.ui.note(text)
		}
	}
	switch {
	case lost == 0:
		return nil
	case c.json:
		return fmt.Errorf("the export lacks %s; a zone file may hold more", count(lost, "set"))
	}
	return fmt.Errorf("the export lacks %s; --json holds aliases and routing", count(lost, "set"))
}
