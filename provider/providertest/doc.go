// Package providertest helps to test backends and the code that uses them.
//
// [Memory] is a backend that keeps a zone in memory, for unit tests.
package providertest
