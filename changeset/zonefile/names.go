package zonefile

// A name can be valid and still not what its author meant. This file reads the
// names of a zone file, and finds the usual mistakes.

import (
	"bytes"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

// readName is for every name, wherever it stands.
func (p *parser) readName(word string) (string, error) {
	relative, endsInAt := cutOriginLabel(word)
	name, err := dnsname.Parse(relative, p.origin)
	if err == nil && name == word {
		return name, nil
	}
	if err == nil && endsInAt {
		p.warn(fmt.Errorf(`%.64q is read as %s, as Azure and GoDaddy mean it; BIND would take the "@" for a label`, word, name))
	}
	if p.options.Literal {
		if instanceAdvice(word, p.origin) != "" {
			return dnsname.Parse(escapeBytes(relative), p.origin)
		}
		return name, err
	}
	if rest, isWildcard := strings.CutPrefix(word+".", `\052.`); isWildcard {
		p.warn(fmt.Errorf(`the first label of %.64q is read as "*", as Route 53 means it; BIND would read "4"`, word))
		return p.readName(strings.TrimSuffix("*."+rest, "."))
	}
	switch advice := octalAdvice(word) + instanceAdvice(word, p.origin); {
	case err != nil && advice != "":
		return "", fmt.Errorf("%w; %s", err, advice)
	case err != nil:
		return "", err
	case advice != "":
		return "", ambiguous("it would be read as %s; %s", name, advice)
	case strings.Contains("."+word, ".@.") && !strings.Contains(word, `\.@`):
		return "", ambiguous(`it would be read as %s; "@" stands for the origin only at the end, with no dot after it, and a label is written \@`, name)
	case endsInAt:
		return name, nil
	}
	return p.undouble(word, name), nil
}

// undouble reads a name such as "www.example.com", in the zone example.com, as if it had its final dot.
func (p *parser) undouble(word, name string) string {
	if strings.HasSuffix(word, ".") || !strings.Contains(word, ".") || p.origin == "." || p.out.zone == "." {
		return name
	}
	meant := strings.TrimSuffix(name, p.origin)
	if !within(meant, p.out.zone) {
		return name
	}
	p.warn(fmt.Errorf("%.64q has no final dot, and is read as if it had; BIND would read %s", word, name))
	return meant
}

func (p *parser) isZoneWithoutDot(word string) bool {
	name, err := dnsname.Parse(word+".", ".")
	return err == nil && name == p.out.zone
}

func (p *parser) ownerName(word string, t uint16) (string, error) {
	// Cloudflare writes the SOA's owner in full, without the final dot.
	if t == dns.TypeSOA && p.isZoneWithoutDot(word) {
		return p.out.zone, nil
	}
	name, err := p.readName(word)
	if err == nil && name == word {
		return strings.Clone(name), nil // or the set would keep its whole line alive
	}
	if err == nil && !p.options.Literal && p.isNoOwnerName(word) {
		err = notANameError(name)
	}
	if err != nil {
		return "", fmt.Errorf("bad owner name %.64q: %w", word, err)
	}
	return name, nil
}

// isNoOwnerName looks for addresses only in reverse zones. In others, such as block lists,
// names do look like addresses, and so do four nibbles below ip6.arpa.
func (p *parser) isNoOwnerName(word string) bool {
	isBelowIPv4, isBelowIPv6 := strings.HasSuffix(p.origin, ".in-addr.arpa."), within(p.origin, "ip6.arpa.")
	return strings.Contains(word, "://") || isBelowIPv4 && isAddress(word) || isBelowIPv6 && strings.Contains(word, ":")
}

func (p *parser) nameInValue(word string, t uint16) (string, error) {
	name, err := p.readName(word)
	if err != nil || p.options.Literal || !hasTarget(t) {
		return name, err
	}
	// The origin has added no label under "$ORIGIN .", or to a name that was read with its final dot.
	isAsTyped := strings.Count(name, ".") <= strings.Count(word, ".")+1
	if isAddressOrURL(word) || !isAsTyped && endsInTopLevel(word) {
		p.out.suspects = append(p.out.suspects, suspect{p.at, word, name})
	}
	return name, nil
}

// hasTarget reports the types whose names lead to a host, which may be in any zone.
func hasTarget(t uint16) bool {
	switch t {
	case dns.TypeCNAME, dns.TypeDNAME, dns.TypeNS, dns.TypePTR, dns.TypeMX, dns.TypeHTTPS, dns.TypeSVCB, dns.TypeSRV,
		dns.TypeNAPTR, dns.TypeAFSDB, dns.TypeKX, dns.TypeRT:
		return true
	}
	return false
}

// cutOriginLabel takes an unescaped last label "@" off a name.
func cutOriginLabel(word string) (relative string, found bool) {
	relative, found = strings.CutSuffix(word, ".@")
	backslashes := len(relative) - len(strings.TrimRight(relative, `\`))
	if !found || backslashes%2 == 1 || strings.HasSuffix(relative, ".") {
		return word, false
	}
	return relative, true
}

// A suspect is a target that looks like a mistake. It is cleared if the files turn
// out to have records at the name that it was read as, or a delegation or wildcard that covers it.
type suspect struct {
	at         position
	word, name string
}

// isBelowAny looks only at the labels that were typed, as the origin's wildcard covers every mistake.
func (s suspect) isBelowAny(names map[string]bool) bool {
	name := s.name
	for range strings.Count(s.word, ".") {
		if _, name, _ = strings.Cut(name, "."); names[name] && !strings.HasSuffix(s.word, ".") {
			return true
		}
	}
	return false
}

func (s suspect) fault() error {
	if isAddressOrURL(s.word) {
		return withoutSecrets(fmt.Errorf("bad target %.64q: %w", s.word, notANameError(s.name)), s.word)
	}
	return ambiguous("%.64q has no final dot, so it would be read as %s, which has no records here: "+
		"add the dot, or write that name in full", s.word, s.name)
}

func notANameError(name string) error {
	return ambiguous("it looks like an address or a URL, but only a name can stand here, so it would be read as %s: give the name that is meant", name)
}

// endsInTopLevel reports a name with dots whose last label could be a top-level domain.
func endsInTopLevel(word string) bool {
	dot := strings.LastIndexByte(word, '.')
	label := strings.TrimSuffix(word[dot+1:], ",") // as when it was copied from a list
	isWord := len(label) >= 2 && !strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsLetter(r) })
	return dot >= 0 && (isWord || strings.HasPrefix(strings.ToLower(label), "xn--"))
}

func isAddress(word string) bool {
	word = strings.TrimSuffix(word, ".")
	if strings.Trim(word, "0123456789.") != "" && !strings.Contains(word, ":") {
		return false // most names end here, without the cost of an error
	}
	_, err := netip.ParseAddr(word)
	return err == nil || strings.Count(word, ".") == 3 && !strings.Contains(word, ":") // or one with a slip
}

// isAddressOrURL allows a slash before a digit, which the reverse zones of RFC 2317 have.
// A full name can have a slash or a colon before its last label, as those of DNS-SD do.
func isAddressOrURL(word string) bool {
	if full, isFull := strings.CutSuffix(word, "."); isFull && !isAddress(full) && !strings.Contains(full, "://") {
		word = full[strings.LastIndexByte(full, '.')+1:]
	}
	_, path, hasPath := strings.Cut(word, "/")
	hasPath = hasPath && (path == "" || path[0] < '0' || path[0] > '9')
	return hasPath || strings.Contains(word, ":") || isAddress(word)
}

var escape = regexp.MustCompile(`\\([0-9]{3}|.)`)

// octalAdvice returns "" unless the name has an escape that makes more sense in octal,
// as Route 53 lists them.
func octalAdvice(word string) string {
	if !strings.Contains(word, `\`) {
		return ""
	}
	for _, text := range escape.FindAllString(word, -1) {
		octal, err := strconv.ParseUint(text[1:], 8, 8)
		if err == nil && len(text) == len(`\000`) && octal >= ' ' && !isLikelyDecimal(text, word) {
			return fmt.Sprintf(`if it comes from Route 53, whose escapes are octal, write %s as \%03d`, text, octal)
		}
	}
	return ""
}

// isLikelyDecimal reports whether a zone file has a reason for that escape in word.
func isLikelyDecimal(text, word string) bool {
	c, _, err := dnsname.Unescape(text)
	switch {
	case err != nil:
		return false
	case c == '(':
		return strings.Contains(word, `\041`) // alone, it is Route 53's space
	case c < utf8.RuneSelf:
		return strings.IndexByte(`.)@/`, c) >= 0
	}
	return utf8.ValidString(escape.ReplaceAllStringFunc(word, func(text string) string {
		c, _, _ := dnsname.Unescape(text)
		return string([]byte{c})
	}))
}

// serviceInstance matches a name of DNS-SD (RFC 6763), and captures the part before the service.
var serviceInstance = regexp.MustCompile(`(?i)^(.+)\._[a-z0-9-]+\._(tcp|udp)\.`)

// instanceAdvice returns "" unless the name is of a DNS-SD instance, and in raw UTF-8.
func instanceAdvice(word, origin string) string {
	isRaw := func(r rune) bool { return r >= utf8.RuneSelf }
	if !strings.ContainsFunc(word, isRaw) {
		return ""
	}
	match := serviceInstance.FindStringSubmatch(word + "." + origin)
	if match == nil || !strings.ContainsFunc(match[1], isRaw) {
		return ""
	}
	return fmt.Sprintf("UTF-8 becomes Punycode, which DNS-SD does not use, so to keep the bytes write the instance as %.300s", escapeBytes(match[1]))
}

func escapeBytes(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' {
			escaped = dnsname.AppendEscape(bytes.TrimSuffix(escaped, []byte(`\`)), c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
