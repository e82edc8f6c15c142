package octodns

// Each type's value is turned into zone-file text. Every field is checked or quoted first, so that
// no text can pass for another field.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

type valueReader struct {
	*reader
	isLenient bool
}

// A form reads one value.
type form func(valueReader, node) (string, error)

var forms = map[string]form{
	"A": valueReader.word, "AAAA": valueReader.word, "OPENPGPKEY": valueReader.word,
	"CNAME": valueReader.host, "DNAME": valueReader.host, "NS": valueReader.host, "PTR": valueReader.host,
	"TXT": valueReader.txt, "SPF": valueReader.txt,
	"SVCB": withFields(serviceBinding), "HTTPS": withFields(serviceBinding),
	"MX": withFields(func(f *fields) []string {
		return []string{f.integer(f.either("preference", "priority")), f.host(f.either("exchange", "value"))}
	}),
	"SRV": withFields(func(f *fields) []string {
		return []string{f.integer("priority"), f.integer("weight"), f.integer("port"), f.host("target")}
	}),
	"URI": withFields(func(f *fields) []string {
		return []string{f.integer("priority"), f.integer("weight"), f.quoted("target")}
	}),
	"CAA": withFields(func(f *fields) []string {
		return []string{f.or("0").integer("flags"), f.word("tag"), f.quoted("value")}
	}),
	"NAPTR": withFields(func(f *fields) []string {
		return []string{f.integer("order"), f.integer("preference"), strings.ToUpper(f.quoted("flags")), f.quoted("service"), f.quoted("regexp"), f.host("replacement")}
	}),
	"SSHFP": withFields(func(f *fields) []string {
		return []string{f.integer("algorithm"), f.integer("fingerprint_type"), f.word("fingerprint")}
	}),
	"TLSA": withFields(func(f *fields) []string {
		return []string{f.integer("certificate_usage"), f.integer("selector"), f.integer("matching_type"), f.word("certificate_association_data")}
	}),
	"DS": withFields(func(f *fields) []string {
		if f.has("flags") || f.has("public_key") { // the old names, which were a DNSKEY's
			return []string{f.integer("flags"), f.integer("protocol"), f.integer("algorithm"), f.word("public_key")}
		}
		return []string{f.integer("key_tag"), f.integer("algorithm"), f.integer("digest_type"), f.word("digest")}
	}),
	"LOC": withFields(func(f *fields) (words []string) {
		for _, axis := range []string{"lat_", "long_"} {
			words = append(words, f.integer(axis+"degrees"), f.integer(axis+"minutes"), f.decimal(axis+"seconds"), f.word(axis+"direction"))
		}
		return append(words, f.decimal("altitude"), f.decimal("size"), f.decimal("precision_horz"), f.decimal("precision_vert"))
	}),
}

func withFields(read func(*fields) []string) form {
	return func(v valueReader, n node) (string, error) {
		f := v.fields(n)
		return strings.Join(read(f), " "), f.end()
	}
}

func serviceBinding(f *fields) []string {
	words := []string{f.integer("svcpriority"), f.host("targetname")}
	return append(words, f.or("").read("svcparams", valueReader.parameters))
}

func (v valueReader) parameters(n node) (string, error) {
	parameters, err := v.mapping(n, "a map of parameters")
	var words []string
	for i := 0; err == nil && i < len(parameters); i++ {
		var word string
		word, err = v.parameter(parameters[i])
		words = append(words, word)
	}
	return strings.Join(words, " "), err
}

var parameterName = regexp.MustCompile(`^[a-z0-9-]+$`)

func (v valueReader) parameter(p entry) (string, error) {
	items, err := v.list(p.value)
	switch {
	case err != nil:
		return "", err
	case !parameterName.MatchString(p.key.Value):
		return "", p.key.errorf("%q is no parameter", p.key.Value)
	case len(items) == 1 && items[0].isNull():
		return p.key.Value, nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if texts[i], err = item.asText(); item.looks(looksNumber) {
			texts[i], err = item.asDecimal()
		}
		if err != nil {
			return "", err
		}
	}
	value, err := v.quote(p.value, strings.Join(texts, ","))
	return p.key.Value + "=" + value, err
}

// isWord allows addresses, hexadecimal and base64, which may be broken into lines.
var isWord = regexp.MustCompile(`^[\w.:+/=\s-]+$`)

func (valueReader) word(n node) (string, error) {
	text, err := n.asText()
	if err == nil && !isWord.MatchString(text) {
		err = n.errorf("the value is empty, or has characters that it cannot have")
	}
	return strings.Join(strings.Fields(text), " "), err
}

func (valueReader) host(n node) (string, error) {
	text, err := n.asText()
	if err != nil {
		return "", err
	}
	name, err := changeset.ParseName(text)
	switch {
	case err != nil:
		return "", n.errorf("%w", err)
	case !strings.HasSuffix(text, ".") || strings.ContainsFunc(text, unicode.IsSpace):
		return "", n.errorf("the host %q must be a full name, with its final dot", text)
	}
	return name.String(), nil
}

// quote takes a backslash for itself, if Literal lets it pass.
func (v valueReader) quote(at node, text string) (string, error) {
	var err error
	if strings.Contains(text, `\`) {
		err = v.ambiguous(at, "octoDNS' providers differ on what a backslash means here")
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		err = at.errorf("the text has a line break or another control character")
	}
	return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(text) + `"`, err
}

func (v valueReader) txt(n node) (string, error) {
	text, err := n.asText()
	if err != nil {
		return "", err
	}
	if inner, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		if text, isQuoted = strings.CutSuffix(inner, `"`); !isQuoted {
			return "", n.errorf("the text starts with a quote and does not end with one, so octoDNS would drop its last character")
		}
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, `" "`, ""), `\;`, ";")
	switch {
	case strings.Contains(text, `\`):
		err = n.errorf(`octoDNS' providers differ on what a backslash means, but for \; which is a semicolon`)
	case strings.ContainsFunc(text, unicode.IsControl):
		err = n.errorf("the text has a line break or another control character: start a block with >- and not with >")
	case !v.isLenient && strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }):
		err = n.errorf("the text is not ASCII: correct it, or mark the record as lenient")
	case n.isPlain() && len(n.LineComment) > 1 && !strings.ContainsRune(" \t#", rune(n.LineComment[1])):
		err = v.ambiguous(n, "the text ends before the #: put it in quotes, or a space after the #")
	}
	return rdata.Format(uint16(changeset.TXT), string(rdata.AppendText(nil, text))), err
}

// fields reads a value that is a map. It keeps the first error for end.
type fields struct {
	valueReader
	at   node
	left mapping
	// fallback is for the next field, if that is missing.
	fallback *string
	err      error
}

func (v valueReader) fields(n node) *fields {
	entries, err := v.mapping(n, "a map with the value's fields")
	return &fields{valueReader: v, at: n, left: slices.Clone(entries), err: err}
}

func (f *fields) end() error {
	if f.err == nil && len(f.left) > 0 {
		return f.left[0].key.errorf("the value has no field %q, or has it under its other name too", f.left[0].key.Value)
	}
	return f.err
}

func (f *fields) has(key string) bool {
	_, isThere := f.left.get(key)
	return isThere
}

func (f *fields) either(key, oldKey string) string {
	if f.has(oldKey) && !f.has(key) {
		return oldKey
	}
	return key
}

func (f *fields) or(fallback string) *fields {
	f.fallback = &fallback
	return f
}

func (f *fields) read(key string, as form) (text string) {
	fallback := f.fallback
	value, isThere := f.left.get(key)
	f.fallback, f.left = nil, slices.DeleteFunc(f.left, func(e entry) bool { return e.key.Value == key })
	var err error
	if isThere {
		value, err = f.resolve(value)
	}
	switch {
	case err != nil:
	case fallback != nil && (!isThere || value.isNull()):
		return *fallback
	case !isThere:
		err = f.at.errorf("the value lacks its %s", key)
	default:
		text, err = as(f.valueReader, value)
	}
	f.err = cmp.Or(f.err, err)
	return text
}

func (f *fields) word(key string) string { return f.read(key, valueReader.word) }
func (f *fields) host(key string) string { return f.read(key, valueReader.host) }

func (f *fields) text(key string) string {
	return f.read(key, func(_ valueReader, n node) (string, error) { return n.asText() })
}

func (f *fields) decimal(key string) string {
	return f.read(key, func(_ valueReader, n node) (string, error) { return n.asDecimal() })
}

func (f *fields) integer(key string) string {
	return f.read(key, func(_ valueReader, n node) (string, error) {
		number, err := n.asInteger()
		return fmt.Sprint(number), err
	})
}

func (f *fields) truth(key string) bool {
	return f.or("false").read(key, func(_ valueReader, n node) (string, error) {
		truth, err := n.asTruth()
		return strconv.FormatBool(truth), err
	}) == "true"
}

func (f *fields) quoted(key string) string {
	return f.read(key, func(v valueReader, n node) (string, error) {
		text, err := n.asText()
		if err != nil {
			return "", err
		}
		return v.quote(n, text)
	})
}
