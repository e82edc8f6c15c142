package zonefile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

// A suspect is a relative target that looks absolute. It is cleared if the
// files turn out to have records at the name that it was read as.
type suspect struct {
	at         position
	word, name string
}

func (s suspect) warning() error {
	return fmt.Errorf("%.64q has no final dot, so it is read as %s", s.word, s.name)
}

// checkDoubled warns of an owner or origin such as "www.example.com" in the
// zone example.com.
func (p *parser) checkDoubled(word, name string) {
	if strings.HasSuffix(word, ".") || !strings.Contains(word, ".") || p.origin == "." {
		return
	}
	if relative := strings.TrimSuffix(name, p.origin); within(relative, p.out.zone) {
		p.out.warn(p.at, suspect{word: word, name: name}.warning())
	}
}

// checkTarget notes a target with dots whose last label could be a top-level
// domain.
func (p *parser) checkTarget(t uint16, value string) {
	var skip int // fields before the target
	switch t {
	case dns.TypeCNAME, dns.TypeDNAME, dns.TypeNS, dns.TypePTR:
		skip = 0
	case dns.TypeMX, dns.TypeHTTPS, dns.TypeSVCB:
		skip = 1
	case dns.TypeSRV:
		skip = 3
	default:
		return
	}
	word, rest := cutWord(value)
	if word == `\#` || p.origin == "." {
		return
	}
	for range skip {
		word, rest = cutWord(rest)
	}
	dot := strings.LastIndexByte(word, '.')
	if dot < 0 || !couldBeTopLevel(word[dot+1:]) {
		return
	}
	if name, err := dnsname.Parse(word, p.origin); err == nil {
		p.out.suspects = append(p.out.suspects, suspect{p.at, word, name})
	}
}

func couldBeTopLevel(label string) bool {
	return strings.HasPrefix(strings.ToLower(label), "xn--") ||
		(len(label) >= 2 && !strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsLetter(r) }))
}

// checkText warns of the ways in which editors and pasting damage a value
// while leaving it valid.
func (p *parser) checkText(t uint16, value string, cut bool) {
	isText := t == dns.TypeTXT || t == dns.TypeSPF || t == dns.TypeCAA
	switch {
	case !utf8.ValidString(value):
		p.out.warn(p.at, errors.New("the value is not valid UTF-8; its bytes are kept as they are"))
	case isText && cut:
		p.out.warn(p.at, errors.New("the value ends at an unquoted ';': put it in double quotes if the rest is no comment"))
	case isText && strings.ContainsAny(value, "“”") && !strings.Contains(value, `"`):
		p.out.warn(p.at, errors.New(`curly quotes are read as part of the value: use " to quote it`))
	}
}
