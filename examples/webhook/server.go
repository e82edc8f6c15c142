package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A webhook answers external-dns. That exits on a timeout, and on any status of failure
// outside 500 to 510, so every failure is a 500 or a 503, even a bad request.
type webhook struct {
	options *options
	log     *quietLog
	zones   map[changeset.Name]*zone
	// ctx ends the work that outlives a request, and running has its goroutines.
	ctx     context.Context
	running sync.WaitGroup
}

type connector func(context.Context, changeset.Name) (*provider.Client, error)

func startWebhook(ctx context.Context, o *options, log *slog.Logger, connect connector) *webhook {
	w := &webhook{options: o, log: &quietLog{Logger: log}, zones: map[changeset.Name]*zone{}, ctx: ctx}
	for _, name := range o.zones {
		z := newZone(name, o, w.log)
		w.zones[name] = z
		w.running.Go(func() { z.follow(ctx, connect) })
	}
	return w
}

func (w *webhook) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", w.answer(w.negotiate))
	mux.HandleFunc("GET /records", w.answer(w.getRecords))
	mux.HandleFunc("POST /adjustendpoints", w.answer(w.adjustEndpoints))
	mux.HandleFunc("POST /records", w.answer(w.applyChanges))
	return mux
}

// errNotYet is for work that goes on after the answer.
var errNotYet = errors.New("not done yet")

func (w *webhook) answer(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(reply http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), w.options.answerWithin)
		defer cancel()
		err := checkSender(r, w.options.listen)
		if err == nil {
			err = handle(reply, r.WithContext(ctx))
		}
		switch {
		case errors.Is(err, errNotYet):
			w.log.Info("asking external-dns to come back", "why", err)
			http.Error(reply, err.Error(), http.StatusServiceUnavailable)
		case err != nil:
			// external-dns does not read the text.
			w.log.warnOnce("a request failed", "request", r.Pattern, "error", err.Error())
			http.Error(reply, err.Error(), http.StatusInternalServerError)
		}
	}
}

func (w *webhook) negotiate(reply http.ResponseWriter, _ *http.Request) error {
	var filter domainFilter
	for _, name := range w.options.zones {
		filter.Include = append(filter.Include, withoutFinalDot(name.String()))
	}
	writeJSON(reply, filter, w.log)
	return nil
}

// getRecords leaves out a zone that has never been read, so that it holds up no other.
// external-dns then only asks to create its records, which is refused.
func (w *webhook) getRecords(reply http.ResponseWriter, r *http.Request) error {
	endpoints, anyIsRead := []endpoint{}, false
	for _, name := range w.options.zones {
		z := w.zones[name]
		select {
		case <-z.firstTry:
		case <-r.Context().Done():
		}
		if !z.isRead() {
			continue
		}
		anyIsRead = true
		for _, set := range z.sets() {
			if w.zoneOf(set.Key()) == z && (changeset.Policy{}).CheckManaged(name, set) == nil {
				endpoints = append(endpoints, z.endpointOf(set))
			}
		}
	}
	if !anyIsRead {
		return fmt.Errorf("%w: no zone has been read", errNotYet)
	}
	writeJSON(reply, endpoints, w.log)
	return nil
}

func (w *webhook) adjustEndpoints(reply http.ResponseWriter, r *http.Request) error {
	wanted, err := readJSON[[]endpoint](reply, r, w.log)
	if err != nil {
		return err
	}
	adjusted, types := []endpoint{}, addressTypesOf(wanted)
	for _, e := range wanted {
		adjusted = append(adjusted, w.adjust(e, types)...)
	}
	writeJSON(reply, adjusted, w.log)
	return nil
}

func (w *webhook) applyChanges(reply http.ResponseWriter, r *http.Request) error {
	asked, err := readJSON[changes](reply, r, w.log)
	if err != nil {
		return err
	}
	byZone, failed := map[*zone][]*unit{}, 0
	for _, u := range w.unitsOf(asked) {
		if u.zone != nil && u.zone.isRead() {
			byZone[u.zone] = append(byZone[u.zone], u)
			continue
		}
		failed++
		w.log.failed(u, cmp.Or(u.err, errZoneUnread))
	}
	var jobs, earlier []*job
	for z, units := range byZone {
		started, inTheWay := z.start(w.ctx, &w.running, units)
		jobs, earlier = append(jobs, started), append(earlier, inTheWay...)
	}
	if !allEnd(r.Context(), slices.Concat(jobs, earlier)) {
		return fmt.Errorf("%w: the changes are still being written", errNotYet)
	}
	if len(earlier) > 0 {
		return fmt.Errorf("%w: some names were being written for an earlier request", errNotYet)
	}
	for _, j := range jobs {
		failed += j.failed
	}
	if failed > 0 {
		return fmt.Errorf("%d of the changes were not made, and the log names each", failed)
	}
	reply.WriteHeader(http.StatusNoContent)
	return nil
}

var errZoneUnread = errors.New("its zone has not been read yet")

// zoneOf returns the closest zone, or nil. A delegation belongs to the zone above it.
func (w *webhook) zoneOf(key changeset.Key) *zone {
	for name := key.Name; !name.IsZero(); name = name.Parent() {
		isDelegation := name == key.Name && (key.Type == changeset.NS || key.Type == changeset.DS)
		if z := w.zones[name]; z != nil && !isDelegation {
			return z
		}
	}
	return w.zones[key.Name]
}
