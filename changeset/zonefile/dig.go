package zonefile

import (
	"bytes"
	"errors"

	"github.com/miekg/dns"
)

// A digCheck notices the output of a transfer that did not finish, which would
// otherwise read as a smaller zone.
type digCheck struct {
	unfinished bool // dig's banner has been seen, and nothing that ends a transfer
	soas       int
	lastIsSOA  bool
}

func (d *digCheck) comment(text []byte) error {
	switch {
	case string(text) == "; Transfer failed.", bytes.HasSuffix(text, []byte("; no servers could be reached")):
		d.unfinished = false // said once
		return errors.New("dig reports that the transfer failed, so records are missing")
	case bytes.HasPrefix(text, []byte("; <<>> DiG ")):
		*d = digCheck{unfinished: bytes.Contains(bytes.ToUpper(text), []byte("AXFR"))}
	case bytes.HasPrefix(text, []byte(";; XFR size:")):
		d.unfinished = false
	}
	return nil
}

func (d *digCheck) record(t uint16) {
	d.lastIsSOA = t == dns.TypeSOA
	if d.lastIsSOA {
		d.soas++
	}
}

func (d *digCheck) end() error {
	if d.unfinished && d.soas > 0 && (d.soas < 2 || !d.lastIsSOA) {
		return errors.New("dig's output ends before the transfer does; if no records are missing, delete its first comment")
	}
	return nil
}
