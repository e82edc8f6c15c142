package clouddns_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
)

// creating also deletes the name "old".
func creating(t *testing.T, names ...string) provider.SubmitRequest {
	t.Helper()
	var sets []changeset.RRSet
	for _, name := range names {
		sets = append(sets, a(name))
	}
	plan, err := changeset.Diff(changeset.MustParseName("example.com"), []changeset.RRSet{a("old")}, sets, force)
	require.NoError(t, err)
	return provider.SubmitRequest{Batch: plan.Groups()}
}

func TestErrorTexts(t *testing.T) {
	const byKey = "entity.change.additions[b.example.com.][A]"
	for _, tt := range []struct {
		fault clouddnstest.Fault
		kind  error
		named string
	}{
		{google(412, "conditionNotMet", "Precondition not met for 'entity.change.deletions[0]'"), provider.ErrConflict, "old"},
		{google(412, "preconditionFailed", "Precondition not met for 'entity.change.deletions[old.example.com.][A]'"), provider.ErrConflict, "old"},
		{google(404, "notFound", "The 'entity.change.deletions[0]' resource named 'old.example.com. (A)' does not exist."), provider.ErrConflict, "old"},
		{google(404, "notFound", "The 'parameters.managedZone' resource named 'z' does not exist."), provider.ErrUnusable, ""},
		{google(409, "alreadyExists", "The resource 'entity.change.additions[1]' named 'b.example.com. (A)' already exists"), provider.ErrConflict, "b"},
		{google(400, "cnameResourceRecordSetConflict", "The resource record set '"+byKey+"' is invalid because the DNS name 'b.example.com.' may"), provider.ErrConflict, "b"},
		{google(400, "invalid", "Invalid value for '"+byKey+".rrdata[0]': ''entity.change.additions[0]''"), provider.ErrRejected, "b"},
		{google(400, "invalidValue", "Invalid value for 'entity.change.additions[0].name': 'a'"), provider.ErrRejected, "a"},
		{google(400, "invalid", "Invalid value for 'entity.name': 'entity.change.additions[0]'"), provider.ErrRejected, ""},
		{google(400, "invalid", "Invalid value for 'entity.change.additions[9].name': 'a'"), provider.ErrRejected, ""},
		{google(400, "invalidZoneApex", "The resource record set 'entity.change.deletions[0]' is invalid because a zone must contain exactly one"), provider.ErrRejected, "old"},
		{google(400, "invalidRecordCount", "The resource record set '"+byKey+"' is only permitted to have one record"), provider.ErrRejected, "b"},
		{google(400, "wildcardNotAllowed", ""), provider.ErrRejected, ""},
		{google(400, "recordTypeDisallowedAtZoneApex", ""), provider.ErrRejected, ""},
		{google(400, "required", ""), provider.ErrRejected, ""},
		{google(403, "quotaExceeded", "The change would exceed quota for additions per change."), provider.ErrTooLarge, ""},
		{google(403, "quotaExceeded", "The change would exceed quota for deletions per change."), provider.ErrTooLarge, ""},
		{google(403, "quotaExceeded", "The change would exceed quota for total rrdata size per change."), provider.ErrTooLarge, ""},
		{google(403, "quotaExceeded", "rrsetsPerManagedZone"), provider.ErrZoneFull, ""},
		{google(403, "quotaExceeded", "something new"), provider.ErrRejected, ""},
		{google(429, "rateLimitExceeded", "Resource has been exhausted (e.g. check quota)."), provider.ErrThrottled, ""},
		{google(429, "quotaExceeded", "Resource has been exhausted (e.g. check quota)."), provider.ErrThrottled, ""},
		{google(412, "", "Precondition not met for 'entity.change.deletions[0]'"), provider.ErrConflict, "old"},
		{google(403, "userRateLimitExceeded", ""), provider.ErrThrottled, ""},
		{google(403, "dailyLimitExceeded", ""), provider.ErrThrottled, ""},
		{google(403, "quotaExceeded", "Quota exceeded for quota metric 'Write requests' and limit 'Write limit for a minute for a region'"), provider.ErrThrottled, ""},
		{google(403, "forbidden", "Forbidden"), provider.ErrDenied, ""},
		{google(403, "accessNotConfigured", ""), provider.ErrUnusable, ""},
		{google(403, "inactiveBillingState", ""), provider.ErrUnusable, ""},
		{google(401, "required", "Login Required"), provider.ErrUnusable, ""},
		{google(503, "backendError", "Backend Error"), nil, ""},
		{clouddnstest.Fault{Status: 502, Body: "<html>That's an error.</html>"}, nil, ""},
		{clouddnstest.Fault{Status: 403, Body: `{"error": "blocked"}`}, nil, ""},
		{clouddnstest.Fault{Status: 200, Body: "{}"}, nil, ""},
		{clouddnstest.Fault{Status: 429}, provider.ErrThrottled, ""},
	} {
		m := newManaged(t, nil)
		m.failWith(clouddnstest.CreateChange, tt.fault)
		_, err := m.backend.Submit(t.Context(), creating(t, "a", "b"))
		require.Error(t, err)
		e, isClassified := errors.AsType[*provider.Error](err)
		if !isClassified {
			e = &provider.Error{}
		}
		assert.Equal(t, tt.kind, e.Kind, err)
		var named []changeset.Key
		if tt.named != "" {
			named = append(named, a(tt.named).Key())
		}
		assert.Equal(t, named, slices.Collect(maps.Keys(e.Keys)), err)
	}
}

func TestOneRefusalIsolatesAllTheBadSets(t *testing.T) {
	for _, byIndex := range []bool{false, true} {
		m := newManaged(t, &clouddnstest.Options{PathsByIndex: byIndex})
		m.converge(each(10, a), force)
		plan := m.plan(each(500, a)[3:], force)
		require.NoError(t, m.server.Put(m.id, listed("h0", "A", "192.0.2.9"), listed("h100", "A", "192.0.2.9"), listed("h499", "A", "192.0.2.9")))
		require.NoError(t, m.server.Delete(m.id, listed("h1", "A")))
		report, err := m.Apply(t.Context(), plan, nil)
		require.ErrorIs(t, err, provider.ErrConflict)
		assert.Equal(t, 2, report.Requests)
		assert.GreaterOrEqual(t, report.Count(provider.Applied), 489)
		assert.GreaterOrEqual(t, report.Count(provider.Failed), 3)
	}
}

func TestALostReplyIsReadBack(t *testing.T) {
	m := newManaged(t, nil)
	m.server.Intercept(func(_ context.Context, r clouddnstest.Request) *clouddnstest.Fault {
		if r.Action == clouddnstest.CreateChange {
			return &clouddnstest.Fault{Status: 502, Body: "<html>", AfterApply: true}
		}
		return nil
	})
	assert.Equal(t, 1, m.converge(each(5, a), force))
}

func TestAProxysPageIsNoListing(t *testing.T) {
	for _, body := range []string{"{}", "null", "<html>", `{"rrsets": [{}]}`, `{"rrsets": [`} {
		m := newManaged(t, nil)
		m.failWith(clouddnstest.ListSets, clouddnstest.Fault{Status: 200, Body: body})
		_, err := m.List(t.Context())
		require.ErrorContains(t, err, "a proxy may have answered", body)
	}
}
