package rfc2136test

import (
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// maxAliases bounds a chain of aliases that grows without ever repeating.
const maxAliases = 16

// response is the outcome of a request, before it is cut into messages.
type response struct {
	rcode                         int
	authoritative                 bool
	answer, authority, additional []record
}

// query is the algorithm of RFC 1034, 4.3.2, with DNAME (RFC 6672).
func (z *zone) query(name string, qtype uint16) response {
	if !z.contains(name) {
		return response{rcode: dns.RcodeRefused}
	}
	res := response{authoritative: true}
	var seen []string
	for name != "" && z.contains(name) && !slices.Contains(seen, name) && len(seen) < maxAliases {
		seen = append(seen, name)
		name = z.lookup(&res, name, qtype)
	}
	return res
}

// lookup adds to res what the zone says of name. If that is an alias, it
// returns the name to go on with.
func (z *zone) lookup(res *response, name string, qtype uint16) string {
	source := name
	for _, step := range z.path(name) {
		if !z.exists(step) {
			source = "*." + parent(step)
			break
		}
		// The DS of a delegation belongs to the parent.
		if ns := z.get(setKey{step, dns.TypeNS}); ns != nil && step != z.apex && (step != name || qtype != dns.TypeDS) {
			z.refer(res, ns)
			return ""
		}
		if dname := z.get(setKey{step, dns.TypeDNAME}); dname != nil && step != name {
			return redirect(res, name, dname[0])
		}
	}
	return z.answerFrom(res, source, name, qtype)
}

// answerFrom answers for name with the records at source, which may be a wildcard.
func (z *zone) answerFrom(res *response, source, name string, qtype uint16) (next string) {
	before := len(res.answer)
	if cname := z.get(setKey{source, dns.TypeCNAME}); cname != nil && qtype != dns.TypeCNAME && qtype != dns.TypeANY && !mayAccompanyCNAME(qtype) {
		qtype, next = dns.TypeCNAME, cname[0].target()
	}
	for _, set := range z.nodes[source] {
		for _, r := range set {
			if qtype == r.rtype || qtype == dns.TypeANY {
				r.name = name
				res.answer = append(res.answer, r)
			}
		}
	}
	if len(res.answer) == before {
		soa := z.soa()
		soa.ttl = min(soa.ttl, soa.soaField(soaMinimum))
		res.authority = []record{soa}
		if !z.exists(source) {
			res.rcode = dns.RcodeNameError
		}
	}
	return next
}

// path lists the names from the apex down to name.
func (z *zone) path(name string) []string {
	path := []string{name}
	for len(name) > len(z.apex) {
		name = parent(name)
		path = append(path, name)
	}
	slices.Reverse(path)
	return path
}

func (z *zone) refer(res *response, ns rrset) {
	res.authoritative = len(res.answer) > 0
	res.authority = ns
	for _, r := range ns {
		res.additional = append(res.additional, z.get(setKey{r.target(), dns.TypeA})...)
		res.additional = append(res.additional, z.get(setKey{r.target(), dns.TypeAAAA})...)
	}
}

// redirect answers with a DNAME and the CNAME that it implies for name.
func redirect(res *response, name string, dname record) string {
	res.answer = append(res.answer, dname)
	target := strings.TrimSuffix(name, dname.name) + strings.TrimPrefix(dname.target(), ".")
	cname, err := fromParsed(&dns.CNAME{
		Hdr:    dns.RR_Header{Name: name, Rrtype: dns.TypeCNAME, Class: dns.ClassINET, Ttl: dname.ttl},
		Target: target,
	})
	if err != nil { // the new name is too long
		res.rcode = dns.RcodeYXDomain
		return ""
	}
	res.answer = append(res.answer, cname)
	return target
}
