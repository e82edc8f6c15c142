package rdata

import (
	"encoding/binary"
	"errors"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

var (
	errTruncated = errors.New("truncated")
	errMalformed = errors.New("malformed")
)

// width is the wire size of a fixed-size kind, and 0 for the others.
func (k kind) width() int {
	switch k {
	case number8, algorithm, digestType, relayType:
		return 1
	case number16, certType, recordType:
		return 2
	case number32, period, timestamp, ipv4:
		return 4
	case eui48:
		return 6
	case eui64, locator64:
		return 8
	case ipv6, location:
		return 16
	}
	return 0
}

// size validates the field that b starts with, and returns its length.
func (k kind) size(b []byte) (int, error) {
	switch k {
	case domain:
		return dnsname.WireLen(b)
	case oneString, salt, hashedName, tag:
		n, err := stringSize(b)
		if err == nil && k == tag && !isTag(b[1:n]) {
			return 0, errTag
		}
		return n, err
	case maybeString:
		if len(b) == 0 {
			return 0, nil
		}
		return stringSize(b)
	case manyStrings, domains, typeBitmap, prefixes, svcParams:
		return len(b), k.checkList(b)
	case hexData, base64Data, maybeBase64, longString, oldBitmap:
		return len(b), nil
	case hostIdentity:
		if len(b) < 4 {
			return 0, errTruncated
		}
		return fit(b, 4+int(b[0])+int(binary.BigEndian.Uint16(b[2:])))
	case location:
		if len(b) > 0 && b[0] != 0 {
			return len(b), nil // only version 0 is defined
		}
	case badGateway:
		return len(b), nil
	}
	return fit(b, k.width())
}

// checkList validates the items of a kind that repeats to the end.
func (k kind) checkList(b []byte) error {
	for last := -1; len(b) > 0; {
		n, err := k.itemSize(b)
		if err != nil {
			return err
		}
		// Windows and keys must ascend, which makes their wire form unique.
		key := last + 1
		switch k {
		case typeBitmap:
			key = int(b[0])
		case svcParams:
			key = int(binary.BigEndian.Uint16(b))
		}
		if key <= last {
			return errors.New("repeated or out of order")
		}
		last, b = key, b[n:]
	}
	return nil
}

// itemSize returns the length of the first item of a list.
func (k kind) itemSize(b []byte) (int, error) {
	switch {
	case k == domains:
		return dnsname.WireLen(b)
	case k == manyStrings:
		return stringSize(b)
	case k == typeBitmap && len(b) >= 2:
		if b[1] == 0 || b[1] > 32 {
			return 0, errMalformed
		}
		return fit(b, 2+int(b[1]))
	case k == prefixes && len(b) >= 4:
		return fit(b, 4+int(b[3]&0x7f))
	case k == svcParams && len(b) >= 4:
		return fit(b, 4+int(binary.BigEndian.Uint16(b[2:])))
	}
	return 0, errTruncated
}

// items cuts a list that checkList accepted.
func (k kind) items(b []byte) (items [][]byte) {
	for len(b) > 0 {
		n, _ := k.itemSize(b)
		items, b = append(items, b[:n]), b[n:]
	}
	return items
}

func stringSize(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, errTruncated
	}
	return fit(b, 1+int(b[0]))
}

func fit(b []byte, n int) (int, error) {
	if n > len(b) {
		return 0, errTruncated
	}
	return n, nil
}
