package changeset

import (
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// The mnemonic and the syntax of each type are in internal/rdata/types.go. A type
// needs no constant here to be usable.

// A Type is a DNS record type. Any number is usable, not only the named ones.
type Type uint16

// The common record types. [ParseType] knows the others.
const (
	A     Type = 1
	NS    Type = 2
	CNAME Type = 5
	SOA   Type = 6
	PTR   Type = 12
	MX    Type = 15
	TXT   Type = 16
	AAAA  Type = 28
	SRV   Type = 33
	NAPTR Type = 35
	DNAME Type = 39
	DS    Type = 43
	SSHFP Type = 44
	TLSA  Type = 52
	SVCB  Type = 64
	HTTPS Type = 65
	SPF   Type = 99
	CAA   Type = 257
)

// ParseType reads a mnemonic such as "AAAA", in any case, or the form "TYPE28".
func ParseType(s string) (Type, error) {
	t, ok := rdata.ParseType(s)
	if !ok {
		return 0, fmt.Errorf("unknown record type %q", s)
	}
	return Type(t), nil
}

// String returns the type's mnemonic, or "TYPE" and its number.
func (t Type) String() string { return rdata.TypeString(uint16(t)) }

// MarshalText implements [encoding.TextMarshaler].
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

func (t Type) isAddress() bool { return t == A || t == AAAA }

// isData excludes the types that exist only in messages (RFC 6895, 3.1).
func (t Type) isData() bool {
	const opt = 41
	return t != 0 && t != opt && (t < 128 || t > 255)
}

// isSignerMade reports whether the zone's server creates and refreshes the key's set itself.
func (k Key) isSignerMade(zone Name) bool {
	const (
		rrsig, nsec, dnskey, nsec3, nsec3param = 46, 47, 48, 50, 51
		cds, cdnskey, zonemd, bindSigningState = 59, 60, 63, 65534
	)
	switch k.Type {
	case rrsig, nsec, dnskey, nsec3, nsec3param, zonemd, bindSigningState:
		return true
	case cds, cdnskey:
		return k.Name == zone // elsewhere they speak for another zone (RFC 9615)
	}
	return false
}
