package rfc2136

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dnsbatch/dnsbatch/provider"
)

// Options adjusts [New]. Nil, and each zero field, means the default.
type Options struct {
	// Key signs every request. With the zero Key nothing is signed or verified.
	Key Key
	// KeyFunc takes the place of Key where keys are rotated. It is called for each
	// request, perhaps for several at once, so it should answer from memory.
	KeyFunc func(context.Context) (Key, error)
	// View is a label for the zone, where the same servers have several of its name.
	// A plan records it and is refused under any other. It is not sent: the server
	// chooses the view by the key or by our address.
	View string
	// Fallbacks are further servers, tried in order when one cannot be reached, or
	// answers an update with SERVFAIL or NOTIMP. A server that fails goes last for a minute.
	Fallbacks []string
	// Secondaries are the servers that [provider.ApplyOptions.Propagation] waits for,
	// each a host with or without a port. The default is the servers of the apex NS, on
	// port 53.
	Secondaries []string
	// FindSecondaries waits for the servers of the apex NS as well as for Secondaries.
	FindSecondaries bool
	// TLS, if not nil, is for DNS over TLS with the server and the fallbacks, whose
	// default port is then 853, and with the secondaries on that port. The ALPN is
	// set to "dot", and an empty ServerName to each one's host.
	TLS *tls.Config
	// Dial opens every connection, with the network "tcp". Use it for a proxy. It is given
	// host names as they are, and chooses among their addresses.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Timeout bounds connecting, and the wait for each message of a read. The
	// default is 30 seconds.
	Timeout time.Duration
	// UpdateTimeout bounds the wait for the answer to a write. The default is 3
	// minutes, as PowerDNS can need 0.2 seconds for each deletion in a large zone.
	UpdateTimeout time.Duration
	// MaxMessageSize bounds an UPDATE in bytes. The default, and the most that
	// TCP allows, is 65,535.
	MaxMessageSize int
	// MaxDeletions bounds the sets that one UPDATE deletes or replaces, unless a
	// single group has more. The default is 500.
	MaxDeletions int
	// MaxTransferRecords and MaxTransferSize, in bytes, bound a transfer from an
	// endless server. The defaults are 4 million and 256 MiB.
	MaxTransferRecords, MaxTransferSize int
}

const maxMessageSize = 65535 // RFC 1035, 4.2.2

func (o Options) withDefaults() Options {
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	o.Timeout = cmp.Or(o.Timeout, 30*time.Second)
	o.UpdateTimeout = cmp.Or(o.UpdateTimeout, 3*time.Minute)
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, maxMessageSize)
	o.MaxDeletions = cmp.Or(o.MaxDeletions, 500)
	o.MaxTransferRecords = cmp.Or(o.MaxTransferRecords, 4_000_000)
	o.MaxTransferSize = cmp.Or(o.MaxTransferSize, 256<<20)
	return o
}

// validate is for options that have their defaults.
func (o Options) validate() error {
	switch {
	case min(o.Timeout, o.UpdateTimeout) < 0 || min(o.MaxDeletions, o.MaxTransferRecords, o.MaxTransferSize) < 0:
		return errors.New("limits and timeouts cannot be negative")
	case o.MaxMessageSize < 512 || o.MaxMessageSize > maxMessageSize:
		return fmt.Errorf("the message size must be between 512 and %d", maxMessageSize)
	case o.KeyFunc != nil && !o.Key.isZero():
		return errors.New("give a Key or a KeyFunc, not both")
	case !utf8.ValidString(o.View) || strings.ContainsFunc(o.View, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("the view %q has characters that cannot be printed", o.View)
	}
	return nil
}

// currentKey returns the key for the next request.
func (o *Options) currentKey(ctx context.Context) (Key, error) {
	if o.KeyFunc == nil {
		return o.Key, nil
	}
	key, err := o.KeyFunc(ctx)
	switch {
	case err != nil:
		return Key{}, &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf("getting the key: %w", err), Transient: true}
	case key.isZero():
		return Key{}, failf(provider.ErrUnusable, "the KeyFunc gave no key")
	}
	return key, nil
}

// signatureSize returns the room that a message must leave for its signature.
func (o *Options) signatureSize() int {
	if o.KeyFunc != nil {
		return maxSignatureSize
	}
	return o.Key.signatureSize()
}

// credential is [changeset.Rules.Credential].
func (o *Options) credential() string {
	switch {
	case o.View != "":
		return "" // the zone's ID has the view, whichever key reaches it
	case o.KeyFunc != nil:
		return "rotating keys"
	case o.Key.isZero():
		return o.Key.String()
	}
	return o.Key.name.String()
}
