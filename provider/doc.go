// Package provider changes a DNS zone. Make a [Client] from a backend, such as that of
// package route53 or rfc2136, and share it among all your goroutines.
//
// [Client.Plan] compares the zone with the sets that you want, and [Client.Apply] sends the
// difference. Wanting api and www at 192.0.2.2, under the zero Policy, takes the zone from
//
//	mail  60  A  192.0.2.25
//	www   60  A  192.0.2.1
//
// in one request to
//
//	api   60  A  192.0.2.2
//	mail  60  A  192.0.2.25
//	www   60  A  192.0.2.2
//
// # Which call
//
//   - [Client.Plan], if you know all the sets that you want.
//   - [Client.PlanEdits], to change a few keys.
//   - [Client.AddValues] and [Client.RemoveValues], for a set that others use too.
//   - [Client.Update], if the new set depends on the old.
//   - [Client.PlanUndo], to take a plan back.
//   - Package reconcile, to keep sets right for as long as the program runs.
//
// A [Backend] only turns one call into one request. A Client does the rest, the same way
// for every backend: it packs changes into batches, paces them with a [Limiter], retries,
// isolates bad records, reads back after a lost reply, and reports what became of every
// key. Concurrent callers share its requests.
package provider
