package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// MemoryOptions adjusts [NewMemory]. Nil, and each zero field, means no limit.
type MemoryOptions struct {
	// Limits bounds one write, in the default units of [changeset.Sizer].
	Limits changeset.Cost
	// PageSize is the most sets in one page.
	PageSize int
}

// A Memory is a backend that keeps one zone in memory. It stores any set,
// routed ones and attributes included, and has no deltas. The cost of a write,
// or of reading one name, does not grow with the zone.
//
// It is safe for concurrent use, never waits and starts no goroutine, so it
// also works under testing/synctest. Make one with [NewMemory].
type Memory struct {
	info     provider.Info
	pageSize int

	mu    sync.Mutex
	names map[changeset.Name]node
	// sorted caches all the sets in key order. A write drops it, and the next
	// listing builds it once for all its pages.
	sorted []changeset.RRSet
}

// NewMemory returns a backend for zone. It starts empty, without even an SOA.
func NewMemory(zone changeset.Name, o *MemoryOptions) *Memory {
	if o == nil {
		o = &MemoryOptions{}
	}
	return &Memory{
		info:     provider.Info{Zone: zone, Rules: changeset.Rules{Sizer: changeset.Sizer{Limits: o.Limits}}},
		pageSize: o.PageSize,
		names:    map[changeset.Name]node{},
	}
}

// Sets returns the zone's sets in key order.
func (m *Memory) Sets() []changeset.RRSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.all())
}

// Put creates or replaces sets, to seed the zone or to play another writer. No
// limit or rule applies. It ignores a zero set.
func (m *Memory) Put(sets ...changeset.RRSet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, set := range sets {
		if key := set.Key(); !set.IsZero() {
			m.store(key.Name, m.names[key.Name].with(key, set))
		}
	}
}

// Delete is the opposite of [Memory.Put]. The keys need not exist.
func (m *Memory) Delete(keys ...changeset.Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		m.store(key.Name, m.names[key.Name].with(key, changeset.RRSet{}))
	}
}

// Info implements [provider.Backend].
func (m *Memory) Info() provider.Info { return m.info }

// List implements [provider.Backend].
func (m *Memory) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if err := ctx.Err(); err != nil {
		return provider.Page{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	sets := []changeset.RRSet(m.names[request.Name])
	if request.Name.IsZero() {
		sets = m.all()
	} else if request.Below {
		sets = slices.DeleteFunc(slices.Clone(m.all()), func(s changeset.RRSet) bool { return !s.Key().Name.Within(request.Name) })
	}
	// The cursor is a key and not an offset, so that a write between two pages
	// cannot hide or repeat the sets that it leaves alone.
	if request.Cursor != "" {
		var from changeset.Key
		if err := json.Unmarshal([]byte(request.Cursor), &from); err != nil {
			return provider.Page{}, &provider.Error{Kind: provider.ErrRejected, Err: fmt.Errorf("bad cursor: %w", err)}
		}
		start, _ := search(sets, from)
		sets = sets[start:]
	}
	if m.pageSize <= 0 || len(sets) <= m.pageSize {
		return provider.Page{Sets: slices.Clone(sets)}, nil
	}
	next, err := json.Marshal(sets[m.pageSize].Key())
	if err != nil {
		return provider.Page{}, err
	}
	return provider.Page{Sets: slices.Clone(sets[:m.pageSize]), Next: string(next)}, nil
}

// Submit implements [provider.Backend]. It names the keys at fault: with
// [provider.ErrConflict] for a failed condition or guard and for a CNAME beside
// other data, and with [provider.ErrRejected] for a key that is outside the zone
// or changed twice.
func (m *Memory) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	if err := ctx.Err(); err != nil {
		return provider.Receipt{}, err
	}
	if _, _, err := m.info.Rules.Sizer.Measure(request.Batch); err != nil {
		return provider.Receipt{}, &provider.Error{Kind: changeset.ErrTooLarge, Err: err}
	}
	changes := request.Batch.Changes()
	if faults := m.malformed(changes); len(faults) > 0 {
		return provider.Receipt{}, refusal(provider.ErrRejected, faults)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if faults := m.stale(request.Batch); len(faults) > 0 {
		return provider.Receipt{}, refusal(provider.ErrConflict, faults)
	}
	staged := m.stage(changes)
	if faults := clashes(staged, changes); len(faults) > 0 {
		return provider.Receipt{}, refusal(provider.ErrConflict, faults)
	}
	for name, sets := range staged {
		m.store(name, sets)
	}
	return provider.Receipt{}, nil
}

// malformed returns the changes that no state of the zone would allow.
func (m *Memory) malformed(changes []changeset.Change) map[changeset.Key]error {
	faults := map[changeset.Key]error{}
	seen := make(map[changeset.Key]bool, len(changes))
	for _, c := range changes {
		key := c.Key()
		if !key.Name.Within(m.info.Zone) {
			faults[key] = fmt.Errorf("it is not in the zone %s", m.info.Zone)
		} else if seen[key] {
			faults[key] = errors.New("the batch changes it twice")
		}
		seen[key] = true
	}
	return faults
}

// stale returns the guards and conditions that do not match the zone.
func (m *Memory) stale(batch changeset.Batch) map[changeset.Key]error {
	faults := map[changeset.Key]error{}
	expect := func(key changeset.Key, want changeset.RRSet) {
		if live := m.names[key.Name].get(key); !live.Equal(want) {
			faults[key] = fmt.Errorf("expected %s, found %s", want, live)
		}
	}
	for _, g := range batch {
		for _, guard := range g.Guards {
			expect(guard.Key(), guard)
		}
		for _, c := range g.Changes {
			if c.Conditional() {
				expect(c.Key(), c.Old())
			}
		}
	}
	return faults
}

// stage returns the names that changes touch, as they would leave them.
func (m *Memory) stage(changes []changeset.Change) map[changeset.Name]node {
	staged := make(map[changeset.Name]node, len(changes))
	for _, c := range changes {
		key := c.Key()
		sets, ok := staged[key.Name]
		if !ok {
			sets = slices.Clone(m.names[key.Name])
		}
		staged[key.Name] = sets.with(key, c.New())
	}
	return staged
}

// clashes returns the upserts that leave a CNAME beside other data (RFC 1034,
// 3.6.2).
func clashes(staged map[changeset.Name]node, changes []changeset.Change) map[changeset.Key]error {
	isCNAME := func(set changeset.RRSet) bool { return set.Key().Type == changeset.CNAME }
	isOther := func(set changeset.RRSet) bool { return !isCNAME(set) }
	mixed := map[changeset.Name]bool{}
	for name, sets := range staged {
		mixed[name] = slices.ContainsFunc(sets, isCNAME) && slices.ContainsFunc(sets, isOther)
	}
	faults := map[changeset.Key]error{}
	for _, c := range changes {
		if c.Action() == changeset.Upsert && mixed[c.Key().Name] {
			faults[c.Key()] = errors.New("a CNAME cannot share its name with other data")
		}
	}
	return faults
}

func refusal(kind error, faults map[changeset.Key]error) error {
	first := slices.MinFunc(slices.Collect(maps.Keys(faults)), changeset.Key.Compare)
	return &provider.Error{Kind: kind, Err: fmt.Errorf("%s: %w", first, faults[first]), Keys: faults}
}

func (m *Memory) store(name changeset.Name, sets node) {
	m.sorted = nil
	if len(sets) == 0 {
		delete(m.names, name)
		return
	}
	m.names[name] = sets
}

func (m *Memory) all() []changeset.RRSet {
	if m.sorted == nil {
		m.sorted = slices.Grow(m.sorted, len(m.names))
		for _, name := range slices.SortedFunc(maps.Keys(m.names), changeset.Name.Compare) {
			m.sorted = append(m.sorted, m.names[name]...)
		}
	}
	return m.sorted
}

// A node is the sets at one name, in key order.
type node []changeset.RRSet

func (n node) get(key changeset.Key) changeset.RRSet {
	if i, found := search(n, key); found {
		return n[i]
	}
	return changeset.RRSet{}
}

// with alters n so that key holds set, which may be zero.
func (n node) with(key changeset.Key, set changeset.RRSet) node {
	switch i, found := search(n, key); {
	case found && set.IsZero():
		return slices.Delete(n, i, i+1)
	case found:
		n[i] = set
	case !set.IsZero():
		return slices.Insert(n, i, set)
	}
	return n
}

func search(sorted []changeset.RRSet, key changeset.Key) (int, bool) {
	return slices.BinarySearchFunc(sorted, key, func(s changeset.RRSet, k changeset.Key) int { return s.Key().Compare(k) })
}
