// Package memo shares the lookups of zones.
package memo

import (
	"context"
	"maps"
	"sync"
	"time"
)

// A Memo shares each lookup among those who want it at the time, and keeps the answers. It
// keeps no error. A lookup goes on until its last caller has left.
type Memo[K comparable, V any] struct {
	// MaxAge is how long an answer is kept.
	MaxAge time.Duration

	mu      sync.Mutex
	lookups map[K]*lookup[V]
	sweptAt time.Time
}

type lookup[V any] struct {
	done    chan struct{}
	cancel  context.CancelFunc
	callers int
	// endedAt is zero until value and err are set.
	endedAt time.Time
	value   V
	err     error
}

func (l *lookup[V]) isOlderThan(age time.Duration) bool {
	return !l.endedAt.IsZero() && (l.err != nil || time.Since(l.endedAt) > age)
}

// Get returns an answer that is no older than age, and calls ask if there is none.
func (m *Memo[K, V]) Get(ctx context.Context, key K, age time.Duration, ask func(context.Context) (V, error)) (value V, err error) {
	l := m.join(ctx, key, age, ask)
	select {
	case <-l.done:
		return l.value, l.err
	case <-ctx.Done():
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.callers--; l.callers == 0 && l.endedAt.IsZero() {
		l.cancel()
		delete(m.lookups, key)
	}
	return value, ctx.Err()
}

func (m *Memo[K, V]) join(ctx context.Context, key K, age time.Duration, ask func(context.Context) (V, error)) *lookup[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lookups == nil {
		m.lookups = map[K]*lookup[V]{}
	}
	if time.Since(m.sweptAt) > m.MaxAge {
		maps.DeleteFunc(m.lookups, func(_ K, l *lookup[V]) bool { return l.isOlderThan(m.MaxAge) })
		m.sweptAt = time.Now()
	}
	if l := m.lookups[key]; l != nil && !l.isOlderThan(age) {
		l.callers++
		return l
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l := &lookup[V]{done: make(chan struct{}), cancel: cancel, callers: 1}
	m.lookups[key] = l
	go func() {
		defer cancel()
		value, err := ask(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		l.value, l.err, l.endedAt = value, err, time.Now()
		close(l.done)
	}()
	return l
}
