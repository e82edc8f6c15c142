package provider

import (
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A progressMeter makes the calls of [ApplyOptions.Progress] for one run.
type progressMeter struct {
	report  func(Progress) // nil if nobody listens
	limiter *Limiter
	ledger  *ledger
	// requests counts the writes that the run has been in.
	requests int
	// unsent has the changes of each batch that has not been started, which add up
	// to unsentChanges.
	unsent        []int
	unsentChanges int
}

func (c *Client) newProgressMeter(l *ledger, batches []changeset.Batch, report func(Progress)) *progressMeter {
	p := &progressMeter{report: report, limiter: c.limiter, ledger: l}
	if report == nil {
		return p
	}
	for _, batch := range batches {
		changes := c.cost(batch).Changes
		p.unsent = append(p.unsent, changes)
		p.unsentChanges += changes
	}
	return p
}

func (p *progressMeter) startBatch() {
	if len(p.unsent) > 0 {
		p.unsentChanges -= p.unsent[0]
		p.unsent = p.unsent[1:]
	}
}

// announce tells of the state, and of a wait that starts now.
func (p *progressMeter) announce(wait time.Duration) {
	if p.report == nil {
		return
	}
	least := p.limiter.leastTime(len(p.unsent), p.unsentChanges)
	if wait > 0 {
		// The buckets are empty, so no burst will help.
		least = wait + p.limiter.steadyTime(len(p.unsent), p.unsentChanges)
	}
	p.report(Progress{Done: p.ledger.doneKeys, Total: p.ledger.totalKeys, Requests: p.requests, Wait: wait, LeastTime: least})
}
