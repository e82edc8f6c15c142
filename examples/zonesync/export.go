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
	sets, omitted := c.exportable(live)
	if c.json {
		err = c.writeJSON(sets)
	} else {
		err = c.writeZoneFile(sets, omitted)
	}
	if err != nil {
		return err
	}
	c.noteMigration(sets)
	return c.reportOmissions(omitted)
}

// exportable parts the sets that the chosen form can state from the rest.
func (c command) exportable(live []changeset.RRSet) (sets []changeset.RRSet, omitted []omission) {
	check := func(set changeset.RRSet) error { return checkZoneFile(c.zone, set) }
	if c.json {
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
		omitted = append(omitted, omission{set.Key(), why, changeset.Policy{ApexNS: true}.CheckManaged(c.zone, set) == nil})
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

// writeZoneFile names the omissions in the file too, as it outlives the notes.
func (c command) writeZoneFile(sets []changeset.RRSet, omitted []omission) error {
	for _, o := range omitted {
		c.ui.println(fmt.Sprintf("; left out %s: %s", o.key, o.why))
	}
	return zonefile.Write(c.ui.out, c.zone, sets)
}

func (c command) writeJSON(sets []changeset.RRSet) error {
	var document bytes.Buffer
	if err := route53.WriteJSON(&document, sets); err != nil {
		return err
	}
	_, err := c.ui.out.Write(escapeJSON(document.Bytes()))
	return err
}

// noteMigration says what is in the export but would not arrive in another zone.
func (c command) noteMigration(sets []changeset.RRSet) {
	var foreign keysByReason
	markers, stored := 0, types.RRType("").Values()
	for _, set := range sets {
		switch key := set.Key(); {
		case key.IsMarker():
			markers++
		case key.Name == c.zone && key.Type.String() == "DNSKEY":
			c.ui.note("the zone is signed, and apply skips its keys and signatures: before a move, " +
				"change or remove the DS in the parent zone, or resolvers will refuse the new servers' answers")
		case c.json && !slices.Contains(stored, types.RRType(key.Type.String())):
			foreign.add(key, "zonesync reads this type back, but Route 53 does not store it")
		}
	}
	for _, line := range foreign.lines() {
		c.ui.note(line)
	}
	if markers > 0 {
		c.ui.note(fmt.Sprintf("ownership does not go with the records: apply skips the export's %s; "+
			"in another zone, each owner must adopt its sets", count(markers, "marker")))
	}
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
