package zonefile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// A value is RDATA that ends at an offset of collector.wire, and starts where
// the value before it ends. Chaining them spares each set a slice of its own.
type value struct {
	end      int
	previous int // of the same set, or 0
}

// A collector groups the records of all files into sets, and checks the rules
// that span lines.
type collector struct {
	// lostStart, if not nil, is why the files are unfit for a prune.
	lostStart error

	report
	zone     string
	reserved int64 // records counted against the limit
	drafts   table
	values   []value // the first is a placeholder
	wire     []byte
	suspects []suspect
}

func newCollector(zone string) *collector {
	return &collector{zone: zone, drafts: newTable(), values: []value{{}}}
}

// within is [changeset.Name.Within] for canonical text.
func within(name, zone string) bool {
	rest, ok := strings.CutSuffix(name, zone)
	return ok && (rest == "" || zone == "." || rest[len(rest)-1] == '.')
}

func (c *collector) add(at position, owner string, h header, wire []byte) error {
	k := key{owner, h.typ}
	switch {
	case !within(k.name, c.zone):
		return fmt.Errorf("%s is outside the zone %s", k.name, c.zone)
	case k.typ == dns.TypeSOA && k.name != c.zone:
		return fmt.Errorf("SOA at %s, but the zone is %s", k.name, c.zone)
	case k.typ == dns.TypeCNAME && k.name == c.zone:
		return errors.New("a CNAME cannot be at the zone's apex, beside its SOA and NS; " +
			"if a provider flattened it, give the addresses instead, or on Route 53 an alias in its JSON")
	}
	d, known := c.drafts.find(k)
	if !known {
		d.at = at
	}
	single := k.typ == dns.TypeCNAME || k.typ == dns.TypeDNAME || k.typ == dns.TypeSOA
	if known && single && !bytes.Equal(wire, c.bytes(d.last)) {
		if k.typ == dns.TypeSOA && at.file != d.at.file {
			return fmt.Errorf("%s has a second SOA; the first is at %s, %s", k.name, c.where(d.at), otherZoneAdvice)
		}
		return fmt.Errorf("%s has a second %s; the first is at %s", k.name, rdata.TypeString(k.typ), c.where(d.at))
	}
	c.takeTTL(at, d, h)
	c.wire = append(roomy(c.wire, len(wire)), wire...)
	c.values = append(roomy(c.values, 1), value{end: len(c.wire), previous: d.last})
	d.last = len(c.values) - 1
	return nil
}

// takeTTL gives a set the lowest TTL that its records state.
func (c *collector) takeTTL(at position, d *draft, h header) {
	if !d.hasTTL {
		d.ttl, d.hasTTL = h.ttl, h.hasTTL
	}
	if !h.hasTTL {
		return
	}
	// A signature has the TTL of the set that it covers.
	if h.ttl != d.ttl && !d.mixed && d.typ != dns.TypeRRSIG && d.typ != dns.TypeSIG {
		d.mixed = true
		c.warn(at, fmt.Errorf("%s %s has TTL %d here and %d at %s; the set gets its lowest TTL",
			d.name, rdata.TypeString(d.typ), h.ttl, d.ttl, c.where(d.at)))
	}
	d.ttl = min(d.ttl, h.ttl)
}

// roomy makes room for n more elements by doubling. Append grows large slices
// by a quarter, and so copies them five times over.
func roomy[T byte | value](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, len(s)+n)
}

func (c *collector) bytes(i int) []byte {
	return c.wire[c.values[i-1].end:c.values[i].end]
}

func (c *collector) finish(exists func(changeset.Name) bool) ([]changeset.RRSet, []Problem, error) {
	var sets []changeset.RRSet
	if !c.stopped {
		c.checkAliases()
		c.checkSuspects(exists)
		c.dropStatedSkips()
	}
	if len(c.errors) == 0 {
		sets = c.build()
	}
	warnings, err := c.result()
	if err != nil {
		return nil, warnings, err
	}
	return sets, warnings, nil
}

// checkAliases finds a CNAME beside other data, and blames the later line.
func (c *collector) checkAliases() {
	aliases := map[string]position{}
	for d := range c.drafts.all {
		if d.typ == dns.TypeCNAME {
			aliases[d.name] = d.at
		}
	}
	for d := range c.drafts.all {
		if d.typ == dns.TypeCNAME || mayStandBesideCNAME(d.typ) {
			continue
		}
		first, ok := aliases[d.name]
		if !ok || c.stopped {
			continue
		}
		second := d.at
		if second.compare(first) < 0 {
			first, second = second, first
		}
		c.fail(second, fmt.Errorf("%s has both CNAME and %s records, but a CNAME must be alone; the other is at %s",
			d.name, rdata.TypeString(d.typ), c.where(first)))
	}
}

// mayStandBesideCNAME follows RFC 2181 and RFC 4035.
func mayStandBesideCNAME(t uint16) bool {
	return t == dns.TypeRRSIG || t == dns.TypeNSEC || t == dns.TypeKEY || t == dns.TypeSIG || t == dns.TypeNXT
}

// dropStatedSkips is for a set that someone has added by hand since it was left out.
func (c *collector) dropStatedSkips() {
	if len(c.skips) == 0 {
		return
	}
	stated := map[key]bool{}
	for d := range c.drafts.all {
		stated[d.key] = true
	}
	c.skips = slices.DeleteFunc(c.skips, func(n note) bool {
		skip, _ := errors.AsType[*SkipError](n.err)
		return skip.Key.SetID == "" && stated[key{skip.Key.Name.String(), uint16(skip.Key.Type)}]
	})
}

func (c *collector) checkSuspects(exists func(changeset.Name) bool) {
	if len(c.suspects) == 0 {
		return
	}
	missing, covering := map[string]bool{}, map[string]bool{}
	for _, s := range c.suspects {
		missing[s.name] = true
	}
	for d := range c.drafts.all {
		delete(missing, d.name)
		if parent, isWildcard := strings.CutPrefix(d.name, "*."); isWildcard || d.typ == dns.TypeNS || d.typ == dns.TypeDNAME {
			covering[parent] = true
		}
	}
	for text := range missing {
		if name, err := changeset.ParseName(text); err == nil && exists != nil && exists(name) {
			delete(missing, text)
		}
	}
	var last position // a $GENERATE line gets one error
	for _, s := range c.suspects {
		if missing[s.name] && s.at != last && !s.isBelowAny(covering) {
			c.fail(s.at, s.fault())
			last = s.at
		}
	}
}

func (c *collector) build() []changeset.RRSet {
	sets := make([]changeset.RRSet, 0, c.drafts.size)
	var values [][]byte
	for d := range c.drafts.all {
		values = values[:0]
		for i := d.last; i != 0; i = c.values[i].previous {
			values = append(values, c.bytes(i))
		}
		set, err := changeset.FromSpec(changeset.Spec{Name: d.name, Type: changeset.Type(d.typ), TTL: d.ttl, RData: values})
		if err != nil {
			c.fail(d.at, err)
		}
		sets = append(sets, set)
	}
	c.attachGaps(sets)
	return sets
}

// attachGaps takes the sets in runs that have a TTL or lack one. A file has two at most.
func (c *collector) attachGaps(sets []changeset.RRSet) {
	gaps := changeset.Gaps{Attrs: true, Keys: map[changeset.Key]string{}}
	for _, n := range c.skips {
		skip, _ := errors.AsType[*SkipError](n.err)
		gaps.Keys[skip.Key] = skip.Reason
	}
	if lostStart := c.lostStart; lostStart != nil {
		gaps.CheckWhole = func(deleted []changeset.Key) error {
			if len(deleted) == 0 {
				return nil
			}
			return lostStart
		}
	}
	start := 0
	for i := range sets {
		if hasTTL := c.drafts.at(i).hasTTL; i+1 == len(sets) || c.drafts.at(i+1).hasTTL != hasTTL {
			gaps.TTL = !hasTTL
			gaps.Attach(sets[start : i+1])
			start = i + 1
		}
	}
}
