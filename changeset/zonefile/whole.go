package zonefile

// A file that was cut short reads as a smaller zone, and its last line as a shorter value. Only
// a file that marks its own end can show it.

import (
	"bytes"
	"errors"

	"github.com/miekg/dns"
)

// [Write] puts these around what it prints. They are a stored format.
const (
	exportStart = "; dnsbatch export: it is whole only if its end line follows"
	exportEnd   = "; end of dnsbatch export"
)

// An exportCheck counts the starts that lack their ends. Lines may have been sorted or added,
// and files joined.
type exportCheck struct{ open int }

func (e *exportCheck) comment(text []byte) {
	switch text = bytes.TrimSpace(text); {
	case bytes.EqualFold(text, []byte(exportStart)):
		e.open++
	case bytes.EqualFold(text, []byte(exportEnd)):
		e.open--
	}
}

func (e *exportCheck) end() error {
	if e.open > 0 {
		return errors.New(`the export was cut short, as it lacks the line "` + exportEnd + `": export again or, if no records are missing, add that line`)
	}
	return nil
}

// A digCheck notices the output of a transfer that did not finish.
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
