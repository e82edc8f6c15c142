package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// maxParallelReads stays below what DNS servers take by default. BIND lets 10 connections
// wait to be accepted, and one more loses a second. PowerDNS serves 20 at a time.
const maxParallelReads = 8

// readByName serves lookups side by side, so that a name which is slow or cannot be
// read concerns only those that need it. A request that several need is made once.
func (c *Client) readByName(ctx context.Context, lookups []*lookup, answer func(*lookup)) {
	reads := &nameReads{client: c, slots: make(chan struct{}, maxParallelReads), byID: map[nameReadID]*nameRead{}}
	var running sync.WaitGroup
	for _, l := range lookups {
		running.Go(func() {
			l.found, l.err = reads.read(ctx, l.keys)
			c.recheckLoneMarkers(ctx, []*lookup{l})
			answer(l)
		})
	}
	running.Wait()
}

// nameReads are the single reads of one round.
type nameReads struct {
	client *Client
	// slots are taken by requests, and not by the lookups that wait for them.
	slots chan struct{}

	mu   sync.Mutex
	byID map[nameReadID]*nameRead
}

// A nameRead is not a sync.OnceValues, as a wait for that stops the clock of testing/synctest.
type nameRead struct {
	done chan struct{}
	page Page
	err  error
}

type nameReadID struct {
	request ListRequest
	// after names the reads that must have ended before it starts.
	after string
}

// read takes the markers last, so that a record that an owner writes meanwhile is not
// seen without its marker.
func (n *nameReads) read(ctx context.Context, keys []changeset.Key) (setsByName, error) {
	isSet := func(key changeset.Key) bool { return !key.IsMarker() }
	sets, _ := n.client.nameRequests(slices.DeleteFunc(slices.Clone(keys), changeset.Key.IsMarker))
	markers, _ := n.client.nameRequests(slices.DeleteFunc(slices.Clone(keys), isSet))
	var ids []nameReadID
	for _, request := range sets {
		ids = append(ids, nameReadID{request: request})
	}
	after := fmt.Sprint(sets)
	for _, request := range markers {
		ids = append(ids, nameReadID{request, after})
	}

	found := setsByName{}
	for _, id := range ids {
		page, err := n.once(ctx, id)
		if err != nil {
			return nil, err
		}
		found.mergeAt(id.request.Name, page.Sets)
	}
	return found, nil
}

// once makes the request, or waits for the lookup that came first to make it.
func (n *nameReads) once(ctx context.Context, id nameReadID) (Page, error) {
	n.mu.Lock()
	r, isStarted := n.byID[id]
	if !isStarted {
		r = &nameRead{done: make(chan struct{})}
		n.byID[id] = r
	}
	n.mu.Unlock()
	if !isStarted {
		n.slots <- struct{}{}
		r.page, r.err = n.client.list(ctx, id.request)
		<-n.slots
		close(r.done)
	}
	<-r.done
	return r.page, r.err
}
