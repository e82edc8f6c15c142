package rfc2136test

import (
	"slices"

	"github.com/miekg/dns"
)

const typeWKS = 11 // which miekg does not define

// update carries out RFC 2136, 3.2 to 3.6, and returns the rcode. It is atomic
// because nothing can fail once the first record is applied.
func (z *zone) update(prerequisites, updates []record, permitted bool) int {
	if rcode := z.checkPrerequisites(prerequisites); rcode != dns.RcodeSuccess {
		return rcode
	}
	if !permitted {
		return dns.RcodeRefused
	}
	if rcode := z.prescan(updates); rcode != dns.RcodeSuccess {
		return rcode
	}
	t := transaction{zone: z, oldSOA: z.soa(), old: map[setKey]rrset{}}
	for _, r := range updates {
		switch r.class {
		case dns.ClassINET:
			t.add(r)
		case dns.ClassANY:
			t.deleteSets(r)
		case dns.ClassNONE:
			t.deleteRecord(r)
		}
	}
	t.commit()
	return dns.RcodeSuccess
}

func (z *zone) checkPrerequisites(prerequisites []record) int {
	wanted := map[setKey]rrset{}
	for _, r := range prerequisites {
		switch {
		case r.ttl != 0:
			return dns.RcodeFormatError
		case !z.contains(r.name):
			return dns.RcodeNotZone
		case r.class == dns.ClassINET:
			wanted[r.key()] = wanted[r.key()].with(r)
		case r.data != "" || (r.class != dns.ClassANY && r.class != dns.ClassNONE):
			return dns.RcodeFormatError
		default:
			if rcode := z.checkExistence(r); rcode != dns.RcodeSuccess {
				return rcode
			}
		}
	}
	for k, want := range wanted {
		have := z.get(k)
		if len(have) != len(want) || len(want.without(have.has)) > 0 {
			return dns.RcodeNXRrset
		}
	}
	return dns.RcodeSuccess
}

// checkExistence sees neither wildcards nor empty non-terminals.
func (z *zone) checkExistence(r record) int {
	found, missing, present := z.get(r.key()) != nil, dns.RcodeNXRrset, dns.RcodeYXRrset
	if r.rtype == dns.TypeANY {
		found, missing, present = len(z.nodes[r.name]) > 0, dns.RcodeNameError, dns.RcodeYXDomain
	}
	switch {
	case r.class == dns.ClassANY && !found:
		return missing
	case r.class == dns.ClassNONE && found:
		return present
	}
	return dns.RcodeSuccess
}

func (z *zone) prescan(updates []record) int {
	for _, r := range updates {
		if !z.contains(r.name) {
			return dns.RcodeNotZone
		}
		wellFormed := r.storable()
		switch r.class {
		case dns.ClassANY:
			wellFormed = r.ttl == 0 && r.data == "" && (r.rtype == dns.TypeANY || !isMeta(r.rtype))
		case dns.ClassNONE:
			wellFormed = r.ttl == 0 && !isMeta(r.rtype)
		}
		if !wellFormed {
			return dns.RcodeFormatError
		}
	}
	return dns.RcodeSuccess
}

// transaction edits a zone in place and remembers the sets that it touched, so
// that its cost does not depend on the size of the zone.
type transaction struct {
	zone    *zone
	oldSOA  record
	old     map[setKey]rrset
	touched []setKey // the keys of old, in order
}

func (t *transaction) put(k setKey, set rrset) {
	if _, seen := t.old[k]; !seen && k.rtype != dns.TypeSOA {
		t.old[k] = t.zone.get(k)
		t.touched = append(t.touched, k)
	}
	t.zone.put(k, set)
}

func (t *transaction) add(r record) {
	set := t.zone.get(r.key())
	switch {
	case t.zone.clashes(r):
		return
	case r.rtype == dns.TypeSOA && (set == nil || !newer(r.serial(), set[0].serial())):
		return
	case isSingleton(r.rtype) && !set.has(r):
		set = nil
	case r.rtype == typeWKS:
		// The first five bytes, an address and a protocol, identify a WKS.
		service := func(r record) string { return r.data[:min(5, len(r.data))] }
		set = set.without(func(have record) bool { return service(have) == service(r) })
	}
	t.put(r.key(), set.with(r))
}

func (t *transaction) deleteSets(r record) {
	for _, set := range slices.Clone(t.zone.nodes[r.name]) {
		k := set[0].key()
		protected := k.name == t.zone.apex && (k.rtype == dns.TypeSOA || k.rtype == dns.TypeNS)
		if !protected && (r.rtype == dns.TypeANY || r.rtype == k.rtype) {
			t.put(k, nil)
		}
	}
}

func (t *transaction) deleteRecord(r record) {
	rest := t.zone.get(r.key()).without(func(have record) bool { return have.id == r.id })
	lastApexNS := r.rtype == dns.TypeNS && r.name == t.zone.apex && len(rest) == 0
	if r.rtype != dns.TypeSOA && !lastApexNS {
		t.put(r.key(), rest)
	}
}

// commit moves the serial on and writes the journal, if the net effect is a change.
func (t *transaction) commit() {
	z := t.zone
	var deleted, added delta
	for _, k := range t.touched {
		deleted = append(deleted, t.old[k].minus(z.get(k))...)
		added = append(added, z.get(k).minus(t.old[k])...)
	}
	if soa := z.soa(); soa.serial() == t.oldSOA.serial() {
		if len(deleted)+len(added) == 0 {
			return
		}
		z.put(soa.key(), rrset{soa.withSerial(max(soa.serial()+1, 1))}) // never zero: RFC 2136, 7.11
	}
	z.journal = append(z.journal, slices.Concat(delta{t.oldSOA}, deleted, delta{z.soa()}, added))
	z.journal = z.journal[max(0, len(z.journal)-journalLength):]
}
