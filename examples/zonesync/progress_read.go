package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	// A read that is quicker than drawAfter shows nothing.
	drawAfter = time.Second
	logEvery  = 5 * time.Second
)

// A readMeter shows that a read is slow, and why: as a changing line on a terminal, and
// otherwise as a line at the first retry and every few seconds.
type readMeter struct {
	ui   *console
	zone changeset.Name

	mu sync.Mutex
	// reading is nil between reads.
	reading *reading
}

type reading struct {
	started, logged    time.Time
	requests, failures int
	cause              string // of the last failure
	drawn              bool
}

// start returns the function that stops the meter. Nothing else may use the console until then.
func (m *readMeter) start() (stop func()) {
	r := &reading{started: time.Now(), logged: time.Now()}
	m.set(r)
	quit := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for ticks := time.Tick(redrawEvery); ; {
			select {
			case <-quit:
				return
			case <-ticks:
				m.tick(r)
			}
		}
	})
	return func() {
		close(quit)
		watching.Wait()
		m.set(nil)
		if r.drawn {
			m.ui.drawStatus("")
		}
	}
}

func (m *readMeter) set(r *reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reading = r
}

func (m *readMeter) tick(r *reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ui.errTerminal != nil && time.Since(r.started) >= drawAfter || time.Since(r.logged) >= logEvery {
		m.show(r)
	}
}

// observe is the client's OnRequest.
func (m *readMeter) observe(event provider.RequestEvent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.reading
	if r == nil {
		return
	}
	r.requests++
	if !isRetried(event.Err) {
		return
	}
	r.failures++
	isFirst := r.cause == ""
	r.cause = event.Err.Error()
	if isFirst {
		m.show(r)
	}
}

// isRetried leaves out the errors that end a read, which are shown anyway.
func isRetried(err error) bool {
	if classified, ok := errors.AsType[*provider.Error](err); ok && classified.Kind != nil {
		return classified.Transient || errors.Is(err, provider.ErrThrottled) || errors.Is(err, provider.ErrUnavailable)
	}
	return err != nil && !errors.Is(err, context.Canceled)
}

func (m *readMeter) show(r *reading) {
	text := fmt.Sprintf("reading %s for %s, %s", m.zone, time.Since(r.started).Round(time.Second), count(r.requests, "request"))
	if r.failures > 0 {
		text += fmt.Sprintf("; retry %d, after: %s", r.failures, r.cause)
	}
	r.logged = time.Now()
	if m.ui.errTerminal == nil {
		m.ui.log(plain, "progress:", text)
		return
	}
	m.ui.drawStatus(text)
	r.drawn = true
}
