package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

const owner = "bench"

// measureOwners is W1 and W4 as controllers run them: each side keeps its own ownership records.
func measureOwners(ctx context.Context, s sizes) (findings, error) {
	t := table{
		title: "Route 53: with an owner",
		note: "dnsbatch with its markers, and external-dns with its TXT registry. Each side has itself created what the zone " +
			"has beforehand. One pass, counted by an unthrottled route53test. Change tokens are what Route 53's limit on throughput counts.",
		header: []string{"Workload", "Side", "Writes", "Reads", "Change tokens"},
	}
	for _, w := range []workload{nodeAdded(s.of(200)), bulkCreate(s.of(10_000))} {
		for _, each := range []side{{ours, syncDNSBatchAs(owner)}, {externalDNS, syncExternalDNSAs(owner)}} {
			row, err := playOwned(ctx, each, w)
			if err != nil {
				return findings{}, fmt.Errorf("%s, %s: %w", w.id, each.name, err)
			}
			t.add(append([]string{w.id + " " + w.title, each.name}, row...)...)
		}
	}
	return findings{tables: []table{t}}, nil
}

func playOwned(ctx context.Context, s side, w workload) (row []string, err error) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	zoneID := server.CreateZone(zoneName, &route53test.ZoneOptions{MaxSets: 1_000_000})
	listener := httptest.NewServer(server)
	defer listener.Close()
	if err = confineSDK(listener.URL); err != nil {
		return nil, err
	}
	if err = s.sync(ctx, zoneID, w.have); err != nil {
		return nil, err
	}
	var writes, reads, tokens atomic.Int64
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.Changes == nil {
			reads.Add(1)
			return nil
		}
		writes.Add(1)
		for _, change := range r.Changes {
			if tokens.Add(1); change.Action == types.ChangeActionUpsert {
				tokens.Add(1)
			}
		}
		return nil
	})
	if err = s.sync(ctx, zoneID, w.want); err != nil {
		return nil, err
	}
	all := recordsOf(server.Sets(zoneID))
	addresses := slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r.rtype == "TXT" })
	if len(zoneOf(addresses).differing(zoneOf(w.want))) > 0 || len(all) != 2*len(w.want) {
		return nil, errors.New("the zone does not have the wanted sets, with a TXT for each")
	}
	return []string{count(writes.Load()), count(reads.Load()), count(tokens.Load())}, nil
}
