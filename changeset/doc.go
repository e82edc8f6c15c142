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

// The package has five parts, and each file's name starts with its part:
//
//	value_   names, keys, record sets and changesets
//	diff     the planner; diff.go explains it
//	owner    which owner a key belongs to
//	split    packing a plan into requests
//	stored_  the two formats that outlive a process: markers and saved plans
//
// A rule about which sets cannot stand together goes in diff_conflicts.go. The
// syntax of a record type goes in internal/rdata/types.go.
