// Package providertest helps to test backends and the code that uses them.
//
// [Run] is the conformance suite, for the author of a backend. [Memory] is a
// backend that keeps a zone in memory, for unit tests. [Faulty] wraps any
// backend to refuse requests, lose replies and land writes late.
//
// After [Memory.Put] of "www 60 A 192.0.2.1", and a client's write of 192.0.2.2 there,
// [Memory.Sets] returns "www 60 A 192.0.2.2". If a Faulty lost the reply to that write it
// returns the same, and the test sees what the code makes of not knowing.
package providertest
