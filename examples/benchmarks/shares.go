package main

import "context"

// measureShares runs W11, which is one of the library's tests. A quick look has only Route 53.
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
