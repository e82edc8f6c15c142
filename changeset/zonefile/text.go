package zonefile

// Editors and pasting can damage a text while leaving it valid. This file finds the usual ways.

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

const curlyQuotes = "“”„"

var (
	straightener   = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`)
	endsInTag      = regexp.MustCompile(`\s\w+=[^\s"]*\s*$`)
	startsWithTag  = regexp.MustCompile(`^\s*[a-zA-Z]+=`)
	inSingleQuotes = regexp.MustCompile(`(^|\s)['‘’].*['‘’]\s*$`)
)

// straighten gives a line the quotes that a word processor has made curly. Beside straight
// quotes, or in a comment, they are the user's own text.
func (p *parser) straighten(number int, line []byte) []byte {
	if p.options.Literal || bytes.IndexByte(line, curlyQuotes[0]) < 0 || bytes.IndexByte(line, '"') >= 0 {
		return line
	}
	if code, _, _ := bytes.Cut(line, []byte(";")); !bytes.ContainsAny(code, curlyQuotes) {
		return line
	}
	p.out.warn(position{p.at.file, number}, errors.New("curly quotes are read as straight ones"))
	return []byte(straightener.Replace(string(line)))
}

// splitsTagList reports a ';' between two tags, as in the unquoted text v=DMARC1 ; p=reject.
func splitsTagList(before, after []byte) bool {
	return bytes.IndexByte(before, '=') >= 0 && endsInTag.Match(before) && startsWithTag.Match(after)
}

// checkText is told whether a comment seems to be part of unquoted text.
func (p *parser) checkText(t uint16, value string, cut bool) error {
	hasStrings := t == dns.TypeTXT || t == dns.TypeSPF
	isText := hasStrings || t == dns.TypeCAA
	isUnquoted := isText && !strings.Contains(value, `"`)
	switch {
	case p.options.Literal:
		return nil
	case !utf8.ValidString(value):
		return ambiguous(`the value is not valid UTF-8: save the file as UTF-8, or write each byte that is meant as \DDD`)
	case isText && cut:
		return ambiguous("the value ends at an unquoted ';': put the text in double quotes, with any comment after them")
	case isUnquoted && (strings.ContainsAny(value, curlyQuotes) || inSingleQuotes.MatchString(value)):
		return ambiguous(`only " quotes a value, and these quotes would be part of it: replace them, or put " around them`)
	case hasStrings && rdata.IsUnquotedText(value):
		return ambiguous("each word outside quotes is a string of its own, and readers join those without spaces: "+
			"put the text in one pair of double quotes, or each string in its own%s", commentAdvice(value))
	}
	return nil
}
