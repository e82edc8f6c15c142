package reconcile_test

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

var www = a("www", 0).Key().Name

// restartedOn returns a reconciler that is not ready, for a zone in which an earlier one
// has left the address 1 of the source a, and that of b.
func restartedOn(t *testing.T, o *reconcile.Options, addressOfB int) (running, *watched) {
	z := inMemory(t, nil)
	r := start(t, me, o, z.client)
	r.Set("a", a("www", 1))
	r.Set("b", a("www", addressOfB))
	r.Ready()
	r.requireSynced("a", "b")
	r.stop()
	z.takeWrites()
	return start(t, me, o, z.client), z
}

func TestAKeptSourcesValuesStayInAMergedSet(t *testing.T) {
	for title, names := range map[string][]changeset.Name{"by name": {www}, "without names": nil} {
		synctest.Test(t, func(t *testing.T) {
			r, z := restartedOn(t, merging, 2)
			r.Set("a", a("www", 1))
			r.Keep("b", names...)
			r.Ready()
			r.requireSynced("a")
			assert.Empty(t, z.takeWrites(), title)
			assert.Equal(t, 1, r.Stats()[0].Kept, title)

			r.Set("a", a("www", 3))
			r.requireSynced("a")
			assert.Equal(t, []string{"www A 10.0.0.2,10.0.0.3"}, z.records(), title)

			r.Remove("a")
			r.requireSynced("a")
			r.Resync()
			r.Set("c", record("www", changeset.TXT, `"x"`))
			elapse(time.Hour)
			assert.Equal(t, []string{"www A 10.0.0.2", `www TXT "x"`}, z.records(), title)

			r.Set("a", a("www", 4))
			r.requireSynced("a")
			assert.Contains(t, z.records(), "www A 10.0.0.2,10.0.0.4", title)

			r.Set("b", a("other", 2))
			elapse(time.Minute)
			assert.Contains(t, z.records(), "www A 10.0.0.4", title)
			assert.Zero(t, r.Stats()[0].Kept, title)
		})
	}
}

func TestWhichValuesOutliveARestart(t *testing.T) {
	for title, c := range map[string]struct {
		before func(running)
		want   string
	}{
		"none, without a Keep":      {func(r running) { r.Set("a", a("www", 3)) }, "www A 10.0.0.3"},
		"none, for another name":    {func(r running) { r.Set("a", a("www", 3)); r.Keep("b", zone) }, "www A 10.0.0.3"},
		"not those given up since":  {func(r running) { r.Set("a", a("www", 1)); r.Set("a", a("www", 3)); r.Keep("b", www) }, "www A 10.0.0.2,10.0.0.3"},
		"not a removed source's":    {func(r running) { r.Set("a", a("www", 1)); r.Remove("a"); r.Keep("b", www) }, "www A 10.0.0.2"},
		"those of a refused source": {func(r running) { r.Set("a", a("www", 1)); r.Set("b", record("www", changeset.A, "10.66.0.1")) }, "www A 10.0.0.1,10.0.0.2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, z := restartedOn(t, merging, 2)
			z.refuse(rejectBadValues)
			c.before(r)
			r.Ready()
			r.requireSynced("a")
			elapse(time.Hour)
			assert.Equal(t, []string{c.want}, z.records(), title)
		})
	}
}

func TestAKeptSourceThatIsRemovedWaitsForItsValuesToGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, z := restartedOn(t, merging, 2)
		r.Set("a", a("www", 1))
		r.Keep("b", www)
		r.Ready()
		r.requireSynced("a")

		z.failWrites(io.ErrUnexpectedEOF)
		r.Remove("b")
		assert.Equal(t, reconcile.Failed, r.wait("b").State)
		assert.Equal(t, reconcile.Synced, r.Status("a").State)
		z.refuse(nil)
		elapse(period)
		r.requireSynced("a", "b")
		assert.Equal(t, []string{"www A 10.0.0.1"}, z.records())
	})
}

func TestASetThatAKeptSourceMayShareOutlivesTheOtherSource(t *testing.T) {
	for _, o := range []*reconcile.Options{nil, merging} {
		synctest.Test(t, func(t *testing.T) {
			r, z := restartedOn(t, o, 1)
			r.Set("a", a("www", 1))
			r.Keep("b", www)
			r.Ready()
			r.requireSynced("a")
			r.Remove("a")
			r.requireSynced("a")
			elapse(time.Hour)
			assert.Equal(t, []string{"www A 10.0.0.1"}, z.records())

			r.Remove("b")
			r.requireSynced("b")
			assert.Empty(t, z.Sets())
		})
	}
}
