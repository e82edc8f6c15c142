package route53test

import "time"

// slack forgives a client whose limiter rounds its waits down. What it borrows
// stays owed, so it cannot add up to a higher rate.
const slack = time.Microsecond

// meter is the state of a Bucket. It counts tokens spent, so that the zero
// meter is full whichever clock later drives it.
type meter struct {
	spent float64
	at    time.Time
}

// has refills m up to now and reports whether n tokens are there.
func (m *meter) has(b Bucket, n int, now time.Time) bool {
	m.spent = max(0, m.spent-max(0, now.Sub(m.at).Seconds())*b.PerSecond)
	m.at = now
	return m.spent+float64(n) <= float64(b.Burst)+slack.Seconds()*b.PerSecond
}

// admit takes a request's tokens from all three buckets, or from none.
func (s *Server) admit(action Action, changeCost int) bool {
	if s.opts.Unthrottled {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.actionMeters[action]
	if own == nil {
		own = new(meter)
		s.actionMeters[action] = own
	}
	now := time.Now()
	if !s.requestMeter.has(s.opts.Requests, 1, now) ||
		!own.has(s.opts.RequestsPerAction, 1, now) ||
		changeCost > 0 && !s.changeMeter.has(s.opts.Changes, changeCost, now) {
		return false
	}
	s.requestMeter.spent++
	own.spent++
	s.changeMeter.spent += float64(changeCost)
	return true
}
