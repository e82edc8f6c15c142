package main

import (
	"context"
	"strings"
	"time"

	"github.com/libdns/libdns"
	"github.com/libdns/route53"
)

// syncLibDNS deletes the sets that are not wanted and sets those that are.
// libdns has no planner, so it cannot skip a set that is already right.
func syncLibDNS(ctx context.Context, zoneID string, want []record) error {
	provider := &route53.Provider{HostedZoneID: zoneID}
	current, err := provider.GetRecords(ctx, zoneName)
	if err != nil {
		return err
	}
	wanted := zoneOf(want)
	var unwanted []libdns.Record
	for _, r := range current {
		rr := r.RR()
		key := setKey{libdns.AbsoluteName(rr.Name, zoneName), rr.Type}
		if key.name != zoneName && wanted[key] == nil {
			unwanted = append(unwanted, r)
		}
	}
	if _, err = provider.DeleteRecords(ctx, zoneName, unwanted); err != nil {
		return err
	}
	_, err = provider.SetRecords(ctx, zoneName, libdnsRecords(want))
	return err
}

func libDNSEditor(zoneID string) tokenEditor {
	provider := &route53.Provider{HostedZoneID: zoneID}
	records := func(name, token string) []libdns.Record {
		return []libdns.Record{libdns.TXT{Name: libdns.RelativeName(name, zoneName), TTL: ttl * time.Second, Text: token}}
	}
	return tokenEditor{
		add: func(ctx context.Context, name, token string) error {
			_, err := provider.AppendRecords(ctx, zoneName, records(name, token))
			return err
		},
		remove: func(ctx context.Context, name, token string) error {
			_, err := provider.DeleteRecords(ctx, zoneName, records(name, token))
			return err
		},
	}
}

func libdnsRecords(records []record) []libdns.Record {
	// libdns takes TXT as raw text. The workloads' texts hold only letters.
	unquote := strings.NewReplacer(`" "`, "", `"`, "")
	var all []libdns.Record
	for _, r := range records {
		name := libdns.RelativeName(absolute(r.name), zoneName)
		for _, value := range r.values {
			all = append(all, libdns.RR{Name: name, Type: r.rtype, TTL: ttl * time.Second, Data: unquote.Replace(value)})
		}
	}
	return all
}
