package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// A run takes one plan through the queue. See queue.go for how the parts fit.
type run struct {
	client  *Client
	plan    changeset.Changeset
	options ApplyOptions
	// read returns at least the live sets at keys. A key without a type stands for its name.
	read func(context.Context, []changeset.Key) (liveSets, error)
	// onDone, if not nil, sees the tasks that are done before the caller does.
	onDone func([]*task)

	ledger   *ledger
	progress *progressMeter
	search   search[*task]
	ticket   *ticket
	refusals refusalCounts
	// writes has the writes that carried the run's changes, to wait for.
	writes []*write
	// withdrawn has the keys that the caller has taken back since the last offer was made.
	withdrawn []changeset.Key
	// stopped, once set, is why nothing more is sent.
	stopped error
}

func (c *Client) newRun(plan changeset.Changeset, o *ApplyOptions) *run {
	batches, tooLarge := c.split(plan)
	r := &run{
		client:  c,
		plan:    plan,
		options: *cmp.Or(o, &ApplyOptions{}),
		ledger:  newLedger(batches, append(plan.Held(), tooLarge...)),
		ticket:  &ticket{},
		stopped: c.Check(plan),
	}
	if r.stopped == nil && r.options.OnPacked != nil {
		r.stopped = r.options.OnPacked(c.estimate(batches))
	}
	r.read = func(ctx context.Context, keys []changeset.Key) (liveSets, error) {
		sets, err := c.lookup(ctx, keys, toReadBack)
		return byKey(sets), err
	}
	r.progress = c.newProgressMeter(r.ledger, batches, r.options.Progress)
	r.search = search[*task]{isDone: r.isDone, probeCandidates: r.ledger.ready, random: c.jitter}
	return r
}

func (r *run) apply(ctx context.Context) (Report, error) {
	notStarted := r.stopped
	r.tell(heldResults(r.ledger.held))
	if notStarted == nil {
		r.progress.announce(0)
		r.failOutdated(ctx)
		r.deliverAll(ctx)
	}
	r.ledger.close(r.stopped)
	r.tellDone()
	report := Report{r.ledger.results(), r.progress.requests}
	if notStarted != nil {
		return report, notStarted
	}
	return report, errors.Join(report.err(), r.awaitPropagation(ctx))
}

func (r *run) awaitPropagation(ctx context.Context) error {
	if len(r.writes) == 0 && r.stopped == nil {
		return r.client.writes.awaitZone(ctx, r.options.Propagation)
	}
	return r.client.writes.await(ctx, r.writes, r.options.Propagation)
}

func (r *run) tell(results []Result) {
	if r.options.OnResults != nil && len(results) > 0 {
		r.options.OnResults(results)
	}
}

func (r *run) tellDone() {
	tasks := r.ledger.takeUntold()
	if r.onDone != nil {
		r.onDone(tasks)
	}
	if r.options.OnResults == nil {
		return
	}
	var results []Result
	for _, t := range tasks {
		results = t.appendResults(results)
	}
	r.tell(results)
}

func (r *run) deliverAll(ctx context.Context) {
	defer r.client.queue.enter()()
	inFlight, cancel := withGrace(ctx, r.options.Grace)
	defer cancel()
	r.failSwapsOverUnseenSets(ctx)
	for _, batch := range r.ledger.batches {
		r.progress.startBatch()
		r.deliver(ctx, inFlight, batch)
	}
}

func (r *run) deliver(ctx, inFlight context.Context, batch []*task) {
	r.search.load(batch)
	for tasks := r.next(); len(tasks) > 0; tasks = r.next() {
		r.send(ctx, inFlight, tasks)
		r.tellDone()
		r.progress.announce(0)
		r.deliverExchanges(ctx, inFlight)
	}
}

// next returns the tasks to send, or none if the batch is done or the run has stopped.
func (r *run) next() []*task {
	if r.stopped != nil {
		return nil
	}
	if r.options.Withdraw != nil {
		r.ledger.withdraw(append(r.withdrawn, r.options.Withdraw()...))
		r.withdrawn = nil
		r.tellDone()
	}
	return r.search.next()
}

// isDone first gives their results to the tasks that can no longer land.
func (r *run) isDone(t *task) bool {
	r.ledger.skipIfStranded(t)
	if r.refusals.zoneFull != nil && t.growsZone() {
		r.ledger.finish(t, Failed, r.refusals.zoneFull)
	}
	return t.done()
}

// send offers tasks to the queue, and acts on its answer.
func (r *run) send(ctx, inFlight context.Context, tasks []*task) {
	batch := batchOf(tasks)
	o := &offer{
		ctx: ctx, inFlight: inFlight, ticket: r.ticket, batch: batch, cost: r.client.cost(batch),
		searching: r.search.isSearching() || r.options.Retry, inDoubt: r.refusals.mayBeOwnCopy,
	}
	wasTakenBack := false
	a := r.client.queue.submit(o, func(p pause) {
		r.progress.requests = p.requests
		r.progress.announce(p.length)
		if r.hasWithdrawn(tasks) {
			wasTakenBack = true
			r.client.queue.withdraw(o)
		}
	})
	r.progress.requests = a.requests
	switch a.kind {
	case landed:
		r.accept(ctx, tasks, a)
	case refused:
		r.handleRefusal(ctx, tasks, a)
	case lost:
		r.recoverLostReply(ctx, tasks, a)
	case undeliverable:
		r.ledger.finishAll(tasks, Failed, a.err)
		r.stopped = a.err
	case notSent:
		if !wasTakenBack || !errors.Is(a.err, errRecalled) {
			r.stopped = a.err
		}
	}
}

// hasWithdrawn asks the caller during a pause, as the queue may go on sending an offer for minutes.
func (r *run) hasWithdrawn(tasks []*task) bool {
	if r.options.Withdraw == nil {
		return false
	}
	r.withdrawn = append(r.withdrawn, r.options.Withdraw()...)
	return r.ledger.isAnyOf(r.withdrawn, tasks)
}

func (r *run) accept(ctx context.Context, tasks []*task, a answer) {
	if a.write != nil {
		r.writes = append(r.writes, a.write)
	}
	var unconfirmed []*task
	for _, t := range tasks {
		if slices.ContainsFunc(a.unconfirmed, t.touches) {
			unconfirmed = append(unconfirmed, t)
		} else {
			r.ledger.finish(t, Applied, nil)
		}
	}
	r.refusals.conflicts, r.refusals.mayBeOwnCopy = 0, false
	r.search.size.landed(len(tasks), a.took)
	r.search.landed()
	r.confirm(ctx, unconfirmed)
}

// recoverLostReply learns what a read can of a write with an unknown outcome, and
// leaves what is safe to send again.
func (r *run) recoverLostReply(ctx context.Context, tasks []*task, a answer) {
	generation := r.client.newGeneration()
	for _, t := range tasks {
		t.putInDoubt(a, generation)
	}
	r.refusals.mayBeOwnCopy = true
	if isTimeout(a.err) && !a.shared {
		r.search.size.halveAfterTimeout(len(tasks), a.took)
	}
	wait := max(time.Until(a.resumeAt), 0)
	r.progress.announce(wait)
	if ended := backoff.Sleep(ctx, wait); ended != nil {
		r.stopped = ended
		return
	}
	anyLanded, err := r.readBack(ctx, tasks)
	for _, t := range tasks {
		// The first write may be slow rather than lost, and only a condition
		// keeps the two from both landing.
		if !t.conditional() {
			r.ledger.finish(t, Unknown, err)
		}
	}
	if (a.tooMany != nil || r.options.Retry) && !anyLanded {
		r.stopped = fmt.Errorf("an earlier write failed: %w", cmp.Or(a.tooMany, a.err))
	}
}
