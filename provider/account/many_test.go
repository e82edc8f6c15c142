package account_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func address(zone changeset.Name, host int, ip string) changeset.RRSet {
	return changeset.Must(changeset.New(fmt.Sprintf("h%d.%s", host, zone), changeset.A, 60, ip))
}

// estateOn has zones of 10 sets, but for one in a hundred, which has 1,000.
func estateOn(t *testing.T, server *route53test.Server, zones int) (desired []account.Desired) {
	t.Helper()
	for n := range zones {
		d := account.Desired{Zone: name(fmt.Sprintf("z%d.example", n)), Policy: changeset.Policy{Prune: &changeset.Prune{}}}
		id, sets := server.CreateZone(d.Zone.String(), &route53test.ZoneOptions{ID: fmt.Sprint("Z", n)}), 10
		if n%100 == 99 {
			sets = 1000
		}
		for host := range sets {
			d.Sets = append(d.Sets, address(d.Zone, host, "192.0.2.1"))
			fields, err := route53.ToSDK(d.Sets[host])
			require.NoError(t, err)
			require.NoError(t, server.Put(id, fields))
		}
		desired = append(desired, d)
	}
	return desired
}

func TestAnEstateTakesItsFloorOfRequests(t *testing.T) {
	for _, zones := range []int{400, 4000} {
		if testing.Short() && zones > 400 {
			continue
		}
		synctest.Test(t, func(t *testing.T) {
			server := route53test.New(nil)
			desired := estateOn(t, server, zones)
			for _, n := range []int{0, 99, 250} {
				desired[n].Sets[0] = address(desired[n].Zone, 0, "192.0.2.2")
			}
			server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
				<-time.After(100 * time.Millisecond)
				return nil
			})
			start := time.Now()
			planned, err := accountOn(t, server, nil).Plan(t.Context(), desired, nil)
			require.NoError(t, err)
			for _, zone := range account.Apply(t.Context(), planned, nil) {
				require.NoError(t, zone.Err)
			}

			counts, requests := server.Counts(), 0
			for _, n := range counts.Requests {
				requests += n
			}
			// A page has 100 zones, or 300 sets.
			floor := zones/100 + zones + 3*zones/100 + 3
			took, allowed := time.Since(start), time.Duration(floor-50)*time.Second/10
			t.Logf("row: %d | %d | %d | %.1f s | %.1f s", zones, floor, requests, allowed.Seconds(), took.Seconds())
			assert.LessOrEqual(t, requests, floor+5)
			assert.Equal(t, 3, counts.Accepted)
			assert.Zero(t, counts.Throttled)
			assert.LessOrEqual(t, took, allowed*12/10)
		})
	}
}

func TestAMistakeStopsTheRunAndAFailureDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(nil)
		desired := estateOn(t, server, 40)
		for i, d := range desired {
			desired[i].Sets = append(desired[i].Sets, address(d.Zone, 10, "192.0.2.1"))
		}
		server.CreateZone("twin.example", nil)
		server.CreateZone("twin.example", nil)
		zones := accountOn(t, server, nil)
		for zone, want := range map[string]string{"absent.example": "no such zone", "twin.example": "twins", "z1.example": "given twice"} {
			_, err := zones.Plan(t.Context(), append(slices.Clone(desired), account.Desired{Zone: name(zone)}), nil)
			require.ErrorContains(t, err, want)
		}
		require.Zero(t, server.Counts().Requests[route53test.ListResourceRecordSets])

		server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
			if r.ZoneID == "Z1" || r.ZoneID == "Z2" && r.Changes != nil {
				return &route53test.Fault{Code: "AccessDenied"}
			}
			return nil
		})
		planned, err := zones.Plan(t.Context(), desired, nil)
		require.NoError(t, err)
		start := time.Now()
		applied := account.Apply(t.Context(), planned, &account.RunOptions{Apply: provider.ApplyOptions{Propagation: time.Minute}})
		assert.InDelta(t, 40, time.Since(start).Seconds(), 10, "all zones wait their 30 s together")
		for i, zone := range applied {
			assert.Equal(t, i == 1 || i == 2, zone.Err != nil, zone.Err)
		}

		data, err := json.Marshal(account.RunOf(applied))
		require.NoError(t, err)
		var run account.Run
		require.NoError(t, json.Unmarshal(data, &run))
		require.Len(t, run.Zones, 39)
		require.Equal(t, desired[1].Zone, run.Unplanned[0].Zone)
		back, err := zones.PlanUndo(t.Context(), run, nil)
		require.NoError(t, err)
		account.Apply(t.Context(), back, nil)
		for n := range 40 {
			assert.Len(t, server.Sets(fmt.Sprint("Z", n)), 12)
		}
	})
}

func TestAStoredRunOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/run.json")
	require.NoError(t, err)
	var run account.Run
	require.NoError(t, json.Unmarshal(data, &run))
	require.Len(t, run.Zones, 2)
	assert.Equal(t, provider.Applied, run.Zones[1].Results[0].Status)
	again, err := json.Marshal(run)
	require.NoError(t, err)
	assert.JSONEq(t, string(data), string(again))

	for text, want := range map[string]string{
		`{"runVersion": 2}`: "version 2", `{"runVersion": 1}`: "no list", `{"runVersion": 1, "zones": [], "more": 1}`: "unknown field",
	} {
		require.ErrorContains(t, json.Unmarshal([]byte(text), &run), want)
	}
}
