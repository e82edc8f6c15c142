package changeset

// Gaps are what a file leaves unsaid. A reader attaches them to the sets that it returns, so
// that [Diff] does not take the file's silence for a wish. Equality ignores them.
type Gaps struct {
	// TTL says that the file gives the set none. A live set keeps its own, and only a new
	// one gets the set's.
	TTL bool
	// Attrs says that the file's form has no attributes or set identifiers. A live set keeps
	// its attributes. A prune spares the sets that have either, unless a desired set cannot
	// stand beside them, or some desired set comes from elsewhere.
	Attrs bool
	// Aliases, with Attrs, says that the form does state aliases that are not routed, so that a
	// prune deletes those that the file lacks.
	Aliases bool
	// Keys has the keys that the file mentions without stating their sets, each with the
	// reason. A prune spares them.
	Keys map[Key]string
	// CheckWhole, if not nil, is given the keys that a prune would delete. An error says that
	// the file may lack them by accident. Diff then returns it as an [ErrGuarded], unless
	// the prune is forced.
	CheckWhole func(deleted []Key) error
}

// Attach gives g to each of sets, in place of any gaps that it had.
func (g Gaps) Attach(sets []RRSet) {
	shared := &extra{gaps: &g} // a large file's sets would otherwise each need their own
	for i := range sets {
		if sets[i].extra == nil {
			sets[i].extra = shared
			continue
		}
		own := *sets[i].extra
		own.gaps = &g
		sets[i].extra = &own
	}
}

// HasTTL reports whether the set's TTL was stated. See [Gaps.TTL].
func (s RRSet) HasTTL() bool { return s.gaps() == nil || !s.gaps().TTL }

func (s *RRSet) gaps() *Gaps {
	if s.extra == nil {
		return nil
	}
	return s.extra.gaps
}

// gapsOf returns the distinct gaps of sets. Nil is among them if some set has none.
func gapsOf(sets []RRSet) map[*Gaps]bool {
	all := map[*Gaps]bool{}
	for i := range sets {
		if g := sets[i].gaps(); i == 0 || g != sets[i-1].gaps() {
			all[g] = true
		}
	}
	return all
}

// fillGaps returns s without its gaps, and with what live, which may be nil, has in them.
func (s *RRSet) fillGaps(live *RRSet) RRSet {
	set, g := *s, s.gaps()
	if g == nil {
		return set
	}
	set.extra = nil
	if e := *s.extra; e.setID != "" || e.attrs != nil || e.unparsed != nil || !e.observed.isZero() {
		e.gaps = nil
		set.extra = new(e)
	}
	if live == nil || live.isAlias() {
		return set
	}
	if g.TTL {
		set.ttl = live.ttl
	}
	if g.Attrs && live.extras().attrs != nil {
		set = set.inherit(*live, func(string) bool { return true })
	}
	return set
}
