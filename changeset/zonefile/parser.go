package zonefile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// ttlSource says how firmly the TTL for lines without one is set.
type ttlSource uint8

const (
	fromOptions   ttlSource = iota
	fromLastLine            // RFC 1035: each stated TTL replaces it
	fromDirective           // RFC 2308: only $TTL does
)

// A parser reads one file, and those that it includes, into a collector.
type parser struct {
	out        *collector
	options    Options
	file       File
	size       meter
	dig        digCheck
	export     exportCheck
	cloudflare cloudflareCheck
	includes   includes

	place
	ttl       uint32
	ttlSource ttlSource
	wire      []byte // reused for each value
	// nameReader is nameInValue, bound once so that a record need not allocate it.
	nameReader rdata.NameReader
	// isMuted is set after the first record of a $GENERATE, as the others would repeat its warnings.
	isMuted bool
}

// A place is the part of a parser's state that goes back to what it was after an $INCLUDE.
type place struct {
	at       position
	origin   string
	owner    string // of the last record; empty if that was a bad name
	hasOwner bool
}

func newParser(out *collector, o Options, f File) *parser {
	p := &parser{
		out: out, options: o, file: f, size: meter{limit: o.MaxFileSize},
		place: place{at: out.addFile(f.Name), origin: out.zone}, ttl: cmp.Or(o.DefaultTTL, newSetTTL),
	}
	p.nameReader = p.nameInValue
	return p
}

func (p *parser) run() {
	if p.file.Reader == nil {
		p.out.fail(p.at, errors.New("no reader"))
		return
	}
	records, faults := p.out.reserved, len(p.out.errors)
	p.readLines(p.file.Reader)
	if err := cmp.Or(p.dig.end(), p.export.end()); err != nil {
		p.out.fail(p.at, err)
	}
	p.cloudflare.end(p.out)
	p.out.lostStart = cmp.Or(p.out.lostStart, p.export.checkStart(p.file.Name))
	if p.out.reserved == records && len(p.out.errors) == faults {
		p.noteEmpty()
	}
}

func (p *parser) noteEmpty() {
	if p.options.AllowEmpty {
		p.out.warn(p.at, ErrNoRecords)
	} else {
		p.out.fail(p.at, ErrNoRecords)
	}
}

func (p *parser) warn(err error) {
	if !p.isMuted {
		p.out.warn(p.at, err)
	}
}

// readLines reports whether r has anything but comments.
func (p *parser) readLines(r io.Reader) (hasEntries bool) {
	if err := p.size.precheck(r); err != nil {
		p.out.fail(p.at, err)
	}
	lex := newLexer(meteredReader{r, &p.size}, p.options.MaxLineLength, p.straighten, p.comment)
	for !p.out.stopped {
		e, ok := lex.next()
		if !ok {
			return hasEntries
		}
		p.at.line, hasEntries = e.line, true
		if err := p.entry(e); err != nil {
			p.out.fail(p.at, withoutSecrets(err, e.text))
		}
	}
	return true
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
	}
	h, value, headerErr := p.header(rest, e.indented)
	if !e.indented {
		var err error
		p.owner, err = p.ownerName(word, h.typ)
		p.hasOwner = true
		if err != nil {
			return err
		}
	}
	if headerErr != nil || h.typ == dns.TypeTSIG { // dig prints the transfer's signatures
		return headerErr
	}
	p.dig.record(h.typ)
	if err := p.reserve(1); err != nil {
		return err
	}
	if err := p.record(p.owner, h, value); err != nil {
		return err
	}
	return p.checkText(h.typ, value, e.cut)
}

func (p *parser) directive(name, args string) error {
	arg, extra := cutWord(args)
	name = strings.ToUpper(name)
	switch name {
	case "$GENERATE":
		return p.generate(arg, extra)
	case "$INCLUDE":
		return p.include(args)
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
	return p.setOrigin(arg)
}

func (p *parser) setOrigin(word string) error {
	if p.isZoneWithoutDot(word) && !p.options.Literal { // as Azure's portal writes it
		word += "."
	}
	origin, err := p.readName(word)
	if err != nil {
		return fmt.Errorf("bad $ORIGIN %.64q: %w", word, err)
	}
	p.origin = origin
	return nil
}

// A header is what stands between the owner and the value.
type header struct {
	typ    uint16
	ttl    uint32
	hasTTL bool
	// windowsType is the type's name, if only Windows has it.
	windowsType string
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
		case word[0] == '[' && ageingStamp.MatchString(word):
			continue
		}
		if err = h.setType(word, first && indented); err != nil {
			return h, "", err
		}
		return h, text, checkHeader(class, h.typ)
	}
}

func (h *header) setType(word string, mayBeOwner bool) error {
	var isKnown bool
	if h.typ, isKnown = rdata.ParseType(word); isKnown {
		return nil
	}
	name := strings.ToUpper(word)
	if h.typ, isKnown = windowsTypes[name]; isKnown {
		h.windowsType = name
		return nil
	}
	if err := privateTypeError(name); err != nil {
		return err
	}
	if mayBeOwner {
		return fmt.Errorf("unknown record type %.64q: if it is the owner name, remove the space before it", word)
	}
	return fmt.Errorf("unknown record type %.64q", word)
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
	if h.windowsType != "" {
		p.skipWindowsRecord(owner, h)
		return nil
	}
	if p.wire, err = rdata.ParseWith(p.wire[:0], h.typ, value, p.origin, p.nameReader); err != nil {
		return fmt.Errorf("%s record: %w%s", rdata.TypeString(h.typ), err, commentAdvice(value))
	}
	switch {
	case h.hasTTL && p.ttlSource != fromDirective:
		p.ttl, p.ttlSource = h.ttl, fromLastLine
	case h.typ == dns.TypeSOA && p.ttlSource == fromOptions:
		// Before $TTL existed, the SOA's last field did its job.
		minimum := binary.BigEndian.Uint32(p.wire[len(p.wire)-4:])
		p.ttl, p.ttlSource = min(minimum, maxTTL), fromDirective
	}
	if !h.hasTTL {
		h.ttl, h.hasTTL = p.ttl, p.ttlSource != fromOptions || p.options.DefaultTTL != 0
	}
	if owner == "" { // already reported
		return nil
	}
	if !p.options.Literal && !p.export.isExport {
		h.ttl = p.cloudflare.record(p.at, owner == p.out.zone, h, value)
	}
	return p.out.add(p.at, owner, h, p.wire)
}
