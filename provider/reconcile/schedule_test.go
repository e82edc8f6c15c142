package reconcile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// refuseAll follows a schedule for n tries, each of which is refused. It returns them
// as "name@second".
func refuseAll(s *retrySchedule, start time.Time, n int) string {
	var tries []string
	for now := start; len(tries) < n; {
		next := alarm{now: now}
		names := s.take(&next)
		if len(names) == 0 && next.at.IsZero() {
			break
		}
		if len(names) == 0 {
			now = next.at
			continue
		}
		tries = append(tries, fmt.Sprintf("%s@%.0f", strings.TrimSuffix(names[0].String(), "."), now.Sub(start).Seconds()))
		s.pace.charge(1, now)
		s.add(names[0], true, now)
	}
	return strings.Join(tries, " ")
}

func TestRetrySchedule(t *testing.T) {
	for title, c := range map[string]struct {
		// These list names by single letters.
		refusedAlone, notTried, removed string
		otherRefusals                   int
		want                            string
	}{
		"nothing waits":                {want: ""},
		"one name goes by its backoff": {refusedAlone: "a", want: "a@10 a@30 a@70 a@150 a@230"},
		"untried names go first, the latest of them first": {
			refusedAlone: "a", notTried: "bc", want: "c@0 b@0 c@10 b@10 a@10",
		},
		"after a burst, many names go at the pace": {
			notTried: "abcdefghijkl", want: "l@0 k@0 j@0 i@0 h@0 g@0 f@0 e@0 d@0 c@4 b@8 a@12 l@16 k@20",
		},
		"other refusals slow them, but not for good": {
			notTried: "abc", otherRefusals: 100, want: "c@0 b@20 a@40 c@60",
		},
		"a name that is removed is not tried": {refusedAlone: "ab", removed: "a", want: "b@10 b@30"},
	} {
		now := time.Now()
		s := &retrySchedule{
			pace:    pace{interval: refusalInterval},
			backoff: func(failures int) time.Duration { return 5 * time.Second << min(failures, 4) },
		}
		for _, letter := range c.refusedAlone + c.notTried {
			s.add(changeset.MustParseName(string(letter)), strings.ContainsRune(c.refusedAlone, letter), now)
		}
		for _, letter := range c.removed {
			s.remove(changeset.MustParseName(string(letter)))
		}
		s.pace.charge(c.otherRefusals, now)
		assert.Equal(t, c.want, refuseAll(s, now, max(len(strings.Fields(c.want)), 1)), title)
	}
}

func TestALandingReleasesTheNamesThatMayBeGood(t *testing.T) {
	alone, behind := changeset.MustParseName("alone"), changeset.MustParseName("behind")
	for refusedAloneToo, want := range map[bool][]changeset.Name{false: {behind}, true: {behind, alone}} {
		s := &retrySchedule{backoff: func(int) time.Duration { return time.Hour }}
		s.add(alone, true, time.Now())
		s.add(behind, false, time.Now())
		assert.Equal(t, want, s.takeAll(refusedAloneToo))
		assert.Empty(t, s.takeAll(refusedAloneToo), "a name is in one pass at a time")
		s.putBack(behind)
		assert.Equal(t, []changeset.Name{behind}, s.takeAll(false))
	}
}
