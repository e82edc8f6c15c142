package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// A side is a library under comparison.
type side struct {
	name string
	sync syncer
}

// A syncer makes one pass at giving the zone these records and no others. Its
// SDK client takes the endpoint and the credentials from the environment.
type syncer func(ctx context.Context, zoneID string, want []record) error

const (
	ours        = "dnsbatch"
	externalDNS = "external-dns"
	libDNS      = "libdns"
)

// An outcome is what the simulator saw of one side's pass.
type outcome struct {
	writes, reads int
	// wrong counts the sets that are missing, different or left over.
	wrong int
	// err is what the side itself reported.
	err error
}

// play runs one pass of a side against a fresh, unthrottled simulator. The error
// is for a fault in the harness or in this library; a peer's is only an outcome.
func play(ctx context.Context, s side, w workload) (outcome, error) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	zoneID := server.CreateZone(zoneName, &route53test.ZoneOptions{MaxSets: 1_000_000})
	if err := server.Put(zoneID, sdkSets(w.have)...); err != nil {
		return outcome{}, err
	}
	if w.refused != "" {
		server.Intercept(w.refuse)
	}
	// The peers build their own SDK clients, so every side goes through a socket.
	listener := httptest.NewServer(server)
	defer listener.Close()
	if err := confineSDK(listener.URL); err != nil {
		return outcome{}, err
	}

	o := outcome{err: s.sync(ctx, zoneID, w.want)}
	for action, n := range server.Counts().Requests {
		if action == route53test.ChangeResourceRecordSets {
			o.writes += n
		} else {
			o.reads += n
		}
	}
	o.wrong = len(zoneOf(recordsOf(server.Sets(zoneID))).differing(zoneOf(w.reachable())))
	if s.name == ours && (o.wrong > 0 || (o.err != nil) != (w.refused != "")) {
		return o, errors.Join(fmt.Errorf("%s ended %s with %d wrong sets, or misreported it", ours, w.id, o.wrong), o.err)
	}
	return o, ctx.Err()
}

func (w workload) refuse(_ context.Context, request route53test.Request) *route53test.Fault {
	for _, change := range request.Changes {
		if absolute(aws.ToString(change.ResourceRecordSet.Name)) == w.refused {
			return &route53test.Fault{Code: "InvalidChangeBatch", Message: w.refusal}
		}
	}
	return nil
}

// confineSDK replaces this process's AWS settings, so that no client made from
// now on can find a real account or any endpoint but this one.
func confineSDK(endpoint string) error {
	var errs []error
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToUpper(name), "AWS_") {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":            endpoint,
		"AWS_REGION":                  "us-east-1",
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		errs = append(errs, os.Setenv(name, value))
	}
	return errors.Join(errs...)
}

func sdkSets(records []record) []types.ResourceRecordSet {
	sets := make([]types.ResourceRecordSet, len(records))
	for i, r := range records {
		sets[i] = types.ResourceRecordSet{Name: &r.name, Type: types.RRType(r.rtype), TTL: aws.Int64(ttl)}
		for _, value := range r.values {
			sets[i].ResourceRecords = append(sets[i].ResourceRecords, types.ResourceRecord{Value: &value})
		}
	}
	return sets
}

// recordsOf leaves out the zone's own SOA and NS.
func recordsOf(sets []types.ResourceRecordSet) []record {
	var records []record
	for _, set := range sets {
		r := record{name: aws.ToString(set.Name), rtype: string(set.Type)}
		if r.name == zoneName {
			continue
		}
		for _, value := range set.ResourceRecords {
			r.values = append(r.values, aws.ToString(value.Value))
		}
		if got := aws.ToInt64(set.TTL); got != ttl {
			r.values = append(r.values, fmt.Sprint("TTL ", got)) // so that it compares as different
		}
		records = append(records, r)
	}
	return records
}
