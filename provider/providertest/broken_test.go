package providertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

type (
	listFunc   func(context.Context, provider.ListRequest) (provider.Page, error)
	submitFunc func(context.Context, changeset.Batch) error
)

// A mutant is a correct backend until one of its parts is replaced.
type mutant struct {
	*Memory
	info   func() provider.Info
	list   listFunc
	submit submitFunc
}

func newMutant() *mutant {
	m := &mutant{Memory: NewMemory(changeset.MustParseName("example.com"), &MemoryOptions{Limits: changeset.Cost{Changes: 10, Records: 30, Chars: 2000}, PageSize: 7})}
	m.info, m.list, m.submit = m.Memory.Info, m.Memory.List, m.forward
	return m
}

func (m *mutant) Info() provider.Info { return m.info() }

func (m *mutant) List(ctx context.Context, r provider.ListRequest) (provider.Page, error) {
	return m.list(ctx, r)
}

func (m *mutant) Submit(ctx context.Context, r provider.SubmitRequest) (provider.Receipt, error) {
	return provider.Receipt{}, m.submit(ctx, r.Batch)
}

func (m *mutant) forward(ctx context.Context, b changeset.Batch) error {
	_, err := m.Memory.Submit(ctx, provider.SubmitRequest{Batch: b})
	return err
}

// force applies b whatever the zone holds.
func (m *mutant) force(b changeset.Batch) {
	for _, c := range b.Changes() {
		m.Delete(c.Key())
		m.Put(c.New())
	}
}

// The functions below each make one family of mutations.

func claims(alter func(*provider.Info)) func(*mutant) {
	return func(m *mutant) {
		m.info = func() provider.Info {
			info := m.Memory.Info()
			alter(&info)
			return info
		}
	}
}

func normalizes(alter func(*changeset.Spec)) func(*mutant) {
	return claims(func(info *provider.Info) {
		info.Rules.Normalize = func(set changeset.RRSet) (changeset.RRSet, error) { return altered(set, alter), nil }
	})
}

func stores(alter func(*changeset.Spec)) func(*mutant) {
	return afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		for _, c := range b.Changes() {
			if err == nil && c.Action() == changeset.Upsert {
				m.Delete(c.Key())
				m.Put(altered(c.New(), alter))
			}
		}
		return err
	})
}

func altered(set changeset.RRSet, alter func(*changeset.Spec)) changeset.RRSet {
	spec := set.Spec()
	alter(&spec)
	return changeset.Must(changeset.FromSpec(spec))
}

func lowerValues(spec *changeset.Spec) {
	for i, value := range spec.Values {
		spec.Values[i] = strings.ToLower(value)
	}
}

func afterSubmit(then func(*mutant, changeset.Batch, error) error) func(*mutant) {
	return func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error { return then(m, b, m.forward(ctx, b)) }
	}
}

// overlooks forces a batch through a conflict if excused holds for its first change.
func overlooks(excused func(c changeset.Change, live changeset.RRSet) bool) func(*mutant) {
	return afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		c := b[0].Changes[0]
		if !errors.Is(err, provider.ErrConflict) || !excused(c, holding(m.Sets()...)[c.Key()]) {
			return err
		}
		m.force(b)
		return nil
	})
}

func afterList(alter func(*mutant, provider.ListRequest, *provider.Page)) func(*mutant) {
	return func(m *mutant) {
		m.list = func(ctx context.Context, r provider.ListRequest) (provider.Page, error) {
			page, err := m.Memory.List(ctx, r)
			if err == nil {
				alter(m, r, &page)
			}
			return page, err
		}
	}
}

// deltas gives the backend correct deltas, which alter may then spoil.
func deltas(alter func(*provider.Page)) func(*mutant) {
	return func(m *mutant) {
		var states []state
		m.list = func(_ context.Context, r provider.ListRequest) (provider.Page, error) {
			now := holding(m.Sets()...)
			page := provider.Page{Sets: now.sets(), Token: strconv.Itoa(len(states))}
			states = append(states, now)
			if since, err := strconv.Atoi(r.Since); err == nil {
				page.Delta, page.Sets, page.Removed = true, differing(now, states[since]), differing(states[since], now)
				alter(&page)
			}
			return page, nil
		}
	}
}

func differing(st, other state) []changeset.RRSet {
	return slices.DeleteFunc(st.sets(), func(set changeset.RRSet) bool { return set.Equal(other[set.Key()]) })
}

var mutations = []struct {
	name, caughtBy string
	mutate         func(*mutant)
}{
	{"is not atomic", "Submit/Atomic", func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error {
			for part := range slices.Chunk(b, 1) {
				if err := m.forward(ctx, part); err != nil {
					return err
				}
			}
			return nil
		}
	}},
	{"blames innocent keys", "Submit/Atomic", afterSubmit(func(_ *mutant, b changeset.Batch, err error) error {
		if e, ok := errors.AsType[*provider.Error](err); ok {
			e.Keys[b[0].Changes[0].Key()] = nil
		}
		return err
	})},
	{"modifies the batch", "Submit/Lifecycle", afterSubmit(func(_ *mutant, b changeset.Batch, err error) error {
		slices.Reverse(b)
		return err
	})},
	{"deletes the whole name", "Submit/Lifecycle", afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		if c := b[0].Changes[0]; c.Action() == changeset.Delete {
			m.Delete(changeset.Key{Name: c.Key().Name, Type: changeset.TXT})
		}
		return err
	})},
	{"ignores conditions on create", "Condition/CreateOverOther", overlooks(func(c changeset.Change, _ changeset.RRSet) bool { return c.Old().IsZero() })},
	{"ignores conditions on delete", "Condition/DeleteReplaced", overlooks(func(c changeset.Change, _ changeset.RRSet) bool { return c.New().IsZero() })},
	{"checks only that the set exists", "Condition/UpdateReplaced", overlooks(func(_ changeset.Change, live changeset.RRSet) bool { return !live.IsZero() })},
	{"overlooks added values", "Condition/UpdateGrown", overlooks(func(c changeset.Change, live changeset.RRSet) bool {
		return len(live.Values()) > len(c.Old().Values())
	})},
	{"excuses a repeated change", "Condition/CreateOverSame", overlooks(func(c changeset.Change, live changeset.RRSet) bool { return live.Equal(c.New()) })},
	{"lets both owners win", "Client/OwnershipRace", overlooks(func(changeset.Change, changeset.RRSet) bool { return true })},
	{"puts a CNAME beside data", "Condition/CNAME", overlooks(func(c changeset.Change, _ changeset.RRSet) bool { return c.Key().Type == changeset.CNAME })},
	{"ignores guards", "Guard/Replaced", func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error {
			b = cloneBatch(b)
			for i := range b {
				b[i].Guards = nil
			}
			return m.forward(ctx, b)
		}
	}},
	{"deletes guards", "Guard/Holds", afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		for _, guard := range b[0].Guards {
			m.Delete(guard.Key())
		}
		return err
	})},
	{"has no unconditional writes", "Unconditional/UpdateReplaced", func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error {
			if c := b[0].Changes[0]; !holding(m.Sets()...)[c.Key()].Equal(c.Old()) {
				return &provider.Error{Kind: provider.ErrConflict}
			}
			return m.forward(ctx, b)
		}
	}},
	{"does not classify conflicts", "Condition/UpdateGone", afterSubmit(func(_ *mutant, _ changeset.Batch, err error) error {
		if err != nil {
			return fmt.Errorf("bare %w", provider.ErrConflict)
		}
		return nil
	})},
	{"applies what it calls a conflict", "Condition/UpdateShrunk", afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		m.force(b)
		return err
	})},
	{"classifies a cancelled write that it applied", "Cancel/Submit", func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error {
			if err := errors.Join(ctx.Err(), m.forward(ctx, b)); err != nil {
				return err
			}
			select {
			case <-time.After(5 * time.Millisecond):
				return nil
			case <-ctx.Done():
				return &provider.Error{Kind: provider.ErrUnavailable, Err: ctx.Err()}
			}
		}
	}},
	{"ignores cancellation of writes", "Cancel/Submit", func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error { return m.forward(context.WithoutCancel(ctx), b) }
	}},
	{"ignores cancellation of reads", "Cancel/List", func(m *mutant) {
		m.list = func(ctx context.Context, r provider.ListRequest) (provider.Page, error) {
			return m.Memory.List(context.WithoutCancel(ctx), r)
		}
	}},
	{"returns sets with an error", "Cancel/List", func(m *mutant) {
		m.list = func(ctx context.Context, _ provider.ListRequest) (provider.Page, error) {
			return provider.Page{Sets: m.Sets()}, ctx.Err()
		}
	}},
	{"checks and then writes", "Concurrent/OneKey", func(m *mutant) {
		m.submit = func(_ context.Context, b changeset.Batch) error {
			m.mu.Lock()
			faults := m.stale(b)
			m.mu.Unlock()
			if len(faults) > 0 {
				return refusal(provider.ErrConflict, faults)
			}
			time.Sleep(time.Millisecond)
			m.force(b)
			return nil
		}
	}},
	{"rewrites the whole zone", "Concurrent/ManyKeys", func(m *mutant) {
		m.submit = func(_ context.Context, b changeset.Batch) error {
			next := holding(m.Sets()...).after(b)
			time.Sleep(time.Millisecond)
			m.mu.Lock()
			defer m.mu.Unlock()
			clear(m.names)
			m.sorted = nil
			for key, set := range next {
				m.store(key.Name, node{set})
			}
			return nil
		}
	}},

	{"overstates its limit on changes", "Limits/SmallSets", claims(func(i *provider.Info) { i.Rules.Sizer.Limits.Changes++ })},
	{"overstates its limit on records", "Limits/ManyValues", claims(func(i *provider.Info) { i.Rules.Sizer.Limits.Records += 5 })},
	{"hides its limit on characters", "Limits/LongValues", claims(func(i *provider.Info) { i.Rules.Sizer.Limits.Chars = 0 })},
	{"cuts an oversized batch short", "Limits/Exceeded", func(m *mutant) {
		m.submit = func(ctx context.Context, b changeset.Batch) error { return m.forward(ctx, b[:min(len(b), 3)]) }
	}},
	{"does not classify an oversized batch", "Limits/Exceeded", afterSubmit(func(_ *mutant, _ changeset.Batch, err error) error {
		if err != nil {
			return io.EOF
		}
		return nil
	})},
	{"changes its Info", "Info/Stable", func(m *mutant) { claims(func(i *provider.Info) { i.ListRequests = len(m.Sets()) })(m) }},
	{"promises polls and has none", "Info/Receipt", claims(func(i *provider.Info) { i.Propagates = true })},

	{"drops a page", "List/Pages", afterList(func(_ *mutant, r provider.ListRequest, p *provider.Page) {
		if r.Cursor != "" && p.Next == "" {
			p.Sets = nil
		}
	})},
	{"overlaps its pages", "List/Pages", afterList(func(m *mutant, r provider.ListRequest, p *provider.Page) {
		if r.Cursor != "" {
			p.Sets = append(p.Sets, m.Sets()[0])
		}
	})},
	{"pages for ever", "List/Pages", afterList(func(_ *mutant, r provider.ListRequest, p *provider.Page) {
		if r.Cursor != "" {
			*p = provider.Page{Next: r.Cursor}
		}
	})},
	{"reads one set of a name", "List/Name", afterList(func(_ *mutant, r provider.ListRequest, p *provider.Page) {
		if !r.Name.IsZero() {
			p.Sets = p.Sets[:min(len(p.Sets), 1)]
		}
	})},
	{"expands wildcards", "List/Wildcard", afterList(func(m *mutant, r provider.ListRequest, p *provider.Page) {
		for _, set := range m.Sets() {
			if !r.Name.IsZero() && len(p.Sets) == 0 && set.Key().Name.String() == "*."+r.Name.Parent().String() {
				p.Sets = append(p.Sets, altered(set, func(spec *changeset.Spec) { spec.Name = r.Name.String() }))
			}
		}
	})},
	{"hides a CNAME from a read by type", "List/CNAME", onlyTheType},
	{"hides a delegation from a read by type", "List/Delegation", onlyTheType},
	{"confirms any state", "List/Expect", claims(func(i *provider.Info) { i.Confirms = true })},
	{"leaves removals out of deltas", "List/Delta", deltas(func(p *provider.Page) { p.Removed = nil })},
	{"gives a delta no token", "List/Delta", deltas(func(p *provider.Page) { p.Token = "" })},

	{"alters the case of TXT", "RoundTrip/Texts", stores(lowerValues)},
	{"alters the case of TXT, and says so", "RoundTrip/Texts", normalizes(lowerValues)},
	{"has one TTL", "Client/TTLOnly", stores(func(spec *changeset.Spec) { spec.TTL = usualTTL })},
	{"drops attributes", "RoundTrip/Attributes", stores(func(spec *changeset.Spec) { spec.Attrs = nil })},
	{"drops attributes, and says so", "RoundTrip/Attributes", normalizes(func(spec *changeset.Spec) { spec.Attrs = nil })},
	{"loses escapes in names", "RoundTrip/Names", stores(func(spec *changeset.Spec) { spec.Name = strings.ReplaceAll(spec.Name, `\`, "") })},
	{"never stops normalising", "RoundTrip/Types", normalizes(func(spec *changeset.Spec) { spec.TTL++ })},
	{"ignores a swap to CNAME", "Client/SwapCNAME", afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		m.Delete(changeset.Key{Name: b[0].Changes[0].Key().Name, Type: changeset.CNAME})
		return err
	})},
	{"keeps markers", "Client/Purge", afterSubmit(func(m *mutant, b changeset.Batch, err error) error {
		for _, c := range b.Changes() {
			if c.Key().IsMarker() {
				m.Put(c.Old())
			}
		}
		return err
	})},
}

func onlyTheType(m *mutant) {
	claims(func(i *provider.Info) { i.ByType = true })(m)
	afterList(func(_ *mutant, r provider.ListRequest, p *provider.Page) {
		p.Sets = slices.DeleteFunc(p.Sets, func(set changeset.RRSet) bool { return r.Type != 0 && set.Key().Type != r.Type })
	})(m)
}
