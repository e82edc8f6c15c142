package libdnsprovider

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/libdns/libdns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func absoluteName(zone changeset.Name, relative string) (changeset.Name, error) {
	if relative == "" {
		return changeset.Name{}, errors.New("it has no name; the zone's own is @")
	}
	// AbsoluteName would double the dot of the root.
	name, err := changeset.ParseName(libdns.AbsoluteName(relative, strings.TrimSuffix(zone.String(), ".")))
	if err == nil && !name.Within(zone) {
		err = fmt.Errorf("%w: it is outside the zone %s", changeset.ErrOutOfScope, zone)
	}
	return name, err
}

func seconds(ttl time.Duration) (uint32, error) {
	if ttl < 0 || ttl/time.Second > math.MaxInt32 {
		return 0, fmt.Errorf("its TTL of %s is out of range", ttl)
	}
	return uint32(ttl / time.Second), nil
}

// setOfOne makes the set that has only the given data.
func setOfOne(key changeset.Key, ttl uint32, data string) (changeset.RRSet, error) {
	switch key.Type {
	case changeset.TXT:
		return changeset.Text(key.Name.String(), ttl, data)
	case changeset.CAA:
		// libdns quotes the value as Go does, which is not as a zone file does.
		record, err := libdns.RR{Type: "CAA", Data: data}.Parse()
		if err != nil {
			return changeset.RRSet{}, err
		}
		if caa, ok := record.(libdns.CAA); ok && len(caa.Tag) <= math.MaxUint8 {
			wire := append([]byte{caa.Flags, byte(len(caa.Tag))}, caa.Tag+caa.Value...)
			return changeset.FromSpec(changeset.Spec{Name: key.Name.String(), Type: key.Type, TTL: ttl, RData: [][]byte{wire}})
		}
	}
	return changeset.New(key.Name.String(), key.Type, ttl, data)
}

// describe names a record in an error.
func describe(i int, rr libdns.RR, err error) error {
	return fmt.Errorf("record %d (%q %s): %w", i+1, rr.Name, rr.Type, err)
}

func rrOf(i int, record libdns.Record) (libdns.RR, error) {
	if record == nil {
		return libdns.RR{}, fmt.Errorf("record %d is nil", i+1)
	}
	return record.RR(), nil
}

// setsOf joins records into sets, in the order in which they first appear. A set has one
// TTL, so it gets the lowest of its records'.
func (p *Provider) setsOf(zone changeset.Name, records []libdns.Record) ([]changeset.RRSet, error) {
	var keys []changeset.Key
	values, ttls := map[changeset.Key][]string{}, map[changeset.Key]uint32{}
	for i, record := range records {
		rr, err := rrOf(i, record)
		if err != nil {
			return nil, err
		}
		set, err := p.setOf(zone, rr)
		if err != nil {
			return nil, describe(i, rr, err)
		}
		key := set.Key()
		if values[key] == nil {
			keys, ttls[key] = append(keys, key), set.TTL()
		}
		values[key], ttls[key] = slices.AppendSeq(values[key], set.RData()), min(ttls[key], set.TTL())
	}
	sets := make([]changeset.RRSet, len(keys))
	for i, key := range keys {
		var err error
		if sets[i], err = fromWire(key, ttls[key], values[key]); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (p *Provider) setOf(zone changeset.Name, rr libdns.RR) (changeset.RRSet, error) {
	name, nameErr := absoluteName(zone, rr.Name)
	recordType, typeErr := changeset.ParseType(rr.Type)
	ttl, ttlErr := seconds(cmp.Or(rr.TTL, p.options.DefaultTTL))
	if err := cmp.Or(nameErr, typeErr, ttlErr); err != nil {
		return changeset.RRSet{}, err
	}
	return setOfOne(changeset.Key{Name: name, Type: recordType}, ttl, rr.Data)
}

// fromWire returns the zero RRSet for no values.
func fromWire(key changeset.Key, ttl uint32, values []string) (changeset.RRSet, error) {
	if len(values) == 0 {
		return changeset.RRSet{}, nil
	}
	spec := changeset.Spec{Name: key.Name.String(), Type: key.Type, TTL: ttl}
	for _, wire := range values {
		spec.RData = append(spec.RData, []byte(wire))
	}
	return changeset.FromSpec(spec)
}

// meanings returns, for each value of set, text that is equal for the same record. libdns
// does not see where a TXT is cut into strings.
func meanings(set changeset.RRSet) []string {
	if set.Key().Type == changeset.TXT {
		return set.Texts()
	}
	return slices.Collect(set.RData())
}

func recordsOf(zone changeset.Name, set changeset.RRSet) []libdns.Record {
	key, wires := set.Key(), slices.Collect(set.RData())
	data := set.Values()
	if key.Type == changeset.TXT {
		copy(data, set.Texts())
	}
	records := make([]libdns.Record, len(data))
	for i := range data {
		rr := libdns.RR{
			Name: libdns.RelativeName(key.Name.String(), zone.String()), Type: key.Type.String(),
			TTL: time.Duration(set.TTL()) * time.Second, Data: data[i],
		}
		records[i] = rr
		if i < len(wires) { // the others did not parse
			records[i] = concrete(key, rr, wires[i])
		}
	}
	return records
}

// concrete returns rr as the type that libdns has for it, unless that would say something
// else. An SRV whose name has no underscores would get them, for one.
func concrete(key changeset.Key, rr libdns.RR, wire string) libdns.Record {
	if key.Type == changeset.CAA && len(wire) >= 2 && len(wire) >= 2+int(wire[1]) {
		tagEnd := 2 + int(wire[1])
		return libdns.CAA{Name: rr.Name, TTL: rr.TTL, Flags: wire[0], Tag: wire[2:tagEnd], Value: wire[tagEnd:]}
	}
	record, err := rr.Parse()
	if err != nil {
		return rr
	}
	back := record.RR()
	if back == rr {
		return record
	}
	same, err := setOfOne(key, 0, back.Data)
	if err != nil || back.Name != rr.Name || back.Type != rr.Type || !slices.Contains(slices.Collect(same.RData()), wire) {
		return rr
	}
	return record
}
