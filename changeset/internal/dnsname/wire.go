package dnsname

import "errors"

var (
	errTruncated  = errors.New("truncated name")
	errCompressed = errors.New("compressed name, or a label longer than 63 bytes")
)

// AppendWire appends the uncompressed wire form of a canonical name.
func AppendWire(dst []byte, name string) []byte {
	if name == "." {
		return append(dst, 0)
	}
	start := len(dst)
	dst = append(dst, 0)
	for i := 0; i < len(name); i++ {
		switch c := name[i]; c {
		case '.':
			dst[start] = byte(len(dst) - start - 1)
			start = len(dst)
			dst = append(dst, 0)
		case '\\':
			c, _, _ = Unescape(name[i:]) // canonical escapes are valid
			dst = append(dst, c)
			i += 3
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// FromWire returns the canonical text of the uncompressed name that wire
// starts with, and the number of bytes that it takes there.
func FromWire(wire string) (name string, n int, err error) {
	if n, err = WireLen(wire); err != nil {
		return "", 0, err
	}
	if n == 1 {
		return ".", n, nil
	}
	out := make([]byte, 0, maxWire)
	for i := 0; wire[i] != 0; {
		end := i + 1 + int(wire[i])
		for i++; i < end; i++ {
			out = appendByte(out, wire[i])
		}
		out = append(out, '.')
	}
	return string(out), n, nil
}

// WireLen validates the uncompressed name that wire starts with, and returns
// its length.
func WireLen[T string | []byte](wire T) (int, error) {
	for i := 0; i < len(wire); i += 1 + int(wire[i]) {
		switch {
		case i >= maxWire:
			return 0, errLongName
		case wire[i] == 0:
			return i + 1, nil
		case wire[i] > maxLabel:
			return 0, errCompressed
		}
	}
	return 0, errTruncated
}

// LowerWire lower-cases valid wire names in place. Length bytes are at most
// 63, so none is mistaken for a letter.
func LowerWire(wire []byte) {
	for i, c := range wire {
		wire[i] = lower(c)
	}
}
