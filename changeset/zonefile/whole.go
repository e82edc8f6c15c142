package zonefile

// A file that was cut short reads as a smaller zone, and its last line as a shorter value. Only
// a file that marks its own end can show it.

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/miekg/dns"
)

// [Write] puts these around what it prints. They are a stored format.
const (
	exportStart = "; dnsbatch export: it is whole only if its end line follows"
	exportEnd   = "; end of dnsbatch export"
)

// An exportCheck counts the starts that lack their ends. Lines may have been sorted or added,
// and files joined.
type exportCheck struct {
	open     int
	isExport bool
}

func (e *exportCheck) comment(text []byte) {
	switch text = bytes.TrimSpace(text); {
	case bytes.EqualFold(text, []byte(exportStart)):
		e.open++
		e.isExport = true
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

// checkStart returns what [changeset.Gaps.CheckWhole] is to say. Without its start a file has no
// damaged line, and someone may have deleted the top by hand, so only a prune is refused.
func (e *exportCheck) checkStart(file string) error {
	if e.open >= 0 {
		return nil
	}
	return fmt.Errorf(`%s has lost its start, as it has only the last line of an export: export again or, if no records are missing, delete the line "%s"`, file, exportEnd)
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
