package zonefile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// ttlSource says how firmly the TTL for lines without one is set.
type ttlSource uint8

const (
	fromOptions   ttlSource = iota
	fromLastLine            // RFC 1035: each stated TTL replaces it
	fromDirective           // RFC 2308: only $TTL does
)

// A parser reads one file into a collector.
type parser struct {
	out     *collector
	options Options
	size    meter
	at      position
	dig     digCheck

	origin    string
	owner     string // of the last record; empty if that was a bad name
	hasOwner  bool
	ttl       uint32
	ttlSource ttlSource
	wire      []byte // reused for each value
}

func newParser(out *collector, o Options, file int) *parser {
	return &parser{out: out, options: o, at: position{file, 1}, origin: out.zone, ttl: o.DefaultTTL}
}

func (p *parser) run(r io.Reader) {
	if r == nil {
		p.out.fail(p.at, errors.New("no reader"))
		return
	}
	p.size = meter{r: r, limit: p.options.MaxFileSize}
	if err := p.size.precheck(); err != nil {
		p.out.fail(p.at, err)
	}
	lex := newLexer(&p.size, p.options.MaxLineLength, &p.dig)
	records, faults := p.out.reserved, len(p.out.errors)
	for !p.out.stopped {
		e, ok := lex.next()
		if !ok {
			if err := p.dig.end(); err != nil {
				p.out.fail(p.at, err)
			}
			// A failed export leaves such a file, and it looks like an empty zone.
			if p.out.reserved == records && len(p.out.errors) == faults {
				p.out.warn(p.at, errors.New("the file has no records"))
			}
			return
		}
		p.at.line = e.line
		if err := p.entry(e); err != nil {
			p.out.fail(p.at, err)
		}
	}
}

func (p *parser) entry(e entry) error {
	if e.err != nil {
		p.owner, p.hasOwner = "", true
		return e.err
	}
	word, rest := cutWord(e.text)
	switch {
	case word[0] == '$' && e.indented:
		return fmt.Errorf("directive %.64q must start its line", word)
	case word[0] == '$':
		return p.directive(word, rest)
	case e.indented && !p.hasOwner:
		return errors.New("no owner name: the first record must not be indented")
	case e.indented:
		rest = e.text
	default:
		var err error
		p.owner, err = p.ownerName(word)
		p.hasOwner = true
		if err != nil {
			return err
		}
	}
	h, value, err := p.header(rest, e.indented)
	if err != nil || h.typ == dns.TypeTSIG { // dig prints the transfer's signatures
		return err
	}
	p.dig.record(h.typ)
	if err := p.reserve(1); err != nil {
		return err
	}
	if err := p.record(p.owner, h, value); err != nil {
		return err
	}
	p.checkText(h.typ, value, e.cut)
	return nil
}

func (p *parser) directive(name, args string) error {
	arg, extra := cutWord(args)
	name = strings.ToUpper(name)
	switch name {
	case "$GENERATE":
		return p.generate(arg, extra)
	case "$INCLUDE":
		return errors.New("$INCLUDE is not allowed: give the other file as an input of its own")
	case "$ORIGIN", "$TTL":
		if arg == "" || extra != "" {
			return errors.New(name + " takes one argument")
		}
	default:
		return fmt.Errorf("unknown directive %.64q", name)
	}
	if name == "$TTL" {
		ttl, err := parseTTL(arg)
		p.ttl, p.ttlSource = ttl, fromDirective
		return err
	}
	origin, err := dnsname.Parse(arg, p.origin)
	if err != nil {
		return fmt.Errorf("bad $ORIGIN %.64q: %w", arg, err)
	}
	p.checkDoubled(arg, origin)
	p.origin = origin
	return nil
}

func (p *parser) ownerName(word string) (string, error) {
	name, err := dnsname.Parse(word, p.origin)
	if err != nil {
		return "", fmt.Errorf("bad owner name %.64q: %w", word, err)
	}
	if name == word {
		return strings.Clone(name), nil // or the set would keep its whole line alive
	}
	p.checkDoubled(word, name)
	return name, nil
}

// A header is what stands between the owner and the value.
type header struct {
	typ    uint16
	ttl    uint32
	hasTTL bool
}

// header reads a TTL and a class, both optional and in either order, and the
// type.
func (p *parser) header(text string, indented bool) (h header, value string, err error) {
	class := ""
	for first := true; ; first = false {
		var word string
		word, text = cutWord(text)
		switch {
		case word == "":
			return h, "", errors.New("missing record type")
		case !h.hasTTL && (word[0] == '-' || ('0' <= word[0] && word[0] <= '9')):
			if h.ttl, err = parseTTL(word); err != nil {
				return h, "", err
			}
			h.hasTTL = true
			continue
		case class == "" && isClass(word):
			class = word
			continue
		}
		if t, ok := rdata.ParseType(word); ok {
			h.typ = t
			return h, text, checkHeader(class, t)
		}
		if first && indented {
			return h, "", fmt.Errorf("unknown record type %.64q: if it is the owner name, remove the space before it", word)
		}
		return h, "", fmt.Errorf("unknown record type %.64q", word)
	}
}

func isClass(word string) bool {
	if word == "IN" {
		return true
	}
	word = strings.ToUpper(word)
	_, known := dns.StringToClass[word]
	return known || strings.HasPrefix(word, "CLASS")
}

func checkHeader(class string, t uint16) error {
	switch {
	case t == dns.TypeTSIG:
		return nil
	case class != "" && !strings.EqualFold(class, "IN") && !strings.EqualFold(class, "CLASS1"):
		return fmt.Errorf("class %.64q is not supported, only IN", class)
	}
	return checkStorable(t)
}

// checkStorable refuses the types that exist only in messages (RFC 6895).
func checkStorable(t uint16) error {
	if t == dns.TypeNone || t == dns.TypeOPT || (128 <= t && t <= 255) {
		return fmt.Errorf("type %s cannot be stored in a zone", rdata.TypeString(t))
	}
	return nil
}

func parseTTL(word string) (uint32, error) {
	ttl, err := rdata.ParsePeriod(word)
	if err != nil || ttl > maxTTL {
		return 0, fmt.Errorf("bad TTL %.64q: want 0 to %d seconds, as a number or with units such as 1h30m", word, maxTTL)
	}
	return ttl, nil
}

// reserve counts n records against the limit, before they are made.
func (p *parser) reserve(n int64) error {
	if n > int64(p.options.MaxRecords)-p.out.reserved {
		return fmt.Errorf("%w: record count is over %d", ErrLimit, p.options.MaxRecords)
	}
	p.out.reserved += n
	return nil
}

func (p *parser) record(owner string, h header, value string) (err error) {
	if p.wire, err = rdata.Parse(p.wire[:0], h.typ, value, p.origin); err != nil {
		return fmt.Errorf("%s record: %w", rdata.TypeString(h.typ), err)
	}
	switch {
	case h.hasTTL && p.ttlSource != fromDirective:
		p.ttl, p.ttlSource = h.ttl, fromLastLine
	case h.typ == dns.TypeSOA && p.ttlSource == fromOptions:
		// Before $TTL existed, the SOA's last field did its job.
		minimum := binary.BigEndian.Uint32(p.wire[len(p.wire)-4:])
		p.ttl, p.ttlSource = cmp.Or(min(minimum, maxTTL), p.ttl), fromDirective
	}
	if !h.hasTTL {
		h.ttl = p.ttl
	}
	if owner == "" { // already reported
		return nil
	}
	p.checkTarget(h.typ, value)
	return p.out.add(p.at, key{owner, h.typ}, h.ttl, p.wire)
}
