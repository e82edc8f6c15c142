package changeset

// Without its options nobody can read external-dns' registry for certain, but its records are
// easy to spot. What they seem to be for is neither pruned nor adopted. A wrong guess leaves a
// set alone, and says why.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/externaldns"
)

// externalDNSClaims has the registry's records by the name that each seems to be for.
type externalDNSClaims map[Name][]*RRSet

// isExternalDNSRecord reports whether s, which may be nil, is a record of the registry.
func (s *RRSet) isExternalDNSRecord() bool {
	if s == nil || s.typ != TXT || !strings.Contains(s.rdata, externaldns.Heritage) && !externaldns.IsForAddresses(s.name.text) {
		return false
	}
	return slices.ContainsFunc(s.Texts(), func(text string) bool {
		_, isRecord := externaldns.ParseText(text)
		return isRecord || externaldns.MayBeEncrypted(s.name.text, text)
	})
}

func (pl *planner) findExternalDNSClaims() externalDNSClaims {
	isData := func(s *slot) bool { return s.live != nil && !s.live.isExternalDNSRecord() }
	claims := externalDNSClaims{}
	for i := range pl.slots.all {
		record := pl.slots.all[i].live
		if !record.isExternalDNSRecord() {
			continue
		}
		claim := func(names ...string) (found bool) {
			likeliest := slices.IndexFunc(names, func(name string) bool { return slices.ContainsFunc(pl.slots.at(Name{name}), isData) })
			if likeliest >= 0 {
				claims[Name{names[likeliest]}] = append(claims[Name{names[likeliest]}], record)
			}
			return likeliest >= 0
		}
		if !claim(externaldns.Subjects(record.name.text)...) {
			claim(externaldns.DashlessSubjects(record.name.text)...)
			claim("*." + record.name.Parent().text) // any word may stand for the star
		}
	}
	for _, records := range claims {
		slices.SortFunc(records, func(a, b *RRSet) int { return a.Key().Compare(b.Key()) })
	}
	return claims
}

// whyExternalDNS returns an [ErrExternalDNS] if the slot's live set is a record of the
// registry, or one seems to be for it.
func (pl *planner) whyExternalDNS(s *slot) error {
	if s.live.isExternalDNSRecord() {
		return fmt.Errorf("%w, as a record of its registry", ErrExternalDNS)
	}
	if pl.externalDNS == nil {
		pl.externalDNS = pl.findExternalDNSClaims()
	}
	key := s.key()
	for _, record := range pl.externalDNS[key.Name] {
		// An "a" in the name itself, as in us-east-a, states no type.
		statesType := externaldns.IsForAddresses(record.name.text) && !externaldns.IsForAddresses(key.Name.text)
		if !statesType || key.Type.isAddress() || key.Type == CNAME {
			return fmt.Errorf("%w, by its record %s", ErrExternalDNS, record.Key())
		}
	}
	return nil
}

// checkNotExternalDNS is for a slot without a marker that is about to be adopted. Both tools
// would then manage it, and each undo the other's work.
func (pl *planner) checkNotExternalDNS(s *slot) error {
	if s.live == nil {
		return nil
	}
	if err := pl.whyExternalDNS(s); err != nil {
		return holdf(ErrNotOwned, "%w; take it over from that registry, or delete that record first", err)
	}
	return nil
}
