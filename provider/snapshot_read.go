package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Refresh brings the snapshot up to date with the server. It takes the changes since
// the last refresh where it can. It reads the whole zone if those do not account for
// what the snapshot has seen written since, as after a server was restored, and once
// in each FullReadPeriod, as no delta shows what a server has lost without a trace.
func (s *Snapshot) Refresh(ctx context.Context) error { return s.refresh(ctx, true) }

// Follow refreshes the snapshot until ctx ends: at once if it is empty, and then every period, give
// or take 25%. After a failure it waits for the backoff, if that is shorter. A signal on reload, which
// may be nil, has the whole zone read now. OnRead is told when each read started, and how it ended.
func (s *Snapshot) Follow(ctx context.Context, period time.Duration, reload <-chan struct{}, onRead func(start time.Time, err error)) {
	jittered := func() time.Duration { return time.Duration(float64(period) * (0.75 + rand.Float64()/2)) }
	var wait time.Duration
	s.View(func() {
		if s.history.refreshed > 0 {
			wait = jittered()
		}
	})
	for failures := 0; ; {
		byDelta := true
		select {
		case <-time.After(wait):
		case <-reload:
			byDelta = false
		case <-ctx.Done():
		}
		start := time.Now()
		err := s.refresh(ctx, byDelta)
		if ctx.Err() != nil {
			return
		}
		if onRead(start, err); err != nil {
			failures++
			wait = min(s.backoff().Delay(failures, rand.Float64()), jittered())
		} else {
			// A zone that takes longer to read than the period must not be read all the time.
			failures, wait = 0, max(jittered()-time.Since(start), time.Since(start))
		}
	}
}

// timed runs a read under the timeout.
func (s *Snapshot) timed(ctx context.Context, read func(context.Context) error) error {
	if s.client == nil {
		return errZeroSnapshot
	}
	timeout := cmp.Or(s.ReadTimeout, 10*time.Minute)
	if timeout < 0 {
		return read(ctx)
	}
	const maxDoublings = 4
	limit, start := timeout<<min(s.timeouts.Load(), maxDoublings), time.Now()
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := read(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		s.timeouts.Add(1)
		return fmt.Errorf("the read did not end within %s: %w", limit, err)
	}
	if err == nil && time.Since(start) < timeout {
		s.timeouts.Store(0)
	}
	return err
}

// startRead returns the time of a read that starts now.
func (s *Snapshot) startRead() (at int64) {
	s.updating.Lock()
	defer s.updating.Unlock()
	s.history.now++
	return s.history.now
}

func (s *Snapshot) token() string {
	s.updating.Lock()
	defer s.updating.Unlock()
	return s.history.token
}

func (s *Snapshot) refresh(ctx context.Context, byDelta bool) error {
	start := time.Now()
	err := s.timed(ctx, func(ctx context.Context) error {
		select {
		case s.refreshing <- struct{}{}:
			defer func() { <-s.refreshing }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if !byDelta {
			s.fullReadDue = time.Time{} // until one has succeeded
		}
		if start.Before(s.fullReadDue) {
			listing, at, err := s.list(ctx, s.token())
			if err != nil || s.takeListing(listing, at) {
				return err
			}
		}
		listing, at, err := s.list(ctx, "")
		if err == nil {
			s.takeListing(listing, at)
			period := cmp.Or(s.FullReadPeriod, 24*time.Hour)
			s.fullReadDue = start.Add(period).Add(time.Duration(float64(period) * s.client.jitter() / 4))
		}
		return err
	})
	// Throttling and an outage are no reason to think worse of transfers than of queries.
	if err == nil || isKind(err, ErrThrottled) || isKind(err, ErrUnavailable) {
		s.avoidDeltasFor.Store(0)
	} else {
		s.avoidDeltasFor.Store(int64(time.Since(start)))
	}
	return err
}

// list also returns when the try that succeeded began, which may be minutes after the first.
func (s *Snapshot) list(ctx context.Context, since string) (listing Page, at int64, err error) {
	c := s.client
	all, err := c.list(ctx, ListRequest{NeedsToken: true, Since: since}, func() { at = s.startRead() })
	if listing = all.Page; err != nil || listing.Delta || !all.isPieced {
		return listing, at, err
	}
	// A set may have come with its marker between two pages. A marker that was alone before still is.
	var suspects []changeset.Key
	for _, set := range listing.Sets {
		if marker, isMarker := set.Marker(); isMarker && !s.Get(set.Key()).Equal(set) {
			suspects = append(suspects, marker.Key)
		}
	}
	missed, err := c.findMissed(ctx, byKey(listing.Sets), suspects, byQueries)
	listing.Sets = append(listing.Sets, missed...)
	return listing, at, err
}

// takeListing reports false, and changes nothing, for a delta that cannot be trusted.
func (s *Snapshot) takeListing(listing Page, at int64) bool {
	s.updating.Lock()
	defer s.updating.Unlock()
	// Found has the state of every key that may have changed, and is zero for no set.
	var found liveSets
	if listing.Delta {
		found = s.afterDeltaLocked(listing, at)
	} else {
		found = s.afterListingLocked(listing)
	}
	if found == nil {
		return false
	}
	newer := map[changeset.Key]keyHistory{}
	for key, set := range found {
		if h := s.history.since[key]; h.at > at {
			h.asOfToken = set
			newer[key] = h
		} else {
			s.putLocked(key, set)
		}
	}
	s.history.refreshed, s.history.token, s.history.since = at, listing.Token, newer
	return true
}

func (s *Snapshot) afterListingLocked(listing Page) liveSets {
	found := make(liveSets, len(listing.Sets))
	for key := range s.history.since {
		found[key] = changeset.RRSet{}
	}
	for set := range s.All() {
		found[set.Key()] = changeset.RRSet{}
	}
	for _, set := range listing.Sets {
		found[set.Key()] = set
	}
	return found
}

// afterDeltaLocked returns nil if the delta cannot be merged, or if it does not lead to
// what was written before it was asked for.
func (s *Snapshot) afterDeltaLocked(delta Page, at int64) liveSets {
	found := liveSets{}
	for key, h := range s.history.since {
		found[key] = h.asOfToken
	}
	removed, added := byKey(delta.Removed), byKey(delta.Sets)
	touched := maps.Clone(removed)
	maps.Copy(touched, added)
	for key := range touched {
		base, known := found[key]
		if !known {
			base = s.Get(key)
		}
		merged, ok := withDelta(base, removed[key], added[key])
		if !ok {
			return nil
		}
		found[key] = merged
	}
	serialMoved := delta.Token != s.history.token
	for key, h := range s.history.since {
		// That the delta lacks what a read has seen is as telling as a write that it lacks.
		_, isTouched := touched[key]
		mustMatch := h.at < at && (h.written || !isTouched)
		if mustMatch && !found[key].Equal(s.Get(key)) || h.written && h.at < at && !serialMoved {
			return nil
		}
	}
	return found
}

// withDelta takes values from base and adds others. It cannot for a read-only set,
// whose values may not have parsed.
func withDelta(base, removed, added changeset.RRSet) (merged changeset.RRSet, ok bool) {
	for _, set := range []changeset.RRSet{base, removed, added} {
		if set.Observation().ReadOnly != "" {
			return changeset.RRSet{}, false
		}
	}
	gone := slices.Collect(removed.RData())
	var kept [][]byte
	for wire := range base.RData() {
		if _, isGone := slices.BinarySearch(gone, wire); !isGone {
			kept = append(kept, []byte(wire))
		}
	}
	if len(kept) == 0 {
		return added, true
	}
	key := base.Key()
	spec := changeset.Spec{Name: key.Name.String(), Type: key.Type, SetID: key.SetID, TTL: base.TTL(), RData: kept, Attrs: base.Attrs()}
	for wire := range added.RData() {
		spec.TTL = added.TTL()
		spec.RData = append(spec.RData, []byte(wire))
	}
	return changeset.Observed(spec, changeset.Observation{}), true
}

// reread brings keys up to date, as after a conflict. A key without a type
// stands for every set at its name. It refreshes the whole snapshot where
// that is cheaper, or the only way.
func (s *Snapshot) reread(ctx context.Context, keys ...changeset.Key) error {
	l := lookup{keys: keys, method: byQueriesOnly}
	if !s.client.namesWillDo(l) {
		return s.Refresh(ctx)
	}
	if s.deltaIsCheaper(len(keys)) && s.Refresh(ctx) == nil {
		return nil
	}
	at, start := s.startRead(), time.Now()
	var found view
	err := s.timed(ctx, func(ctx context.Context) (err error) {
		found, err = s.client.lookUp(ctx, l)
		return err
	})
	s.avoidDeltasFor.Add(-int64(time.Since(start)))
	if s.client.zoneMayDo(err) {
		return s.Refresh(ctx)
	}
	if err == nil {
		s.takeNames(keys, found.live, at)
	}
	return err
}

// deltaIsCheaper reports whether a delta is likely to come sooner than single reads of that
// many keys. It is not while transfers fail, or one is in progress.
func (s *Snapshot) deltaIsCheaper(keys int) bool {
	const fewKeys = 8
	return keys > fewKeys && s.token() != "" && s.avoidDeltasFor.Load() <= 0 && len(s.refreshing) == 0
}

// takeNames also removes the sets that the reads of keys would have shown, and did not.
func (s *Snapshot) takeNames(keys []changeset.Key, found liveSets, at int64) {
	s.updating.Lock()
	defer s.updating.Unlock()
	for _, asked := range keys {
		if asked.Type != 0 {
			s.learnLocked(asked, found[asked], at, false)
		}
		for _, set := range s.At(asked.Name) {
			if key := set.Key(); !s.client.info.ByType || key.Type == asked.Type || key.Type == changeset.CNAME {
				s.learnLocked(key, found[key], at, false)
			}
		}
	}
	for key, set := range found {
		s.learnLocked(key, set, at, false)
	}
}
