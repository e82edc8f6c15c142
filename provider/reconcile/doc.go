// Package reconcile is the loop that a DNS controller runs. Tell a [Reconciler]
// what each source, such as a Kubernetes object, wants. It keeps the zones so,
// writing only what has changed and reading only to find drift.
//
// If the source "service/web" wants web at 192.0.2.2, and no source wants old any more,
// a reconciler with the owner "blue" takes the zone from
//
//	mail  60  A  192.0.2.25
//	old   60  A  192.0.2.9    ; and a marker that says it is blue's
//
// to
//
//	mail  60  A  192.0.2.25
//	web   60  A  192.0.2.2    ; and a marker that says it is blue's
//
// # The life of a key
//
// A source calls [Reconciler.Set], and each of its keys becomes pending. Once the
// sources have been quiet for a moment, a pass plans the names that changed against
// a copy of the zone in memory. A key that is already right is synced at once. The
// others are offered to the client, and each gets its state as soon as it has a result:
//
//   - If it lands, it is synced.
//   - If the planner holds it, it is failed. It is planned again now and then, which
//     costs no request.
//   - If it meets a conflict, its name is read and planned again.
//   - If it is refused, or the zone does not answer, it is failed and stays on offer. The
//     client tries it again, at a pace that does not grow with the number of such keys.
//
// A synced key stays so until its source changes it or a read finds that it has
// drifted, and then it is pending again.
//
// When no source wants a key any more, it is deleted, and the reconciler remembers
// why. What [Reconciler.Remove] asked for just goes. What a Set dropped, and what
// nobody claims after a restart, is first judged by the delete guard, which lets it
// go, holds it, or has it wait for the new keys that take its place. Once the key is
// gone it leaves its sources' statuses.
package reconcile

// The state is in two halves.
//
// What the sources want, and how far that has got, is shared between the caller's
// goroutines and the zones'. Reconciler.mu covers all of it: every source, zone and
// entry. Methods that need it held end in Locked, or belong to a type that says so.
//
// How to get there belongs to each zone's worker (worker.go), whose goroutine is the
// only one to touch it. The worker never waits for the network. The client makes its
// reads and writes, and reports to its inbox.
