package provider

import "fmt"

// A zone that refuses everything, as when a permission is missing, looks like a
// plan of bad records, and would cost a request for each. So after enough refusals
// in a row a few single items, from all over the plan, test the zone itself.

const (
	// refusalsToConvince in a row, the probes included, mean that the zone is at
	// fault. One bad record in 1,000 can cause 11, and the probes are never fewer
	// than leastProbes.
	refusalsToConvince = 21
	leastProbes        = 8
	// Once a part of a refused batch has landed, many bad records are the likelier
	// cause, and it takes this many refused alone to suspect the zone.
	aloneAfterLanding = 64
)

// suspicion is the evidence that the whole zone is at fault.
type suspicion struct {
	// These count the refusals of one kind since a write last landed.
	kind            error
	refusals, alone int
	probed          bool
	partLanded      bool
}

func (s *suspicion) landed(inSearch bool) {
	*s = suspicion{partLanded: s.partLanded || inSearch}
}

func (s *suspicion) isLike(refusal error) bool { return s.kind != nil && isKind(refusal, s.kind) }

func (s *suspicion) count(refusal error) {
	if !s.isLike(refusal) {
		*s = suspicion{kind: classified(refusal).Kind, partLanded: s.partLanded}
	}
	s.refusals++
}

// refused counts a refusal, and returns how many probes it calls for.
func (s *suspicion) refused(refusal error, alone bool) (probes int) {
	s.count(refusal)
	// One bad record explains every refusal up to its own, and none after that.
	needed := 1
	if s.partLanded {
		needed = aloneAfterLanding
	}
	suspicious := s.alone >= needed && !s.probed && mayBeTheZone(refusal)
	if alone {
		s.alone++
	}
	if !suspicious {
		return 0
	}
	s.probed = true
	return max(refusalsToConvince-s.refusals, leastProbes)
}

// mayBeTheZone excludes the kinds of refusal that say nothing of other records.
func mayBeTheZone(refusal error) bool {
	return !isKind(refusal, ErrConflict) && !isKind(refusal, ErrTooLarge) && !isKind(refusal, ErrZoneFull)
}

func zoneRefusesAll(last error) error {
	return fmt.Errorf("the zone seems to refuse all changes, as it refused each single one that was tried: %w", last)
}
