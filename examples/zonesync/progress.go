package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cheggaaa/pb/v3"

	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	// Work that is quicker than drawAfter shows nothing, unless it has news.
	drawAfter = time.Second
	logEvery  = 5 * time.Second
)

// A meter shows that work goes on: as a bar on a terminal, and otherwise as a line for
// any news and every few seconds. Nothing else may use the console until it is stopped.
type meter struct {
	ui       *console
	quit     chan struct{}
	watching sync.WaitGroup

	mu     sync.Mutex
	bar    *pb.ProgressBar
	text   string
	logged time.Time
}

// startMeter is given the channel of Ctrl-C if the work writes.
func (c *console) startMeter(text string, interrupt <-chan struct{}) *meter {
	m := &meter{ui: c, quit: make(chan struct{}), logged: time.Now()}
	m.bar = pb.ProgressBarTemplate(`{{string . "text"}}{{if .Total}} {{bar .}}{{end}}`).New(0).
		Set(pb.Terminal, true).Set(pb.CleanOnFinish, true).Set(pb.Color, c.errColour).SetWriter(c.err)
	m.set(0, 0, text, false)
	m.watching.Go(func() {
		for ticks := time.Tick(drawAfter); ; {
			select {
			case <-m.quit:
				return
			case <-interrupt:
				interrupt = nil
				m.say(fmt.Sprintf("stopping; a write in flight gets %s to finish, unless you interrupt again", grace))
			case <-ticks:
				m.mu.Lock()
				m.showLocked(time.Since(m.logged) >= logEvery)
				m.mu.Unlock()
			}
		}
	})
	return m
}

func (m *meter) stop() {
	close(m.quit)
	m.watching.Wait()
	m.bar.Finish()
}

// set draws no bar for a total of zero.
func (m *meter) set(done, total int, text string, isNews bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.text = text
	m.bar.SetTotal(int64(total)).SetCurrent(int64(done)).Set("text", printable(text))
	if isNews {
		m.showLocked(true)
	}
}

func (m *meter) showLocked(isWorthALine bool) {
	switch {
	case m.ui.isTerminal:
		m.bar.Start()
	case isWorthALine:
		m.logged = time.Now()
		m.ui.log(plain, "progress:", m.text)
	}
}

func (m *meter) say(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bar.Finish() // the next tick starts it again
	m.ui.note(text)
}

// followKeys returns an Apply's Progress. Each tenth of a long plan is news, and so is a long wait.
func (m *meter) followKeys(isLong bool, propagation time.Duration) func(provider.Progress) {
	before := 0
	return func(p provider.Progress) {
		text := fmt.Sprintf("%d/%d keys", p.Done, p.Total)
		if p.LeastTime >= time.Second {
			text += fmt.Sprintf(", at least %s left", roughly(p.LeastTime))
		}
		if p.Wait >= time.Second {
			text += fmt.Sprintf(", waiting %s (rate limit or retry)", roughly(p.Wait))
		}
		hasAdvanced := p.Done > before
		m.set(p.Done, p.Total, text, isLong && hasAdvanced && 10*p.Done/p.Total > 10*before/p.Total || p.Wait >= time.Second)
		if before = p.Done; hasAdvanced && p.Done == p.Total {
			m.sayWaiting(propagation)
		}
	}
}

// followZones returns the Progress of a run on many zones.
func (m *meter) followZones(doing string, propagation time.Duration) func(done, total int) {
	return func(done, total int) {
		m.set(done, total, fmt.Sprintf("%s %d/%d zones", doing, done, total), false)
		if done == total {
			m.sayWaiting(propagation)
		}
	}
}

func (m *meter) sayWaiting(propagation time.Duration) {
	if propagation > 0 {
		m.say(fmt.Sprintf("waiting up to %s for the changes to propagate", propagation))
	}
}

// A readMeter says why the read of one zone is slow.
type readMeter struct {
	ui   *console
	what string

	mu sync.Mutex
	// meter is nil between reads.
	meter              *meter
	requests, failures int
	cause              string
}

func (r *readMeter) start() (stop func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meter, r.requests, r.failures = r.ui.startMeter("reading "+r.what, nil), 0, 0
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.meter.stop()
		r.meter = nil
	}
}

// observe is the client's OnRequest.
func (r *readMeter) observe(event provider.RequestEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.meter == nil {
		return
	}
	r.requests++
	hasFailed := isRetried(event.Err)
	if hasFailed {
		r.failures, r.cause = r.failures+1, event.Err.Error()
	}
	text := fmt.Sprintf("reading %s, %s", r.what, count(r.requests, "request"))
	if r.failures > 0 {
		text += fmt.Sprintf("; retry %d, after: %s", r.failures, r.cause)
	}
	r.meter.set(0, 0, text, hasFailed && r.failures == 1)
}

// isRetried leaves out the errors that end a read, which are shown anyway.
func isRetried(err error) bool {
	if classified, ok := errors.AsType[*provider.Error](err); ok && classified.Kind != nil {
		return classified.Transient || errors.Is(err, provider.ErrThrottled) || errors.Is(err, provider.ErrUnavailable)
	}
	return err != nil && !errors.Is(err, context.Canceled)
}
