// Package changeset turns the record sets that a caller wants into the fewest
// changes that produce them, and packs those changes into requests.
//
// Make record sets with [New], [Text] or [FromSpec]. [Diff] compares them with
// a zone's current sets under a [Policy]; a [Builder] states single edits
// instead. Either gives a [Changeset], which [Split] packs into batches.
//
// The package is pure: it does no I/O, reads no clock and starts no goroutine.
// Most programs call Diff and Split through provider.Client.
package changeset
