// Package changeset turns the record sets that a caller wants into the fewest
// changes that produce them, and packs those changes into requests.
//
// With these two sets desired, and a [Policy] that has a [Prune],
//
//	api  60  A      192.0.2.1
//	www  60  CNAME  api
//
// the zone on the left gets the plan on the right:
//
//	api  60  A  192.0.2.1
//	old  60  A  192.0.2.9      - old A
//	www  60  A  192.0.2.1      - www A, + www CNAME, in one request
//
// A key is a name and a type, and a set is all the records of one key. A key that cannot
// be changed is held: the plan leaves it out, and gives the reason.
//
// Make record sets with [New], [Text] or [FromSpec]. [Diff] compares them with
// a zone's current sets under a [Policy]; a [Builder] states single edits
// instead. Either gives a [Changeset], which [Split] packs into batches.
//
// Few programs need the rest. [Observed], [Rules], [Sizer] and [Meter] are for writing a
// backend, and [ZoneIndex] and [Group.WithGeneration] for writing a loop of your own.
//
// The package is pure: it does no I/O, reads no clock and starts no goroutine.
// Most programs call Diff and Split through provider.Client.
package changeset

// The package has six parts, and each file's name starts with its part:
//
//	value_   names, keys, record sets and changesets
//	diff     the planner; diff.go explains it
//	owner    which owner a key belongs to
//	undo     taking a plan back, and judging a saved one again
//	split    packing a plan into requests
//	stored_  the two formats that outlive a process: markers and saved plans
//
// A rule about which sets cannot stand together goes in diff_conflicts.go. The
// syntax of a record type goes in internal/rdata/types.go.
