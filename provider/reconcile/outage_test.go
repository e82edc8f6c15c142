package reconcile

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var errDown = errors.New("down")

func minutes(failures int) time.Duration { return time.Duration(failures) * time.Minute }

func TestABacklogThatFailsAgainGoesInHalves(t *testing.T) {
	var o outage
	for i := range 41 {
		o.add(changeset.MustParseName(fmt.Sprint(i, ".example.com")), false)
	}
	o.begin(errDown, 41, minutes)
	for _, want := range []int{40, 20, 10} {
		probe := o.take()
		assert.Len(t, probe, 1, "a paused zone is tried with one name")
		o.noteAnswer()
		part := o.take()
		assert.Len(t, part, want)
		o.begin(errDown, len(part), minutes)
		for _, name := range part {
			o.add(name, true)
		}
	}
}

func TestAPauseGoesOnGrowingWithNothingToTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var o outage
		for failures := 1; failures <= 3; failures++ {
			o.begin(errDown, 1, minutes)
			assert.Equal(t, minutes(failures), time.Until(o.resumeAt))
			time.Sleep(minutes(failures))
			assert.Empty(t, o.take())
		}
	})
}
