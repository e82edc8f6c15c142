package zonefile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// generate runs "$GENERATE start-stop[/step] owner [ttl] [class] type value".
func (p *parser) generate(span, args string) error {
	start, stop, step, err := parseSpan(span)
	if err != nil {
		return err
	}
	word, rest := cutWord(args)
	h, rest, err := p.header(rest, false)
	if err != nil {
		return err
	}
	if h.typ == dns.TypeTSIG {
		return checkStorable(h.typ)
	}
	owner, err := parseTemplate(word, start)
	if err != nil {
		return err
	}
	value, err := parseTemplate(unquote(rest), start)
	if err != nil {
		return err
	}

	// The limits are charged up front, so that a huge range fails at once.
	count := (stop-start)/step + 1
	if err := p.reserve(count); err != nil {
		return err
	}
	length := owner.length(stop) + value.length(stop)
	if length > p.options.MaxLineLength {
		return fmt.Errorf("%w: line length is over %d bytes", ErrLimit, p.options.MaxLineLength)
	}
	if err := p.size.charge(count * int64(length)); err != nil {
		return err
	}

	if err := p.checkText(h.typ, value.expand(start), false); err != nil {
		return err
	}
	defer func() { p.isMuted = false }()
	for i := start; i <= stop; i += step {
		name, err := p.ownerName(owner.expand(i), h.typ)
		if err != nil {
			return err
		}
		if err := p.record(name, h, value.expand(i)); err != nil {
			return err
		}
		p.isMuted = true
	}
	return nil
}

func parseSpan(span string) (start, stop, step int64, err error) {
	bounds, stride, stepped := strings.Cut(span, "/")
	if !stepped {
		stride = "1"
	}
	from, to, _ := strings.Cut(bounds, "-")
	a, errA := strconv.ParseUint(from, 10, 31)
	b, errB := strconv.ParseUint(to, 10, 31)
	c, errC := strconv.ParseUint(stride, 10, 31)
	if errors.Join(errA, errB, errC) != nil || a > b || c == 0 {
		return 0, 0, 0, fmt.Errorf("bad $GENERATE range %.64q: want START-STOP or START-STOP/STEP, ascending and below 2^31", span)
	}
	return int64(a), int64(b), int64(c), nil
}

// unquote removes the quotes that BIND needs around a value of several fields.
func unquote(value string) string {
	inner, ok := strings.CutPrefix(value, `"`)
	if !ok {
		return value
	}
	var out []byte
	for i := 0; i < len(inner); i++ {
		switch {
		case inner[i] == '"' && strings.TrimLeft(inner[i+1:], " ") == "":
			return string(out)
		case inner[i] == '"':
			return value // several strings
		case inner[i] == '\\' && i+1 < len(inner):
			i++
			if inner[i] != '"' {
				out = append(out, '\\')
			}
		}
		out = append(out, inner[i])
	}
	return value
}

// A template is text with counters in it.
type template []part

// A part is literal text, then a counter unless base is 0.
type part struct {
	text   string
	offset int64
	width  int
	base   byte
}

// parseTemplate finds each $ and ${offset,width,base}. The counter starts at
// start.
func parseTemplate(s string, start int64) (t template, err error) {
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' {
			i++
			continue
		}
		if s[i] != '$' {
			continue
		}
		next, rest := part{text: s[:i], base: 'd'}, s[i+1:]
		switch {
		case strings.HasPrefix(rest, "$"):
			next, rest = part{text: s[:i+1]}, rest[1:]
		case strings.HasPrefix(rest, "{"):
			modifier, after, closed := strings.Cut(rest[1:], "}")
			if !closed || !next.modify(modifier) {
				return nil, fmt.Errorf("bad $GENERATE modifier %.64q: want ${OFFSET,WIDTH,BASE}, with WIDTH below 128 and BASE one of d, o, x, X, n, N", modifier)
			}
			if start+next.offset < 0 {
				return nil, fmt.Errorf("$GENERATE offset %d makes the counter negative", next.offset)
			}
			rest = after
		}
		t = append(t, next)
		s, i = rest, -1 // start again on what is left
	}
	return append(t, part{text: s}), nil
}

func (p *part) modify(modifier string) bool {
	fields := strings.Split(modifier, ",")
	if len(fields) > 3 {
		return false
	}
	fields = append(fields, []string{"0", "d"}[len(fields)-1:]...)
	offset, errOffset := strconv.ParseInt(fields[0], 10, 32)
	width, errWidth := strconv.ParseUint(fields[1], 10, 7)
	if errOffset != nil || errWidth != nil || len(fields[2]) != 1 || !strings.ContainsAny(fields[2], "doxXnN") {
		return false
	}
	p.offset, p.width, p.base = offset, int(width), fields[2][0]
	return true
}

// length is len(t.expand(i)), without building text that may be huge.
func (t template) length(i int64) (n int) {
	for _, p := range t {
		n += len(p.text) + len(p.counter(i))
	}
	return n
}

func (t template) expand(i int64) string {
	var out strings.Builder
	for _, p := range t {
		out.WriteString(p.text)
		out.WriteString(p.counter(i))
	}
	return out.String()
}

func (p part) counter(i int64) string {
	var s string
	i += p.offset
	switch p.base {
	case 0:
		return ""
	case 'd':
		s = strconv.FormatInt(i, 10)
	case 'o':
		s = strconv.FormatInt(i, 8)
	case 'x', 'X':
		s = strconv.FormatInt(i, 16)
	default:
		// Nibbles, as in ip6.arpa: the lowest first, and dots count as width.
		nibbles := strings.Split(strconv.FormatInt(i, 16), "")
		slices.Reverse(nibbles)
		s = strings.Join(nibbles, ".")
		s = (s + strings.Repeat(".0", p.width))[:max(len(s), p.width)]
	}
	if p.base == 'X' || p.base == 'N' {
		s = strings.ToUpper(s)
	}
	return strings.Repeat("0", max(0, p.width-len(s))) + s
}
