package rdata

import (
	"errors"
	"fmt"

	"github.com/miekg/dns"
)

// checkMeaning catches well-formed text that a server would refuse, along with
// the rest of its request and without saying why.
func checkMeaning(t uint16, rdata []byte) error {
	switch t {
	case dns.TypeDS, dns.TypeCDS, dns.TypeDLV, dns.TypeTA:
		return checkDigest(rdata[3], len(rdata)-4, []int{dns.SHA1: 20, dns.SHA256: 32, dns.SHA384: 48})
	case dns.TypeSSHFP:
		return checkDigest(rdata[1], len(rdata)-2, []int{1: 20, 2: 32})
	case dns.TypeZONEMD:
		return checkDigest(rdata[5], len(rdata)-6, []int{dns.ZoneMDHashAlgSHA384: 48, dns.ZoneMDHashAlgSHA512: 64})
	case dns.TypeNSEC3:
		return checkDigest(rdata[0], int(skipString(rdata[4:])[0]), []int{dns.SHA1: 20})
	case dns.TypeNAPTR:
		rest := skipString(skipString(rdata[4:]))
		return checkSubstitution(rest[1 : 1+int(rest[0])])
	}
	return nil
}

func skipString(b []byte) []byte { return b[1+int(b[0]):] }

// checkDigest finds a digest that lost or gained digits when it was pasted.
// sizes is indexed by hash, and is 0 where any size will do.
func checkDigest(hash byte, size int, sizes []int) error {
	if int(hash) < len(sizes) && sizes[hash] != 0 && sizes[hash] != size {
		return fmt.Errorf("a digest of type %d has %d bytes, not %d", hash, sizes[hash], size)
	}
	return nil
}

// checkSubstitution checks the outline of a NAPTR regexp (RFC 3402).
func checkSubstitution(expr []byte) error {
	delimiters := 0
	for i := 0; i < len(expr); i++ {
		switch expr[i] {
		case '\\':
			i++
		case expr[0]:
			delimiters++
		}
	}
	if len(expr) > 0 && delimiters != 3 {
		return errors.New("bad regexp: want the form !pattern!replacement! or nothing")
	}
	return nil
}
