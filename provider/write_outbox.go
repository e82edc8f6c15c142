package provider

import (
	"context"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/outbox"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// Outbox is how package reconcile writes, and is of no use to others. They call [Snapshot.Apply].
func (s *Snapshot) Outbox(ctx context.Context, grace time.Duration) outbox.Outbox {
	o := &standingOffers{snapshot: s, writer: s.client.writer, ctx: ctx}
	o.inFlight, o.cancel = withGrace(ctx, grace)
	o.writer.tell(func(*sched.Zone) { o.writer.outboxes++ })
	return o
}

type standingOffers struct {
	snapshot      *Snapshot
	writer        *writer
	ctx, inFlight context.Context
	cancel        context.CancelFunc
}

func (o *standingOffers) Offer(plan changeset.Changeset, terms sched.Terms, onResults func([]sched.Result)) (withdraw func([]changeset.Key)) {
	terms.Backoff, terms.Stands = o.snapshot.backoff(), true
	c := o.snapshot.client.newCall(o.ctx, o.inFlight, plan, terms)
	c.snapshot, c.onResults = o.snapshot, onResults
	for _, h := range c.tooLarge {
		onResults([]sched.Result{{Keys: []changeset.Key{h.Key}, Outcome: sched.Rejected, Class: sched.TooLarge, Err: h.Err, IsFinal: true}})
	}
	if c.add(false) {
		go c.check(nil)
	}
	return func(keys []changeset.Key) { o.writer.tell(func(*sched.Zone) { c.withdrawLocked(keys) }) }
}

func (o *standingOffers) KeepTurn() (release func()) {
	planned := make(chan struct{})
	o.writer.tell(func(*sched.Zone) { o.writer.successors = append(o.writer.successors, planned) })
	return func() { close(planned) }
}

func (o *standingOffers) Retry() { o.writer.tell((*sched.Zone).Retry) }

func (o *standingOffers) Close() {
	defer o.cancel()
	var own []*call
	o.writer.tell(func(z *sched.Zone) {
		o.writer.outboxes--
		for _, c := range o.writer.calls {
			if c.snapshot == o.snapshot && c.offer.Stands {
				own = append(own, c)
				z.Stop(c.offer, o.ctx.Err())
			}
		}
	})
	for _, c := range own {
		c.await(0)
	}
}
