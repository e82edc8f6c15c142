package route53test

import (
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const maxValuesPerSet = 400

// batch plays a request's changes on a draft. Like Route 53 it carries on past
// a bad change, to report every problem at once.
type batch struct {
	*draft
	account  map[string]*zone
	problems []string
}

type step struct {
	action types.ChangeAction
	*record
}

func (b *batch) report(problem string) {
	if problem != "" {
		b.problems = append(b.problems, problem)
	}
}

func (b *batch) run(changes []types.Change) {
	steps := b.parse(changes)
	for _, s := range steps {
		if s.action == types.ChangeActionUpsert {
			b.remove(s.key)
		}
	}
	for _, s := range steps {
		if s.action == types.ChangeActionDelete {
			b.delete(s.record)
		} else {
			b.create(s)
		}
	}
	b.checkLoops(steps)
	// A failed create leaves a gap in the result that is not the sender's doing.
	if len(b.problems) == 0 {
		b.checkResult(steps)
	}
}

// parse returns the changes that name a usable key in the zone, and that do not
// repeat a key other than to create what was deleted.
func (b *batch) parse(changes []types.Change) []step {
	steps := make([]step, 0, len(changes))
	last := make(map[key]types.ChangeAction, len(changes))
	for _, c := range changes {
		r, problem := newRecord(*c.ResourceRecordSet)
		if problem != "" {
			b.report(problem)
			continue
		}
		before, repeated := last[r.key]
		switch {
		case !r.name.within(b.zone.apex):
			b.report(fmt.Sprintf("RRSet with DNS name %s is not permitted in zone %s", r.name, b.zone.apex))
		case repeated && (before != types.ChangeActionDelete || c.Action != types.ChangeActionCreate):
			b.report(fmt.Sprintf("The request contains an invalid set of changes for a resource record set '%s %s'", r.typ, r.name))
		default:
			last[r.key] = c.Action
			steps = append(steps, step{c.Action, r})
		}
	}
	return steps
}

func (b *batch) delete(r *record) {
	switch stored := find(b.at(r.name), r.key); {
	case stored == nil:
		b.report(fmt.Sprintf("Tried to delete resource record set %s but it was not found", r.key))
	case !r.deletes(stored):
		b.report(fmt.Sprintf("Tried to delete resource record set %s but the values provided do not match the current values", r.key))
	default:
		b.remove(r.key)
	}
}

func (b *batch) create(s step) {
	r, known := s.record, len(b.problems)
	old := find(b.zone.names[r.name], r.key)
	b.checkValues(r)
	b.report(b.checkPlace(r))
	b.report(b.checkTarget(r))
	switch {
	case find(b.at(r.name), r.key) != nil:
		b.report(fmt.Sprintf("Tried to create resource record set %s but it already exists", r.key))
	case s.action == types.ChangeActionUpsert && old != nil && old.route().policy != r.route().policy:
		b.report(policyClash(r))
	default:
		b.report(checkRouting(r, b.members(r.group)))
	}
	if len(b.problems) > known {
		return
	}
	if old != nil && r.respells(old) {
		r = old
	}
	b.put(r)
}

func (b *batch) checkValues(r *record) {
	values := r.set.ResourceRecords
	if len(values) > maxValuesPerSet {
		b.report(fmt.Sprintf("Cannot have more than %d records in a RRSet.", maxValuesPerSet))
	}
	if len(values) > 1 && (r.typ == types.RRTypeCname || r.typ == types.RRTypeSoa) {
		b.report(b.notPermitted(r.group, "as it has more than one resource record"))
	}
	seen := make(map[string]bool, len(values))
	for _, rr := range values {
		value := aws.ToString(rr.Value)
		switch meaning, flaw := parseValue(r.typ, value); {
		case flaw != "":
			b.report("Invalid Resource Record: " + flaw.in(value))
		case seen[meaning]:
			b.report(fmt.Sprintf("Duplicate Resource Record: '%s'", value))
		default:
			seen[meaning] = true
		}
	}
}

const needsSOA = "A HostedZone must contain exactly one SOA record."

// checkPlace says why r's type cannot stand at its name.
func (b *batch) checkPlace(r *record) string {
	isCNAME := r.typ == types.RRTypeCname
	cnames := len(b.members(group{r.name, types.RRTypeCname}))
	switch {
	case isCNAME && r.name == b.zone.apex:
		return b.notPermitted(r.group, "at apex")
	case isCNAME && len(b.at(r.name)) > cnames:
		return b.notPermitted(r.group, "as it conflicts with other records with the same DNS name")
	case !isCNAME && cnames > 0:
		return b.notPermitted(r.group, "because a conflicting RRSet of type CNAME with the same DNS name already exists")
	case r.typ == types.RRTypeNs && r.name.isWildcard():
		return b.notPermitted(r.group, "as a wildcard")
	case r.typ == types.RRTypeSoa && r.name != b.zone.apex:
		return needsSOA
	}
	return ""
}

// checkTarget says why r cannot be the alias that it is.
func (b *batch) checkTarget(r *record) string {
	alias := r.set.AliasTarget
	if alias == nil {
		return ""
	}
	if r.typ == types.RRTypeNs || r.typ == types.RRTypeSoa {
		return b.notPermitted(r.group, "as an alias")
	}
	text, zoneID := aws.ToString(alias.DNSName), aws.ToString(alias.HostedZoneId)
	target, flaw := parseName(text)
	home := b.account[zoneID]
	var reason string
	switch {
	case flaw != "":
		return flaw.in(text)
	case home == nil:
		return "" // A load balancer or the like, which is taken on trust.
	case !target.within(home.apex):
		reason = "the alias target name does not lie within the target zone"
	case home == b.zone && target == r.name:
		return loopThrough(r.group)
	case home != b.zone || len(b.members(group{target, r.typ})) == 0:
		reason = "that target was not found"
	default:
		return ""
	}
	return fmt.Sprintf("Tried to create an alias that targets %s, type %s in zone %s, but %s", target, r.typ, zoneID, reason)
}

func (b *batch) notPermitted(g group, why string) string {
	return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted %s in zone %s", g.typ, g.name, why, b.zone.apex)
}

func loopThrough(g group) string {
	return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted as it creates a CNAME or alias loop in the zone.", g.typ, g.name)
}

// checkLoops blames the written sets that lie on a loop.
func (b *batch) checkLoops(steps []step) {
	search := loopSearch{batch: b, depth: map[group]int{}, looped: map[group]bool{}}
	for _, s := range steps {
		if _, ok := b.leadsTo(s.record); !ok || s.action == types.ChangeActionDelete {
			continue
		}
		search.visit(s.group)
		if search.looped[s.group] {
			delete(search.looped, s.group)
			b.report(loopThrough(s.group))
		}
	}
}

// One loopSearch serves a whole batch, so a long chain is walked once.
type loopSearch struct {
	batch  *batch
	path   []group
	depth  map[group]int // 1 + the position on path, or finished
	looped map[group]bool
}

func (s *loopSearch) visit(g group) {
	const finished = -1
	if at := s.depth[g]; at > 0 {
		for _, member := range s.path[at-1:] {
			s.looped[member] = true
		}
	}
	if s.depth[g] != 0 {
		return
	}
	s.path = append(s.path, g)
	s.depth[g] = len(s.path)
	for _, r := range s.batch.members(g) {
		if next, ok := s.batch.leadsTo(r); ok {
			s.visit(next)
		}
	}
	s.path = s.path[:len(s.path)-1]
	s.depth[g] = finished
}

// leadsTo returns where a CNAME or an alias within the zone points.
func (b *batch) leadsTo(r *record) (group, bool) {
	if r.typ == types.RRTypeCname && len(r.set.ResourceRecords) > 0 {
		target, flaw := parseName(aws.ToString(r.set.ResourceRecords[0].Value))
		return group{target, r.typ}, flaw == ""
	}
	return r.aliasIn(b.zone.opts.ID)
}

// checkResult holds the rules that a batch may break on its way.
func (b *batch) checkResult(steps []step) {
	z := b.zone
	var emptied []group
	for _, s := range steps {
		if len(b.members(s.group)) == 0 && !slices.Contains(emptied, s.group) {
			emptied = append(emptied, s.group)
		}
	}
	for _, g := range emptied {
		switch {
		case g == group{z.apex, types.RRTypeNs}:
			b.report("A HostedZone must contain at least one NS record for the zone itself.")
		case g == group{z.apex, types.RRTypeSoa}:
			b.report(needsSOA)
		case z.opts.AliasTargetCheck && z.aliases[g]+b.aliases[g] > 0:
			b.report(fmt.Sprintf("Tried to delete resource record set %s but an alias targets it (ALIAS_TARGET_CHECK)", key{group: g}))
		}
	}
	if b.grown > 0 && z.size+b.grown > z.opts.MaxSets {
		b.report("Exceeded limit MAX_RRSETS_BY_ZONE for zone: " + z.opts.ID)
	}
}
