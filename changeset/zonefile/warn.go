package zonefile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

func (p *parser) warn(err error) {
	if !p.isMuted {
		p.out.warn(p.at, err)
	}
}

// checkText warns of the ways in which editors and pasting damage a value
// while leaving it valid.
func (p *parser) checkText(t uint16, value string, cut bool) {
	hasStrings := t == dns.TypeTXT || t == dns.TypeSPF
	isText := hasStrings || t == dns.TypeCAA
	switch {
	case !utf8.ValidString(value):
		p.warn(errors.New("the value is not valid UTF-8; its bytes are kept as they are"))
	case isText && cut:
		p.warn(errors.New("the value ends at an unquoted ';': put it in double quotes if the rest is no comment"))
	case isText && strings.ContainsAny(value, "“”") && !strings.Contains(value, `"`):
		p.warn(errors.New(`curly quotes are read as part of the value: use " to quote it`))
	case hasStrings && rdata.IsUnquotedText(value):
		p.warn(errors.New("each word outside quotes is a string of its own, and readers join those without spaces: " +
			"put the text in one pair of double quotes" + commentAdvice(value)))
	}
}
