// Package zonefile reads and writes RFC 1035 zone files.
//
// In the zone example.com, [Read] turns the lines
//
//	$TTL 60
//	www  A  192.0.2.2
//	WWW  A  192.0.2.1
//
// into one set, ready to be planned, which [Write] prints as
//
//	www.example.com.  60  IN  A  192.0.2.1
//	www.example.com.  60  IN  A  192.0.2.2
//
// It reads files as people save them: UTF-8, or UTF-16 with a byte order mark,
// with any line ending and letter case. It knows $ORIGIN, $TTL, BIND's
// $GENERATE and, if it is given a [File.Folder], $INCLUDE. It knows the output of
// "dig AXFR", and the exports of Cloudflare, Azure, GoDaddy and Windows.
//
// Each line is read as BIND reads it or is an error, with these conveniences:
// names in raw UTF-8 become punycode, TXT strings are cut at 255 bytes, a set with
// mixed TTLs gets the lowest, and the name "www.@" is www under the origin.
//
// A line that is valid but looks like a mistake is read as it was meant, with a warning,
// if it can mean only one thing: "www.example.com" without its final dot, say. Otherwise it
// is refused with [ErrAmbiguous]. [Options.Literal] turns both off.
//
// The sets carry their file's [changeset.Gaps], so a prune against them spares what a zone
// file cannot state.
package zonefile

// The zone parser of miekg/dns is not used. It takes a byte order mark into the
// first name, and reads values with the faults that package rdata lists.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// maxTTL is the limit of RFC 2181.
const maxTTL = math.MaxInt32

// newSetTTL is for a set that has no TTL in its file, and none in the zone.
const newSetTTL = 3600

// Options adjusts reading. A nil pointer or a zero field means the default.
type Options struct {
	// DefaultTTL is for a record whose file gives it none: not on its line,
	// by $TTL, on an earlier line or as the SOA's minimum. By default such a set keeps
	// the TTL that it has in the zone, and a new one gets 3600.
	DefaultTTL uint32

	// Literal reads the lines that look like mistakes as BIND does.
	Literal bool

	// Exists, if not nil, reports whether a name that the files lack has records elsewhere. A
	// target such as "ns.sub" is taken for relative only if the name that it makes has some.
	Exists func(changeset.Name) bool

	// AllowEmpty makes [ErrNoRecords] a warning. Leave it off before a prune, which would
	// delete what the file should have had.
	AllowEmpty bool

	// MaxFileSize limits the bytes of one file, together with the files that it
	// includes and the text that $GENERATE expands to. The default is 128 MiB.
	MaxFileSize int64

	// MaxLineLength limits the bytes of one line, or of lines joined by
	// parentheses. The default is 1 MiB.
	MaxLineLength int

	// MaxRecords limits the records of all files together, repeated and
	// generated ones included. The default is 1,000,000.
	MaxRecords int
}

func (o *Options) withDefaults() (Options, error) {
	if o == nil {
		o = &Options{}
	}
	if o.MaxFileSize < 0 || o.MaxLineLength < 0 || o.MaxRecords < 0 {
		return Options{}, errors.New("zonefile: a limit in Options is negative")
	}
	if o.DefaultTTL > maxTTL {
		return Options{}, fmt.Errorf("zonefile: DefaultTTL is over %d", maxTTL)
	}
	return Options{
		DefaultTTL:    o.DefaultTTL,
		Literal:       o.Literal,
		Exists:        o.Exists,
		AllowEmpty:    o.AllowEmpty,
		MaxFileSize:   cmp.Or(o.MaxFileSize, 128<<20),
		MaxLineLength: cmp.Or(o.MaxLineLength, 1<<20),
		MaxRecords:    cmp.Or(o.MaxRecords, 1_000_000),
	}, nil
}

// A File is one input of [Read].
type File struct {
	// Name is for messages. With Folder, it is the file's path.
	Name string
	// Reader has the contents.
	Reader io.Reader
	// Folder, if not nil, is the folder that the file is in, and allows $INCLUDE of the
	// files in or below it. Take it from [os.Root.FS], which follows no link out of it.
	Folder fs.FS
}

// Read merges files into the record sets of zone, in order of first
// appearance. Each file starts with zone as its origin and with no $TTL. The
// SOA, the apex NS and DNSSEC records are neither required nor left out.
//
// If the files have faults, the error is an [*Error] that lists them and there
// are no sets. Warnings are about lines that were read otherwise than
// BIND reads them. After 100 of them, one more counts the rest. A warning
// whose cause is a [*SkipError] is no fault of the file, and is always listed.
func Read(zone changeset.Name, files []File, o *Options) (sets []changeset.RRSet, warnings []Problem, err error) {
	options, err := o.withDefaults()
	if err != nil {
		return nil, nil, err
	}
	if zone.IsZero() {
		return nil, nil, errNoZone
	}
	c := newCollector(zone.String())
	for _, f := range files {
		if !c.stopped {
			newParser(c, options, f).run()
		}
	}
	return c.finish(options.Exists)
}

// ReadFile is [Read] for the one file at path. It refuses $INCLUDE.
func ReadFile(zone changeset.Name, path string, o *Options) (sets []changeset.RRSet, warnings []Problem, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	return Read(zone, []File{{Name: path, Reader: f}}, o)
}

// UTF8 returns r without its byte order mark, and converted to UTF-8 if the
// mark says UTF-16. Input with no mark passes through unchanged. [Read] does
// this itself; UTF8 is for other files that come from the same editors.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
