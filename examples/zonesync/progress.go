package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	redrawEvery = 200 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// A meter shows how an Apply is going: as a bar on a terminal, and otherwise as
// a line for each tenth of the work and each long wait. Apply reports only
// between requests, so the meter has a goroutine to keep the bar's clocks going
// and to answer Ctrl-C at once. Nothing else may use the console from start until stop.
type meter struct {
	ui          *console
	long        bool // the plan takes several requests
	propagation time.Duration
	quit        chan struct{}
	watching    sync.WaitGroup

	mu             sync.Mutex
	state          provider.Progress
	started, since time.Time     // of the run, and of state
	pace           time.Duration // for one key, so far
	drawn          bool
}

func newMeter(ui *console, propagation time.Duration) *meter {
	return &meter{ui: ui, propagation: propagation, quit: make(chan struct{})}
}

func (m *meter) start(ctx context.Context, requests int) {
	m.long, m.started = requests > 1, time.Now()
	m.watching.Go(func() { m.watch(ctx.Done()) })
}

func (m *meter) stop() {
	close(m.quit)
	m.watching.Wait()
	m.erase()
}

func (m *meter) watch(interrupt <-chan struct{}) {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		select {
		case <-m.quit:
			return
		case <-interrupt:
			interrupt = nil
			m.mu.Lock()
			m.drawn = m.ui.errTerminal != nil // the terminal has echoed ^C
			m.say(fmt.Sprintf("stopping; a write in flight gets %s to finish, unless you interrupt again", grace))
			m.mu.Unlock()
		case now := <-ticker.C:
			m.mu.Lock()
			m.draw(now)
			m.mu.Unlock()
		}
	}
}

func (m *meter) update(p provider.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.state
	m.state, m.since = p, time.Now()
	advanced := p.Done > before.Done
	if advanced {
		m.pace = m.since.Sub(m.started) / time.Duration(p.Done)
	}
	newTenth := advanced && 10*p.Done/p.Total > 10*before.Done/p.Total
	if m.ui.errTerminal == nil && (m.long && newTenth || p.Wait >= time.Second) {
		m.ui.log(plain, "progress:", m.status(m.since))
	}
	if m.propagation > 0 && advanced && p.Done == p.Total {
		m.say(fmt.Sprintf("waiting up to %s for the changes to propagate", m.propagation))
	}
}

func (m *meter) say(text string) {
	m.erase()
	m.ui.note(text)
}

// status gives the counts, the time left and any wait.
func (m *meter) status(now time.Time) string {
	p, elapsed := m.state, now.Sub(m.since)
	text := fmt.Sprintf("%d/%d keys", p.Done, p.Total)
	// The limits give a floor; a slow server shows only in the pace so far.
	if left := max(p.LeastTime, m.pace*time.Duration(p.Total-p.Done)) - elapsed; left >= time.Second {
		text += fmt.Sprintf(", %s left", roughly(left))
	}
	if wait := p.Wait - elapsed; wait > 0 {
		text += fmt.Sprintf(", waiting %s (rate limit or retry)", max(wait.Round(time.Second), time.Second))
	}
	return text
}

func (m *meter) draw(now time.Time) {
	if m.ui.errTerminal == nil || m.state.Total == 0 {
		return
	}
	width := m.ui.errTerminal.width() - 1
	cells := min(max(width/5, 5), 30)
	full := cells * m.state.Done / m.state.Total
	line := fmt.Sprintf("[%s%s] %s", strings.Repeat("#", full), strings.Repeat(".", cells-full), m.status(now))
	m.ui.drawStatus(line)
	m.drawn = true
}

func (m *meter) erase() {
	if m.drawn {
		m.ui.drawStatus("")
	}
	m.drawn = false
}
