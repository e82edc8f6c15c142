package sched

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// An event moves the world on by one step.
type event func(w *world, o *Offer)

// next waits until the zone wants something done.
func (w *world) next() Step {
	for {
		step := w.advance()
		if step.MayWrite || len(step.Reads) > 0 {
			return step
		}
		require.NotZero(w.t, step.Wake)
		w.setTime(step.Wake)
	}
}

func starts(w *world, _ *Offer) { w.next(); w.start() }

func gets(reply Reply) event {
	return func(w *world, _ *Offer) {
		require.True(w.t, w.next().MayWrite)
		w.zone.Ended(w.start(), reply)
	}
}

func reading(err error, sets ...changeset.RRSet) event {
	return func(w *world, _ *Offer) {
		w.put(sets...)
		w.readErr = err
		reads := w.next().Reads
		require.NotEmpty(w.t, reads)
		w.read(reads)
	}
}

func withdrawn(w *world, o *Offer) { w.zone.End(o, a("h0000").Key(), Withdrawn, errSays) }

func times(n int, events ...event) event {
	return func(w *world, o *Offer) {
		for range n {
			for _, e := range events {
				e(w, o)
			}
		}
	}
}

// describe names the states of o's groups, or their outcomes once they are done, and the zone's state.
func (w *world) describe(o *Offer) string {
	w.advance()
	var words []string
	for i := range o.groups {
		g := &o.groups[i]
		word := []string{"untried", "suspect", "in-flight", "in-doubt", "parked", ""}[g.state]
		if r := w.last[g.keys[0]]; g.isDone() {
			word = []string{"applied", "rejected", "stale", "undelivered", "skipped", "withdrawn"}[r.Outcome]
			if r.Doubt != nil {
				word = "unknown"
			}
		}
		words = append(words, word)
	}
	switch {
	case w.zone.health.attempts.Total() > 0 || w.zone.health.outage != nil:
		words = append(words, "| paused")
	case w.zone.refusing.cause != nil:
		words = append(words, "| refusing")
	}
	return strings.Join(words, " ")
}

func TestTransitions(t *testing.T) {
	type events = []event
	first, second := a("h0000"), a("h0001")
	theirs := changeset.Must(changeset.New("h0000.example.com", changeset.A, 60, "192.0.2.9"))
	lands, lost, refused := gets(Reply{}), gets(answer(Lost)), gets(answer(Refused))
	naming := gets(Reply{Class: Refused, Err: errSays, Blame: map[changeset.Key]Reply{first.Key(): answer(Refused)}})
	passing := gets(Reply{Class: Refused, Err: errSays, Transient: true})
	ignored := gets(Reply{Unconfirmed: []changeset.Key{first.Key()}})
	for title, c := range map[string]struct {
		terms  Terms
		groups int
		events events
		want   string
	}{
		"an offer":                  {groups: 2, want: "untried untried"},
		"its turn":                  {groups: 2, events: events{starts}, want: "in-flight in-flight"},
		"it lands":                  {groups: 2, events: events{lands}, want: "applied applied"},
		"throttled":                 {groups: 2, events: events{times(19, gets(answer(Throttled)))}, want: "untried untried | paused"},
		"throttled for good":        {groups: 1, events: events{times(20, gets(answer(Throttled)))}, want: "undelivered | paused"},
		"unreachable for good":      {groups: 1, events: events{times(5, gets(answer(Unreachable)))}, want: "undelivered | paused"},
		"the same, while it stands": {terms: stands, groups: 1, events: events{times(9, gets(answer(Unreachable)))}, want: "untried | paused"},
		"unusable":                  {groups: 1, events: events{gets(answer(Unusable))}, want: "undelivered | paused"},
		"an answer ends the pause":  {groups: 1, events: events{gets(answer(Throttled)), refused}, want: "rejected"},

		"lost":                          {groups: 2, events: events{lost}, want: "in-doubt in-doubt | paused"},
		"and seen to have landed":       {groups: 2, events: events{lost, reading(nil, first, second)}, want: "applied applied"},
		"and not seen":                  {groups: 2, events: events{lost, reading(nil)}, want: "untried untried | paused"},
		"and not read":                  {groups: 1, events: events{lost, reading(errSays)}, want: "untried | paused"},
		"and overtaken":                 {groups: 2, events: events{lost, reading(nil, theirs)}, want: "unknown untried | paused"},
		"and then refused":              {groups: 1, events: events{lost, reading(nil), refused}, want: "unknown"},
		"and met by its own copy":       {groups: 2, events: events{lost, reading(nil), gets(answer(Conflict)), reading(nil, first, second)}, want: "applied applied"},
		"lost for good":                 {groups: 2, events: events{times(5, lost, reading(nil))}, want: "unknown unknown | paused"},
		"lost alone, while it stands":   {terms: stands, groups: 1, events: events{times(5, lost, reading(nil))}, want: "parked | paused"},
		"accepted, and perhaps ignored": {groups: 2, events: events{ignored}, want: "in-doubt applied"},
		"and served after a while":      {groups: 1, events: events{ignored, reading(nil), reading(nil, first)}, want: "applied"},
		"and never served":              {groups: 1, events: events{ignored, times(4, reading(nil))}, want: "unknown"},

		"refused among others":       {groups: 2, events: events{refused}, want: "suspect suspect"},
		"and then alone":             {groups: 2, events: events{refused, refused}, want: "rejected suspect"},
		"refused by name":            {groups: 2, events: events{naming}, want: "rejected untried"},
		"refused while it stands":    {terms: stands, groups: 2, events: events{naming}, want: "parked untried"},
		"and tried again":            {terms: stands, groups: 1, events: events{refused, starts}, want: "in-flight"},
		"a refusal that may pass":    {groups: 1, events: events{times(2, passing)}, want: "untried"},
		"and does not":               {groups: 1, events: events{times(3, passing)}, want: "rejected"},
		"too large":                  {groups: 2, events: events{gets(answer(TooLarge)), starts}, want: "in-flight untried"},
		"a conflict":                 {groups: 1, events: events{gets(answer(Conflict))}, want: "stale"},
		"a conflict with a snapshot": {terms: stands, groups: 1, events: events{gets(answer(Conflict))}, want: "in-doubt"},
		"which is then read":         {terms: stands, groups: 1, events: events{gets(answer(Conflict)), reading(nil, theirs)}, want: "stale"},

		"withdrawn":                   {groups: 2, events: events{withdrawn}, want: "withdrawn untried"},
		"withdrawn in flight":         {groups: 1, events: events{starts, withdrawn}, want: "in-flight"},
		"withdrawn while parked":      {terms: stands, groups: 1, events: events{refused, withdrawn}, want: "withdrawn"},
		"withdrawn, and not read":     {terms: stands, groups: 1, events: events{lost, withdrawn, reading(errSays)}, want: "in-doubt | paused"},
		"withdrawn, and read at last": {terms: stands, groups: 1, events: events{lost, withdrawn, reading(errSays), reading(nil)}, want: "unknown | paused"},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, 0, 100)
			o := w.offer(c.terms, hosts("h", c.groups))
			times(1, c.events...)(w, o)
			assert.Equal(t, c.want, w.describe(o))
		})
	}
}

func TestAZoneIsRefusingUntilAWriteLands(t *testing.T) {
	w := newWorld(t, 0, 100)
	w.refuse("", answer(Refused))
	w.offer(stands, hosts("h", 300))
	w.run(0)
	assert.Len(t, w.sizes(), 21+1, "and the first retry")
	assert.Contains(t, w.describe(w.offer(stands, hosts("new", 3))), "| refusing")
	w.run(time.Minute)
	assert.NotContains(t, w.sizes(), 3, "new work goes singly")

	w.fate = nil
	w.run(time.Minute)
	assert.Len(t, w.live, 303-w.count(Rejected))
	assert.LessOrEqual(t, len(w.sizes()), 8, "one lands, and the others go in batches")
	assert.Equal(t, "untried", w.describe(w.offer(stands, hosts("later", 1))))
}

func TestAPauseGrowsAndIsForgotten(t *testing.T) {
	w := newWorld(t, 0, 100)
	w.refuse("", answer(Unreachable))
	o := w.offer(stands, hosts("h", 1))
	w.run(time.Hour)
	assert.InDelta(t, 25, len(w.sizes()), 5)
	assert.Equal(t, Undelivered, w.last[a("h0000").Key()].Outcome)

	hasty := w.offer(Terms{}, hosts("hasty", 1))
	assert.LessOrEqual(t, w.zone.ResumeAt(hasty).Sub(w.now), 20*time.Second, "a caller who waits keeps to the client's backoff")
	w.zone.Stop(hasty, errSays)
	w.zone.Stop(o, errSays)
	w.run(time.Hour)
	w.offer(Terms{}, hosts("later", 1))
	w.run(time.Second)
	assert.Len(t, w.sizes(), 3)
}

func TestARefusalIsRememberedUntilTheGroupChanges(t *testing.T) {
	w := newWorld(t, 0, 100)
	w.refuse("bad", answer(Refused))
	pass := func(terms Terms, bad changeset.RRSet) []int {
		clear(w.live)
		w.offer(terms, append(hosts("good", 3), bad))
		w.run(time.Second)
		return w.sizes()
	}
	searched := pass(repeats, a("bad"))
	assert.Equal(t, []int{3}, pass(repeats, a("bad")))
	assert.Equal(t, Skipped, w.last[a("bad").Key()].Outcome)
	assert.Equal(t, searched, pass(Terms{}, a("bad")), "a caller who does not repeat gets a try now")
	w.run(5 * time.Second)
	assert.ElementsMatch(t, []int{1, 3}, pass(repeats, a("bad")))
	assert.Equal(t, searched, pass(repeats, changeset.Must(changeset.New("bad.example.com", changeset.A, 60, "192.0.2.2"))))
}

func TestTheMemoryIsBounded(t *testing.T) {
	w := newWorld(t, 0, 1000)
	w.refuse("", answer(Refused))
	for _, prefix := range []string{"a", "b", "c", "d", "e", "f"} {
		w.offer(repeats, hosts(prefix, maxRemembered/3))
		w.run(time.Minute)
	}
	assert.LessOrEqual(t, len(w.zone.memory.byKey), maxRemembered*4/3)
}

func TestParkedGroupsTakeTurnsAtOnePace(t *testing.T) {
	w := newWorld(t, 0, 1000)
	w.refuse("", answer(Refused))
	w.offer(stands, hosts("h", 300))
	w.run(time.Hour)
	w.sizes()
	w.run(time.Hour)
	tries := map[changeset.Key]int{}
	for _, batch := range w.writes {
		tries[batch[0].Keys()[0]]++
	}
	assert.InDelta(t, 900, len(w.writes), 2)
	assert.Len(t, tries, 300)
}

func TestSearchesTakeTurnsWithEachOtherAndWithNewWork(t *testing.T) {
	w := newWorld(t, 0, 64)
	w.latency = time.Second
	w.refuse("bad", answer(Refused))
	w.offer(Terms{}, append(hosts("bad1-", 1), hosts("x", 63)...))
	w.offer(Terms{}, append(hosts("bad2-", 1), hosts("y", 63)...))
	w.offer(Terms{}, hosts("z", 3*64))
	w.run(8 * time.Second)
	assert.Equal(t, []int{64, 64, 32, 64, 32, 64, 16, 64, 16}, w.sizes())
}

func TestOffersAtOneNameNeverShareARequest(t *testing.T) {
	w := newWorld(t, 0, 100)
	alias := a("alias").WithObservation(changeset.Observation{DependsOn: []changeset.Key{a("h0000").Key()}})
	w.offer(Terms{}, hosts("h", 2))
	w.offer(Terms{}, []changeset.RRSet{alias})
	w.offer(Terms{}, hosts("other", 3))
	w.run(0)
	assert.Equal(t, []int{5, 1}, w.sizes())
}

func TestAFullZoneExchangesDeletionsForCreations(t *testing.T) {
	pairs := map[changeset.Key]changeset.Key{}
	for i, created := range hosts("0-new", 40) {
		pairs[hosts("a-old", 40)[i].Key()] = created.Key()
	}
	for title, terms := range map[string]Terms{"as planned": {}, "in pairs": {OnlyWith: pairs}} {
		w := newWorld(t, 0, 10)
		w.put(hosts("a-old", 40)...)
		w.quota = 40
		w.fate = func(changeset.Batch) (Reply, bool) {
			assert.Len(t, w.live, 40, title)
			return Reply{}, true
		}
		w.offer(terms, hosts("0-new", 45), hosts("a-old", 40)...)
		w.run(0)
		assert.Equal(t, [2]int{80, 5}, [2]int{w.count(Applied), w.count(Rejected)}, title)
		assert.LessOrEqual(t, len(w.writes), 1+8+3, title)
	}
}

// That happens when the new set's marker is there already.
func TestADeletionGoesWithACreationThatTakesLessRoomThanItLeaves(t *testing.T) {
	w, old, created := newWorld(t, 0, 10), a("a-old"), a("b-new")
	owned, err := changeset.Diff(zoneName, nil, []changeset.RRSet{old, created}, changeset.Policy{Owner: "me"})
	require.NoError(t, err)
	var live []changeset.RRSet
	for _, c := range slices.DeleteFunc(owned.Changes(), func(c changeset.Change) bool { return c.Key() == created.Key() }) {
		live = append(live, c.New())
	}
	w.put(live...)
	plan, err := changeset.Diff(zoneName, live, []changeset.RRSet{created}, changeset.Policy{Owner: "me", Prune: &changeset.Prune{Force: true}})
	require.NoError(t, err)
	batches, _ := changeset.Split(plan, w.zone.config.Sizer, nil)
	w.zone.Offer(NewOffer(batches, w.zone.config.Sizer, Terms{OnlyWith: map[changeset.Key]changeset.Key{old.Key(): created.Key()}}))
	w.run(0)
	assert.Equal(t, 2, w.count(Applied))
}

func TestRequestsGrowAgainOnASlowServer(t *testing.T) {
	w := newWorld(t, 0, 1000)
	w.latency = 2 * time.Second
	w.refuse("h0300", answer(Lost))
	w.offer(Terms{}, hosts("h", 3000))
	w.run(time.Hour)
	assert.Equal(t, 2999, w.count(Applied))
	assert.Less(t, len(w.writes), 60)
}

func TestAServerThatTakesNoSizeCostsARequestForEachGroup(t *testing.T) {
	w := newWorld(t, 0, 1000)
	w.refuse("", answer(TooLarge))
	w.offer(Terms{}, hosts("h", 256))
	w.run(0)
	assert.Len(t, w.writes, 8+256)
}

func TestASearchWaitsOutARefusalThatMayPass(t *testing.T) {
	w := newWorld(t, 0, 1000)
	passes := w.now.Add(300 * time.Millisecond)
	w.fate = func(changeset.Batch) (Reply, bool) {
		if w.now.Before(passes) {
			return Reply{Class: Refused, Err: errSays, Transient: true}, false
		}
		return Reply{}, true
	}
	w.offer(Terms{}, hosts("h", 100))
	w.run(time.Minute)
	assert.Equal(t, 100, w.count(Applied))
}

func TestAGroupIsNotParkedBeforeWhatItNeedsHasLanded(t *testing.T) {
	w := newWorld(t, 0, 100)
	alias := a("alias").WithObservation(changeset.Observation{DependsOn: []changeset.Key{a("target").Key()}})
	o := w.offer(stands, []changeset.RRSet{a("target"), alias})
	gets(Reply{Class: Refused, Err: errSays, Blame: map[changeset.Key]Reply{alias.Key(): answer(Refused)}})(w, o)
	assert.Equal(t, "untried rejected", w.describe(o))
}

func TestAnOutageIsNotHeldAgainstALoneChange(t *testing.T) {
	w := newWorld(t, 0, 100)
	w.refuse("", answer(Lost))
	patient := Terms{Backoff: Backoff{time.Hour, time.Hour}}
	w.offer(patient, hosts("h", 1))
	w.run(time.Minute)
	w.fate = nil
	w.offer(patient, hosts("h", 1))
	w.run(time.Minute)
	assert.Len(t, w.live, 1)
}
