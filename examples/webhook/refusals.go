package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// refusals remembers the units that the provider has refused. external-dns asks for them
// again on every pass, and in a batch each would have to be searched for anew. So they
// wait, and are then tried by themselves. A unit that has changed is new.
type refusals struct {
	mu         sync.Mutex
	byContents map[string]refusal
}

type refusal struct {
	err  error
	wait time.Duration
	due  time.Time
}

const (
	firstWait, longestWait = 5 * time.Minute, time.Hour
	// maxRetries bounds the names that one job tries by themselves.
	maxRetries = 10
)

// contentsOf leaves out the registry's text, which is new on every pass if it is encrypted.
func contentsOf(u *unit) string {
	text := fmt.Sprint(u.action)
	for _, e := range u.records {
		text += fmt.Sprintf(" %q %d %q %q", e.key, e.TTL, e.Targets, e.Properties)
	}
	return text
}

func (r *refusals) note(u *unit, result provider.Result) {
	is := func(kind error) bool { return errors.Is(result.Err, kind) }
	isRefused := result.Status == provider.Failed &&
		slices.ContainsFunc([]error{provider.ErrRejected, provider.ErrDenied, provider.ErrTooLarge, provider.ErrZoneFull}, is)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isRefused {
		// If one lands after all, the fault may have been the zone's, as with a missing permission.
		if result.Status == provider.Applied && len(r.byContents) > 0 && r.byContents[contentsOf(u)].err != nil && !u.hasNewPartner {
			clear(r.byContents)
		}
		return
	}
	if r.byContents == nil {
		r.byContents = map[string]refusal{}
	}
	wait := min(max(2*r.byContents[contentsOf(u)].wait, firstWait), longestWait)
	r.byContents[contentsOf(u)] = refusal{result.Err, wait, time.Now().Add(wait)}
}

// of returns the refusals of those units that have one. It forgets any that has long been
// due, as external-dns would have asked by now.
func (r *refusals) of(units []*unit) map[*unit]refusal {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byContents, func(_ string, old refusal) bool { return time.Since(old.due) > 24*time.Hour })
	found := map[*unit]refusal{}
	for _, u := range units {
		if last, wasRefused := r.byContents[contentsOf(u)]; wasRefused {
			found[u] = last
		}
	}
	return found
}

// sortOutRefused fails the units that must wait. It returns those to send in batches, and
// apart, name by name, those to try again. The longest due go first.
func (j *job) sortOutRefused() (fresh []*unit, retries map[changeset.Name][]*unit) {
	open := slices.DeleteFunc(slices.Clone(j.units), func(u *unit) bool { return !j.isOpen(u) })
	refused := j.zone.refusals.of(open)
	markNewPartners(open, refused)
	byDue := slices.SortedFunc(maps.Keys(refused), func(a, b *unit) int { return refused[a].due.Compare(refused[b].due) })
	retries = map[changeset.Name][]*unit{}
	for _, u := range byDue {
		if len(retries) < maxRetries && !refused[u].due.After(time.Now()) {
			retries[u.name()] = nil
		}
	}
	for _, u := range open {
		_, isRetried := retries[u.name()]
		last, wasRefused := refused[u]
		switch {
		case isRetried:
			retries[u.name()] = append(retries[u.name()], u)
		case wasRefused && !u.hasNewPartner:
			j.fail(u, last.err)
		default:
			fresh = append(fresh, u)
		}
	}
	return fresh, retries
}

func markNewPartners(units []*unit, refused map[*unit]refusal) {
	hasNewRecord := map[changeset.Name]bool{}
	for _, u := range units {
		hasNewRecord[u.name()] = hasNewRecord[u.name()] || u.action == create && refused[u].err == nil
	}
	for _, u := range units {
		u.hasNewPartner = u.action == remove && hasNewRecord[u.name()]
	}
}
