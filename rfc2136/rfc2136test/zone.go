package rfc2136test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// journalLength is how many updates back an IXFR can reach.
const journalLength = 10000

// rrset holds the records of one name and type, all with one TTL. A stored set
// is replaced and never modified, so an old one can be kept without copying.
type rrset []record

func (s rrset) has(r record) bool {
	return slices.ContainsFunc(s, func(have record) bool { return have.id == r.id })
}

// with returns s with r added. The whole set takes r's TTL (RFC 2181, 5.2).
func (s rrset) with(r record) rrset {
	out := append(make(rrset, 0, len(s)+1), s...)
	if !s.has(r) {
		out = append(out, r)
	}
	for i := range out {
		out[i].ttl = r.ttl
	}
	return out
}

func (s rrset) without(drop func(record) bool) rrset {
	return slices.DeleteFunc(slices.Clone(s), drop)
}

// minus returns the records that other lacks or holds with another TTL.
func (s rrset) minus(other rrset) rrset {
	return s.without(func(r record) bool { return other.has(r) && other[0].ttl == r.ttl })
}

type setKey struct {
	name  string
	rtype uint16
}

func (r record) key() setKey { return setKey{r.name, r.rtype} }

// delta is one update as IXFR sends it: the old SOA, the deleted records, the
// new SOA and the added records.
type delta []record

// zone is the embedded server's data. It does no locking.
type zone struct {
	apex    string
	nodes   map[string][]rrset
	below   map[string]int // nodes under each name, to know empty non-terminals
	journal []delta
}

func newZone(apex string, records []record) (*zone, error) {
	z := &zone{apex: apex, nodes: map[string][]rrset{}, below: map[string]int{}}
	for _, r := range records {
		set := z.get(r.key()).with(r)
		if z.clashes(r) || (isSingleton(r.rtype) && len(set) > 1) {
			return nil, fmt.Errorf("initial records: %s %s conflicts with other data at that name", r.name, dns.Type(r.rtype))
		}
		z.put(r.key(), set)
	}
	return z, nil
}

func (z *zone) index(k setKey) int {
	return slices.IndexFunc(z.nodes[k.name], func(s rrset) bool { return s[0].rtype == k.rtype })
}

func (z *zone) get(k setKey) rrset {
	if i := z.index(k); i >= 0 {
		return z.nodes[k.name][i]
	}
	return nil
}

// put stores a set, or deletes it if it is empty.
func (z *zone) put(k setKey, set rrset) {
	node, i := z.nodes[k.name], z.index(k)
	switch {
	case len(set) > 0 && i >= 0:
		node[i] = set
	case len(set) > 0:
		z.nodes[k.name] = append(node, set)
		if len(node) == 0 {
			z.countNode(k.name, 1)
		}
	case i >= 0 && len(node) > 1:
		z.nodes[k.name] = slices.Delete(node, i, i+1)
	case i >= 0:
		delete(z.nodes, k.name)
		z.countNode(k.name, -1)
	}
}

func (z *zone) countNode(name string, n int) {
	for len(name) > len(z.apex) {
		name = parent(name)
		z.below[name] += n
		if z.below[name] == 0 {
			delete(z.below, name)
		}
	}
}

func parent(name string) string {
	next, _ := dns.NextLabel(name, 0)
	return name[next:]
}

func (z *zone) contains(name string) bool { return dns.IsSubDomain(z.apex, name) }

// exists is true of empty non-terminals too.
func (z *zone) exists(name string) bool { return len(z.nodes[name]) > 0 || z.below[name] > 0 }

// clashes reports whether adding r would put a CNAME beside other data.
func (z *zone) clashes(r record) bool {
	return !mayAccompanyCNAME(r.rtype) && slices.ContainsFunc(z.nodes[r.name], func(s rrset) bool {
		return !mayAccompanyCNAME(s[0].rtype) && (s[0].rtype == dns.TypeCNAME) != (r.rtype == dns.TypeCNAME)
	})
}

// mayAccompanyCNAME lists the exceptions of RFC 4035, 2.5.
func mayAccompanyCNAME(rtype uint16) bool {
	return rtype == dns.TypeRRSIG || rtype == dns.TypeNSEC || rtype == dns.TypeKEY
}

func isSingleton(rtype uint16) bool {
	return rtype == dns.TypeSOA || rtype == dns.TypeCNAME || rtype == dns.TypeDNAME
}

func (z *zone) soa() record { return z.get(setKey{z.apex, dns.TypeSOA})[0] }

// An SOA ends with five 32-bit numbers: the serial first, the minimum TTL last.
const (
	soaSerial  = 20
	soaMinimum = 4
)

func (r record) soaField(fromEnd int) uint32 {
	return binary.BigEndian.Uint32([]byte(r.data[len(r.data)-fromEnd:]))
}

func (r record) serial() uint32 { return r.soaField(soaSerial) }

func (r record) withSerial(serial uint32) record {
	data, id := []byte(r.data), []byte(r.id)
	binary.BigEndian.PutUint32(data[len(data)-soaSerial:], serial)
	binary.BigEndian.PutUint32(id[len(id)-soaSerial:], serial)
	r.data, r.id = string(data), string(id)
	return r
}

// newer compares serials as RFC 1982 does.
func newer(a, b uint32) bool { return int32(a-b) > 0 }

// all returns every record in a repeatable order, the SOA first.
func (z *zone) all() []record {
	out := make([]record, 1, len(z.nodes)+2)
	out[0] = z.soa()
	for _, node := range z.nodes {
		for _, set := range node {
			if set[0].rtype != dns.TypeSOA {
				out = append(out, set...)
			}
		}
	}
	slices.SortFunc(out[1:], func(a, b record) int {
		return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.rtype, b.rtype), strings.Compare(a.id, b.id))
	})
	return out
}

func (z *zone) axfr() []record { return append(z.all(), z.soa()) }

// ixfr answers a client that holds the given serial (RFC 1995).
func (z *zone) ixfr(serial uint32) []record {
	soa := z.soa()
	if serial == soa.serial() || newer(serial, soa.serial()) {
		return []record{soa}
	}
	for i, d := range slices.Backward(z.journal) {
		if d[0].serial() == serial {
			return slices.Concat(delta{soa}, slices.Concat(z.journal[i:]...), delta{soa})
		}
	}
	return z.axfr()
}

// clone shares the sets and the journal's entries, which are never modified.
func (z *zone) clone() *zone {
	nodes := make(map[string][]rrset, len(z.nodes))
	for name, sets := range z.nodes {
		nodes[name] = slices.Clone(sets)
	}
	return &zone{apex: z.apex, nodes: nodes, below: maps.Clone(z.below), journal: slices.Clone(z.journal)}
}
