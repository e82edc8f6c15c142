package main

// These workloads are tests of the library.

import (
	"context"
	"path/filepath"
)

// measureShares runs W11. A quick look has only Route 53.
func measureShares(ctx context.Context, s sizes) (findings, error) {
	t := table{
		title:  "W11: shared sets",
		note:   "All the requests of 10 owners who each give 2 addresses to the same 200 names, and of one who then leaves. Races make the figures vary.",
		header: []string{"Backend", "One after another", "At once", "Ratio"},
	}
	if s.shrink > 1 {
		return t.fromTest(ctx, "provider", "-run=TestTenOwners/none")
	}
	return t.fromTest(ctx, "provider", "-run=TestTenOwners")
}

// measureEstate runs W10, which needs virtual time.
func measureEstate(ctx context.Context, _ sizes) (findings, error) {
	t := table{
		title:  "W10: many zones",
		note:   "A plan and an apply of all the zones, of which three change. On route53test with Route 53's quotas, under virtual time.",
		header: []string{"Zones", "Floor", "Requests", "The limiter allows", "Took"},
	}
	return t.fromTest(ctx, filepath.Join("provider", "account"), "-run=TestAnEstate")
}

func measureCloudDNS(ctx context.Context, _ sizes) (findings, error) {
	t := table{
		title:  "Write requests on Cloud DNS",
		note:   "On clouddnstest. The floor is what the limits on additions, deletions and bytes allow.",
		header: []string{"Workload", "Floor", "Writes", "Floor with an owner", "Writes with an owner"},
	}
	return t.fromTest(ctx, filepath.Join("provider", "clouddns"), "-run=TestWriteRequests")
}
