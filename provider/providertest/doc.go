// Package providertest helps to test backends and the code that uses them.
//
// [Run] is the conformance suite, for the author of a backend. [Memory] is a
// backend that keeps a zone in memory, for unit tests. [Faulty] wraps any
// backend to refuse requests, lose replies and land writes late.
package providertest
