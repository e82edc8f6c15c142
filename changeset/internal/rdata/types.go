package rdata

// This file has all that is known of each record type. A type that is not here
// works all the same, with its values in the form of RFC 3597. To give it a text
// form, add its fields to layouts, and its mnemonic to newerMnemonics if miekg/dns
// lacks it. Only a new kind of field needs more: its text is read in parse.go and
// printed in format.go, and wire.go knows its size.

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// newerMnemonics are those that miekg/dns lacks. They are read but not written, as
// servers are unlikely to know them either.
var newerMnemonics = map[string]uint16{"DSYNC": 66}

// bindAlgorithms has miekg/dns' names for the algorithms that BIND calls otherwise.
var bindAlgorithms = map[string]string{
	"NSEC3DSA": "DSA-NSEC3-SHA1", "NSEC3RSASHA1": "RSASHA1-NSEC3-SHA1", "ECCGOST": "ECC-GOST",
	"ECDSA256": "ECDSAP256SHA256", "ECDSA384": "ECDSAP384SHA384",
}

var digestTypes = map[string]uint16{"SHA1": 1, "SHA256": 2, "GOST": 3, "SHA384": 4}

// ParseType reads a type's mnemonic, in any case, or TYPEnnn.
func ParseType(s string) (uint16, bool) {
	s = upper(s)
	if t, ok := dns.StringToType[s]; ok {
		return t, true
	}
	if t, ok := newerMnemonics[s]; ok {
		return t, true
	}
	digits, ok := strings.CutPrefix(s, "TYPE")
	if !ok {
		return 0, false
	}
	t, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0, false
	}
	return uint16(t), true
}

// Mnemonics returns, in order, all that [ParseType] knows.
func Mnemonics() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(dns.StringToType)), maps.Keys(newerMnemonics))
	slices.Sort(all)
	return all
}

// TypeString returns a type's mnemonic, or TYPEnnn if it has none.
func TypeString(t uint16) string {
	if s, ok := dns.TypeToString[t]; ok && t != dns.TypeNone && t != dns.TypeReserved {
		return s
	}
	return "TYPE" + strconv.Itoa(int(t))
}

// upper is strings.ToUpper for ASCII only, so that "ſ" does not become "S".
func upper(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, s)
}

// A kind is one encoding of a field, in text and on the wire.
type kind uint8

const (
	number8      kind = iota // decimal numbers of one,
	number16                 // two
	number32                 // and four bytes
	period                   // seconds, with optional units
	timestamp                // YYYYMMDDHHmmSS, or seconds
	algorithm                // a DNSSEC algorithm, by number or mnemonic
	digestType               // a DS digest's type, by number or mnemonic
	certType                 // a certificate type, by number or mnemonic
	recordType               // a type's mnemonic
	ipv4                     // an address
	ipv6                     // an address
	eui48                    // 00-00-5e-00-53-2a
	eui64                    // 00-00-5e-ef-10-00-00-2a
	locator64                // 0014:4fff:ff20:ee64
	domain                   // one name
	domains                  // any number of names
	oneString                // a length byte and text
	maybeString              // the same, or nothing
	manyStrings              // one or more of them
	tag                      // a length byte, then letters and digits
	longString               // text to the end, with no length
	hexData                  // to the end
	base64Data               // to the end
	maybeBase64              // the same, or nothing
	salt                     // a length byte and hex, or "-"
	hashedName               // a length byte and base32
	typeBitmap               // RFC 4034
	oldBitmap                // RFC 2535
	relayType                // RFC 8777: a flag and a type in one byte
	relay                    // nothing, an address or a name, by relayType
	gateway                  // RFC 4025: likewise, by the gateway type
	noGateway                // "." in text, nothing on the wire
	badGateway               // of a type that no RFC defines
	hostIdentity             // RFC 8005, up to the rendezvous servers
	location                 // RFC 1876
	prefixes                 // RFC 3123
	svcParams                // RFC 9460
)

// resolve decides the kinds that depend on the second byte of the RDATA,
// which earlier fields guarantee to be there.
func (k kind) resolve(rdata []byte) kind {
	if k != gateway && k != relay {
		return k
	}
	choice := rdata[1]
	if k == relay {
		choice &= 0x7f
	}
	return [...]kind{noGateway, ipv4, ipv6, domain, badGateway}[min(choice, 4)]
}

// A field is one part of a value. Errors use its name.
type field struct {
	kind kind
	name string
}

var (
	targetFields  = []field{{domain, "target"}}
	hostFields    = []field{{number16, "preference"}, {domain, "target"}}
	textFields    = []field{{manyStrings, "text"}}
	serviceFields = []field{{number16, "priority"}, {domain, "target"}, {svcParams, "parameters"}}
	digestFields  = []field{{number16, "key tag"}, {algorithm, "algorithm"}, {digestType, "digest type"}, {hexData, "digest"}}
	keyFields     = []field{{number16, "flags"}, {number8, "protocol"}, {algorithm, "algorithm"}, {base64Data, "key"}}
	daneFields    = []field{{number8, "usage"}, {number8, "selector"}, {number8, "matching type"}, {hexData, "data"}}
	signedFields  = []field{
		{recordType, "type covered"}, {algorithm, "algorithm"}, {number8, "label count"}, {number32, "original TTL"},
		{timestamp, "expiration"}, {timestamp, "inception"}, {number16, "key tag"}, {domain, "signer"},
		{base64Data, "signature"},
	}
)

// layouts is indexed by type. The two types with huge numbers are in layout.
var layouts = [...][]field{
	dns.TypeA:          {{ipv4, "address"}},
	dns.TypeAAAA:       {{ipv6, "address"}},
	dns.TypeAFSDB:      {{number16, "subtype"}, {domain, "target"}},
	dns.TypeAMTRELAY:   {{number8, "precedence"}, {relayType, "relay type"}, {relay, "relay"}},
	dns.TypeAPL:        {{prefixes, "prefix"}},
	dns.TypeAVC:        textFields,
	dns.TypeCAA:        {{number8, "flags"}, {tag, "tag"}, {longString, "value"}},
	dns.TypeCDNSKEY:    keyFields,
	dns.TypeCDS:        digestFields,
	dns.TypeCERT:       {{certType, "certificate type"}, {number16, "key tag"}, {algorithm, "algorithm"}, {base64Data, "certificate"}},
	dns.TypeCNAME:      targetFields,
	dns.TypeCSYNC:      {{number32, "serial"}, {number16, "flags"}, {typeBitmap, "type list"}},
	dns.TypeDHCID:      {{base64Data, "digest"}},
	dns.TypeDNAME:      targetFields,
	dns.TypeDNSKEY:     keyFields,
	dns.TypeDS:         digestFields,
	dns.TypeEID:        {{hexData, "endpoint"}},
	dns.TypeEUI48:      {{eui48, "address"}},
	dns.TypeEUI64:      {{eui64, "address"}},
	dns.TypeGID:        {{number32, "group ID"}},
	dns.TypeGPOS:       {{oneString, "longitude"}, {oneString, "latitude"}, {oneString, "altitude"}},
	dns.TypeHINFO:      {{oneString, "CPU"}, {oneString, "operating system"}},
	dns.TypeHIP:        {{hostIdentity, "host identity"}, {domains, "rendezvous server"}},
	dns.TypeHTTPS:      serviceFields,
	dns.TypeIPSECKEY:   {{number8, "precedence"}, {number8, "gateway type"}, {number8, "algorithm"}, {gateway, "gateway"}, {maybeBase64, "key"}},
	dns.TypeISDN:       {{oneString, "address"}, {maybeString, "subaddress"}},
	dns.TypeKEY:        {{number16, "flags"}, {number8, "protocol"}, {algorithm, "algorithm"}, {maybeBase64, "key"}},
	dns.TypeKX:         hostFields,
	dns.TypeL32:        {{number16, "preference"}, {ipv4, "locator"}},
	dns.TypeL64:        {{number16, "preference"}, {locator64, "locator"}},
	dns.TypeLOC:        {{location, "location"}},
	dns.TypeLP:         hostFields,
	dns.TypeMB:         targetFields,
	dns.TypeMD:         targetFields,
	dns.TypeMF:         targetFields,
	dns.TypeMG:         targetFields,
	dns.TypeMINFO:      {{domain, "responsible mailbox"}, {domain, "error mailbox"}},
	dns.TypeMR:         targetFields,
	dns.TypeMX:         hostFields,
	dns.TypeNAPTR:      {{number16, "order"}, {number16, "preference"}, {oneString, "flags"}, {oneString, "service"}, {oneString, "regexp"}, {domain, "replacement"}},
	dns.TypeNID:        {{number16, "preference"}, {locator64, "node ID"}},
	dns.TypeNIMLOC:     {{hexData, "locator"}},
	dns.TypeNINFO:      textFields,
	dns.TypeNS:         targetFields,
	dns.TypeNSAPPTR:    targetFields,
	dns.TypeNSEC:       {{domain, "next name"}, {typeBitmap, "type list"}},
	dns.TypeNSEC3:      {{number8, "hash algorithm"}, {number8, "flags"}, {number16, "iterations"}, {salt, "salt"}, {hashedName, "next hash"}, {typeBitmap, "type list"}},
	dns.TypeNSEC3PARAM: {{number8, "hash algorithm"}, {number8, "flags"}, {number16, "iterations"}, {salt, "salt"}},
	dns.TypeNXT:        {{domain, "next name"}, {oldBitmap, "type list"}},
	dns.TypeOPENPGPKEY: {{base64Data, "key"}},
	dns.TypePTR:        targetFields,
	dns.TypePX:         {{number16, "preference"}, {domain, "RFC 822 name"}, {domain, "X.400 name"}},
	dns.TypeRESINFO:    textFields,
	dns.TypeRKEY:       keyFields,
	dns.TypeRP:         {{domain, "mailbox"}, {domain, "TXT name"}},
	dns.TypeRRSIG:      signedFields,
	dns.TypeRT:         hostFields,
	dns.TypeSIG:        signedFields,
	dns.TypeSMIMEA:     daneFields,
	dns.TypeSOA:        {{domain, "primary server"}, {domain, "mailbox"}, {number32, "serial"}, {period, "refresh"}, {period, "retry"}, {period, "expiry"}, {period, "minimum TTL"}},
	dns.TypeSPF:        textFields,
	dns.TypeSRV:        {{number16, "priority"}, {number16, "weight"}, {number16, "port"}, {domain, "target"}},
	dns.TypeSSHFP:      {{number8, "algorithm"}, {number8, "fingerprint type"}, {hexData, "fingerprint"}},
	dns.TypeSVCB:       serviceFields,
	dns.TypeTALINK:     {{domain, "previous name"}, {domain, "next name"}},
	dns.TypeTLSA:       daneFields,
	dns.TypeTXT:        textFields,
	dns.TypeUID:        {{number32, "user ID"}},
	dns.TypeUINFO:      {{oneString, "text"}},
	dns.TypeURI:        {{number16, "priority"}, {number16, "weight"}, {longString, "target"}},
	dns.TypeX25:        {{oneString, "address"}},
	dns.TypeZONEMD:     {{number32, "serial"}, {number8, "scheme"}, {number8, "hash algorithm"}, {hexData, "digest"}},
}

// layout returns the fields of a type, or nil if its RDATA is opaque.
func layout(t uint16) []field {
	switch {
	case int(t) < len(layouts):
		return layouts[t]
	case t == dns.TypeTA || t == dns.TypeDLV:
		return digestFields
	}
	return nil
}
