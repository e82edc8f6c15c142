package reconcile_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

func sharing(owner string) changeset.Policy { return changeset.Policy{Owner: owner, Share: true} }

func TestAStatusShowsWhoseEachValueIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		blue, green := start(t, sharing("blue"), nil, z.client), start(t, sharing("green"), nil, clientOf(t, z.backend, &provider.Limiter{}))
		for n, r := range []running{blue, green} {
			r.Set("web", a("www", n))
			r.Ready()
		}
		elapse(2 * period)
		want := []changeset.Share{{Owner: "blue", Set: a("www", 0)}, {Owner: "green", Set: a("www", 1)}}
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(blue.Status("web").Shares))
	})
}

func TestAKeepDoesNotInheritAnotherOwnersValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, merge := inMemory(t, nil), &reconcile.Options{Merge: true}
		blue, green := start(t, sharing("blue"), merge, z.client), start(t, sharing("green"), nil, z.client)
		blue.Set("a", a("www", 1))
		blue.Set("b", a("www", 2))
		green.Set("c", a("www", 3))
		blue.Ready()
		green.Ready()
		elapse(time.Minute)
		blue.stop()

		blue = start(t, sharing("blue"), merge, z.client)
		blue.Set("a", a("www", 4))
		blue.Keep("b", a("www", 0).Key().Name)
		blue.Ready()
		blue.requireSynced("a")
		green.Remove("c")
		elapse(2 * period)
		assert.Equal(t, []string{"www A 10.0.0.1,10.0.0.2,10.0.0.4"}, z.records())
	})
}

func TestARenameOfManySharesPassesTheGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		blue, green := start(t, sharing("blue"), nil, z.client), start(t, sharing("green"), nil, z.client)
		green.Set("all", append(named("old", 0, 30), named("new", 0, 30)...)...)
		green.Ready()
		blue.Set("s", named("old", 0, 30)...)
		blue.Ready()
		elapse(time.Minute)
		blue.Set("s", named("new", 0, 30)...)
		elapse(time.Minute)
		blue.requireSynced("s")
		blue.Set("s", named("new", 0, 5)...)
		elapse(time.Hour)
		assert.Len(t, blue.Guarded(), 25)
	})
}
