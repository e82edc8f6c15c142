package zonefile

// A name can be valid and still not what its author meant. This file reads the
// names of a zone file, and warns of the usual mistakes.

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
	octal, instance := octalAdvice(word), instanceAdvice(word, p.origin)
	switch {
	case err != nil && octal+instance != "":
		return "", fmt.Errorf("%w; %s%s", err, octal, instance)
	case err != nil:
		return "", err
	case endsInAt:
		p.warn(fmt.Errorf(`%.64q is read as %s, as Azure and GoDaddy mean it; BIND would take the "@" for a label`, word, name))
	case strings.Contains("."+word, ".@.") && !strings.Contains(word, `\.@`):
		p.warn(fmt.Errorf(`%.64q is read as %s; "@" stands for the origin only at the end, with no dot after it`, word, name))
	case octal+instance != "":
		p.warn(fmt.Errorf("%.64q is read as %s; %s%s", word, name, octal, instance))
	}
	return name, nil
}

func (p *parser) ownerName(word string, t uint16) (string, error) {
	// Cloudflare writes the SOA's owner in full, without the final dot.
	if t == dns.TypeSOA {
		if name, err := dnsname.Parse(word, "."); err == nil && name == p.out.zone {
			return p.out.zone, nil
		}
	}
	name, err := p.readName(word)
	if err != nil {
		return "", fmt.Errorf("bad owner name %.64q: %w", word, err)
	}
	if name == word {
		return strings.Clone(name), nil // or the set would keep its whole line alive
	}
	p.checkDoubled(word, name)
	// In other zones, such as block lists, names do look like addresses.
	isBelowIPv4 := strings.HasSuffix(p.origin, ".in-addr.arpa.")
	if strings.Contains(word, "://") || isBelowIPv4 && isAddress(word) {
		p.warn(notANameWarning(word, name))
	}
	return name, nil
}

func (p *parser) nameInValue(word string, t uint16) (string, error) {
	name, err := p.readName(word)
	if err != nil {
		return "", err
	}
	switch t {
	case dns.TypeCNAME, dns.TypeDNAME, dns.TypeNS, dns.TypePTR, dns.TypeMX, dns.TypeHTTPS, dns.TypeSVCB, dns.TypeSRV:
		if isAddressOrURL(word) || p.origin != "." && endsInTopLevel(word) {
			p.out.suspects = append(p.out.suspects, suspect{p.at, word, name})
		}
	}
	return name, nil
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

// checkDoubled warns of an owner or origin such as "www.example.com" in the
// zone example.com.
func (p *parser) checkDoubled(word, name string) {
	if strings.HasSuffix(word, ".") || !strings.Contains(word, ".") || p.origin == "." {
		return
	}
	if relative := strings.TrimSuffix(name, p.origin); within(relative, p.out.zone) {
		p.warn(noDotWarning(word, name))
	}
}

// A suspect is a target that looks like a mistake. It is cleared if the files turn
// out to have records at the name that it was read as.
type suspect struct {
	at         position
	word, name string
}

func (s suspect) warning() error {
	if isAddressOrURL(s.word) {
		return notANameWarning(s.word, s.name)
	}
	return noDotWarning(s.word, s.name)
}

func noDotWarning(word, name string) error {
	return fmt.Errorf("%.64q has no final dot, so it is read as %s", word, name)
}

func notANameWarning(word, name string) error {
	return fmt.Errorf("%.64q looks like an address or a URL, but only a name can stand here, so it is read as %s", word, name)
}

// endsInTopLevel reports a name with dots whose last label could be a top-level domain.
func endsInTopLevel(word string) bool {
	dot := strings.LastIndexByte(word, '.')
	label := word[dot+1:]
	isWord := len(label) >= 2 && !strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsLetter(r) })
	return dot >= 0 && (isWord || strings.HasPrefix(strings.ToLower(label), "xn--"))
}

func isAddress(word string) bool {
	word = strings.TrimSuffix(word, ".")
	if strings.Trim(word, "0123456789.") != "" && !strings.Contains(word, ":") {
		return false // most names end here, without the cost of an error
	}
	_, err := netip.ParseAddr(word)
	return err == nil
}

// isAddressOrURL allows a slash before a digit, which the reverse zones of RFC 2317 have.
func isAddressOrURL(word string) bool {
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
	var escaped []byte
	for _, c := range []byte(match[1]) {
		if c <= ' ' || c > '~' {
			escaped = dnsname.AppendEscape(bytes.TrimSuffix(escaped, []byte(`\`)), c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return fmt.Sprintf("UTF-8 becomes Punycode, which DNS-SD does not use, so to keep the bytes write the instance as %.300s", escaped)
}
