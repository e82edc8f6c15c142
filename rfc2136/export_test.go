package rfc2136

import "context"

// SetLookup stands in for the system's resolver.
func (b *Backend) SetLookup(lookup func(context.Context, string) ([]string, error)) {
	b.lookUp = lookup
}
