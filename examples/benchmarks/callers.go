package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// A tokenEditor adds and removes one TXT value. It is safe for concurrent use.
type tokenEditor struct {
	add, remove func(ctx context.Context, name, token string) error
}

// callerLatency is a tenth of a real request's, so that a side that takes one
// request after another ends in seconds.
const callerLatency = 10 * time.Millisecond

// measureCallers counts what each side sends for W9.
func measureCallers(ctx context.Context, s sizes) (findings, error) {
	callers := s.of(300)
	t := table{
		title: "Route 53: many callers",
		note: fmt.Sprintf("W9: %d goroutines each add a TXT value and remove it, in a zone of %s other sets. "+
			"The simulator is unthrottled, each request takes %s, and neither side waits for propagation.",
			callers, count(s.of(2000)), callerLatency),
		header: []string{"Names", "Side", "Requests", "Of them writes", "Failed calls", "Values left"},
	}
	for _, names := range []int{callers, max(callers/2, 1), 1} {
		for _, side := range []string{ours, libDNS} {
			row, err := playCallers(ctx, side, s, names)
			if err != nil {
				return findings{}, err
			}
			t.add(append([]string{count(names), side}, row...)...)
		}
	}
	return findings{tables: []table{t}}, nil
}

func playCallers(ctx context.Context, side string, s sizes, names int) (row []string, err error) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	zoneID := server.CreateZone(zoneName, nil)
	others := make([]record, s.of(2000))
	for i := range others {
		others[i] = record{name: fmt.Sprintf("other%d.%s", i, zoneName), rtype: "A", values: []string{"192.0.2.1"}}
	}
	listener := httptest.NewServer(server)
	defer listener.Close()
	if err = errors.Join(server.Put(zoneID, sdkSets(others)...), confineSDK(listener.URL)); err != nil {
		return nil, err
	}
	server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
		time.Sleep(callerLatency)
		return nil
	})
	editor := libDNSEditor(zoneID)
	if side == ours {
		if editor, err = ourEditor(ctx, zoneID); err != nil {
			return nil, err
		}
	}

	failed := editor.addAndRemove(ctx, s.of(300), names)
	requests, left := 0, -len(others)
	for _, n := range server.Counts().Requests {
		requests += n
	}
	for _, r := range recordsOf(server.Sets(zoneID)) {
		left += len(r.values)
	}
	if side == ours && failed+left > 0 {
		return nil, fmt.Errorf("%s ended W9 with %d failed calls and %d values left", ours, failed, left)
	}
	writes := server.Counts().Requests[route53test.ChangeResourceRecordSets]
	return []string{count(requests), count(writes), count(failed), count(left)}, ctx.Err()
}

func (e tokenEditor) addAndRemove(ctx context.Context, callers, names int) (failed int) {
	var failures atomic.Int32
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			name, token := fmt.Sprintf("_acme-challenge.h%d.%s", i%names, zoneName), fmt.Sprintf("%043d", i)
			for _, edit := range []func(context.Context, string, string) error{e.add, e.remove} {
				if edit(ctx, name, token) != nil {
					failures.Add(1)
				}
			}
		})
	}
	running.Wait()
	return int(failures.Load())
}
