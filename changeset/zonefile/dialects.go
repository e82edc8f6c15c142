package zonefile

// Other tools add things of their own to the zone files that they export. Each is
// read as that tool means it, or is an error that names the tool.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const useJSON = `use what "aws route53 list-resource-record-sets --output json" prints`

var (
	errForeignComment = errors.New(`only ";" starts a comment in a zone file; if this is a name, put a backslash before it`)
	errCLI53Routing   = errors.New("cli53 keeps routing in this comment, and a zone file cannot state it: " + useJSON)

	// otherFormat matches the first line of YAML, and of the AWS CLI's table and text.
	otherFormat = regexp.MustCompile(`^(---|- +\w+:|\w+:(\s|$)|RESOURCERECORDSETS\t|\S+\.\t(\d+\t)?[A-Z]+$|(True|False)(\t\d+)?\s*$)`)
	// csvHeader matches the first line of a table, as IPAM tools and spreadsheets save one.
	csvHeader = regexp.MustCompile(`^("?[\w *()-]+"?,){2}|^("?[A-Za-z][\w *()-]*"?;){2}"?[A-Za-z][\w *()-]*"?(;|$)`)
	// commentedOut matches how DNSimple and DNSControl write a record that a zone file cannot state.
	commentedOut = regexp.MustCompile(`^;\s*(?:\S+\s+)?(?:\d+\s+)?IN\s+([A-Z][A-Z0-9_]+)\s+\S`)
	cli53Routing = regexp.MustCompile(`;\s*AWS\s+(routing|identifier|healthCheckId)=`)
	// leftOut matches what "zonesync export" writes for a set that a zone file cannot hold.
	leftOut = regexp.MustCompile(`^; left out (\S+\.) (\w+)(?: ("(?:[^"\\]|\\.)*"))?: `)
)

// checkFormat is given a file's first line, so that a file of another kind gets one error.
func checkFormat(line []byte) error {
	switch {
	case bytes.HasPrefix(line, []byte("Private-key-format:")):
		return errors.New("this is a private key from dnssec-keygen, not a zone file")
	case otherFormat.Match(line):
		return errors.New("this is not a zone file; if it is the AWS CLI's YAML, table or text, run that with --output json; " +
			"if it is octoDNS' or gcloud's, it needs the reader for that, which zonesync takes for a name that ends in .yaml")
	case csvHeader.Match(line):
		return errors.New("this is CSV, and no zone file: export the zone in BIND's format, or transfer it with dig AXFR")
	}
	return nil
}

// startsForeignComment reports text that other languages take for a comment.
func startsForeignComment(text []byte) bool {
	return text[0] == '#' || bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("/*"))
}

// commentAdvice goes with the error about a bad value.
func commentAdvice(value string) string {
	if strings.Contains(value, " #") || strings.Contains(value, " //") {
		return `; only ";" starts a comment in a zone file`
	}
	return ""
}

// comment acts on the comments that are more than remarks.
func (p *parser) comment(line int, text []byte) error {
	at := position{p.at.file, line}
	if cli53Routing.Match(text) {
		return errCLI53Routing
	}
	if key, ok := leftOutKey(text); ok && within(key.Name.String(), p.out.zone) {
		p.out.skips = append(p.out.skips, note{at, &SkipError{key, "the export left it out"}})
		return p.reserve(1)
	}
	if match := commentedOut.FindSubmatch(text); match != nil && !p.options.Literal {
		if err := privateTypeError(string(match[1])); err != nil {
			return ambiguous("this comment is how an export shows a live record, which would be lost; %w; then delete the comment", err)
		}
	}
	p.export.comment(text)
	if err := p.cloudflare.comment(text); err != nil && !p.options.Literal {
		return err
	}
	return p.dig.comment(text)
}

func leftOutKey(comment []byte) (key changeset.Key, ok bool) {
	match := leftOut.FindSubmatch(comment)
	if match == nil {
		return key, false
	}
	err := errors.Join(key.Name.UnmarshalText(match[1]), key.Type.UnmarshalText(match[2]))
	if err == nil && match[3] != nil {
		key.SetID, err = strconv.Unquote(string(match[3]))
	}
	return key, err == nil
}

// privateTypeError returns nil for a word that is no tool's own type.
func privateTypeError(word string) error {
	const useAddresses = "give the A and AAAA records instead or, on Route 53, an alias in its JSON"
	switch word {
	case "AWS":
		return errors.New("the class AWS is cli53's own, for what a zone file cannot state: " + useJSON)
	case "R53_ALIAS":
		return errors.New("R53_ALIAS is DNSControl's own type: " + useJSON)
	case "AZURE", "AZURE_ALIAS":
		return errors.New("an alias to a resource is Azure's own, and no DNS type: " + useAddresses)
	case "ALIAS":
		return errors.New("ALIAS is not a DNS type, but private to PowerDNS and some hosting providers: " + useAddresses)
	case "ANAME":
		return errors.New("ANAME is not a DNS type, but private to DNS Made Easy and some other providers: " + useAddresses)
	case "LUA":
		return errors.New("LUA is not a DNS type, but a script that only PowerDNS runs: give the records that it answers with instead")
	case "URL", "URL301", "FRAME":
		return fmt.Errorf("%s is not a DNS type, but a web redirect of a provider such as Namecheap or DNSimple: "+
			"point the name at a web server that redirects", word)
	}
	return nil
}

// windowsTypes has the numbers under which Windows transfers its own types.
var windowsTypes = map[string]uint16{"WINS": 65281, "WINSR": 65282, "WINS-R": 65282}

// ageingStamp is Windows' "[AGE:3600001]", which only its scavenging reads.
var ageingStamp = regexp.MustCompile(`(?i)^\[(age|aging):\d+\]$`)

func (p *parser) skipWindowsRecord(owner string, h header) {
	if name, err := changeset.ParseName(owner); err == nil {
		key := changeset.Key{Name: name, Type: changeset.Type(h.typ)}
		p.out.skips = append(p.out.skips, note{p.at, &SkipError{key, "only Windows has the type " + h.windowsType}})
	}
}

// A cloudflareCheck finds what Cloudflare's export means otherwise than it says.
type cloudflareCheck struct {
	isExport bool
	// These are the first records with a TTL of 1, from before and after the file showed that
	// it is such an export. A line of zero is none.
	unknown, automatic position
}

// automaticTTL is what Cloudflare serves for the TTL that it exports as 1.
const automaticTTL = 300

func (c *cloudflareCheck) comment(text []byte) error {
	text = bytes.ToLower(text)
	if bytes.Contains(text, []byte("cf_tags=")) || bytes.HasPrefix(text, []byte(";; exported:")) {
		c.isExport = true
	}
	if bytes.Contains(text, []byte("cf-proxied:true")) {
		return ambiguous("Cloudflare proxies this record, and here the origin behind the proxy would be published: " +
			"give the address that is to be public, or delete the comment if this is it")
	}
	return nil
}

// record returns the TTL that the record means.
func (c *cloudflareCheck) record(at position, isAtApex bool, h header, value string) uint32 {
	if isAtApex && (h.typ == dns.TypeSOA || h.typ == dns.TypeNS) && strings.Contains(strings.ToLower(value), ".ns.cloudflare.com") {
		c.isExport = true
	}
	switch {
	case h.ttl != 1:
		return h.ttl
	case !c.isExport:
		c.unknown = cmp.Or(c.unknown, at)
		return h.ttl
	}
	c.automatic = cmp.Or(c.automatic, at)
	return automaticTTL
}

func (c *cloudflareCheck) end(out *collector) {
	if c.isExport && c.unknown.line > 0 {
		out.fail(c.unknown, ambiguous(`a later line comes from Cloudflare, where TTL 1 means "automatic" and not one second: `+
			"give this record and others like it a TTL such as %d", automaticTTL))
	}
	if c.automatic.line > 0 {
		out.warn(c.automatic, fmt.Errorf(`TTL 1 means "automatic" at Cloudflare, so this record and others like it get %d`, automaticTTL))
	}
}
