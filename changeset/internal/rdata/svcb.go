package rdata

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// The service parameter keys of RFC 9460, RFC 9461 and RFC 9540.
const (
	keyMandatory uint16 = iota
	keyALPN
	keyNoDefaultALPN
	keyPort
	keyIPv4Hint
	keyECH
	keyIPv6Hint
	keyDoHPath
	keyOHTTP
)

var keyNames = []string{"mandatory", "alpn", "no-default-alpn", "port", "ipv4hint", "ech", "ipv6hint", "dohpath", "ohttp"}

// parseKey reads a key's name, or keyNNN, whose value is in wire form.
func parseKey(name string) (key uint16, numeric bool, err error) {
	if i := slices.Index(keyNames, name); i >= 0 {
		return uint16(i), false, nil
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(name, "key"), 10, 16)
	if err != nil || name != "key"+strconv.FormatUint(n, 10) {
		return 0, false, fmt.Errorf("unknown key %.64q", name)
	}
	return uint16(n), true, nil
}

func keyName(key uint16) string {
	// BIND 9.18 does not know "ohttp", and every reader knows "key8".
	if key < keyOHTTP {
		return keyNames[key]
	}
	return "key" + strconv.Itoa(int(key))
}

func (s *scanner) svcParams(dst []byte) ([]byte, error) {
	params := map[uint16][]byte{}
	for s.more() {
		word, err := s.word("parameter")
		if err != nil {
			return nil, err
		}
		name, value, _ := strings.Cut(word, "=")
		if word == name+"=" && strings.HasPrefix(s.rest, `"`) {
			value, _ = s.token()
			if s.rest != "" && !delimiter[s.rest[0]] {
				return nil, bad("parameter", name, errors.New("want a space after the closing quote"))
			}
		}
		if err := addParam(params, name, value); err != nil {
			return nil, bad("parameter", name, err)
		}
	}
	if err := checkParams(params); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(params)) {
		dst = binary.BigEndian.AppendUint16(dst, key)
		dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(params[key]))), params[key]...)
	}
	return dst, nil
}

func addParam(params map[uint16][]byte, name, text string) error {
	key, numeric, err := parseKey(name)
	if err != nil {
		return err
	}
	if _, ok := params[key]; ok {
		return errors.New("given twice")
	}
	value, err := appendUnescaped(nil, text)
	if err == nil && !numeric {
		value, err = packParam(key, string(value))
	}
	params[key] = value
	return err
}

// checkParams enforces the rules of RFC 9460 that span parameters.
func checkParams(params map[uint16][]byte) error {
	for b := range slices.Chunk(params[keyMandatory], 2) {
		key := uint16(bigEndian(b))
		if _, ok := params[key]; !ok {
			return fmt.Errorf("parameter %s is mandatory but missing", keyName(key))
		}
	}
	if _, ok := params[keyNoDefaultALPN]; ok && len(params[keyALPN]) == 0 {
		return errors.New("parameter no-default-alpn needs alpn")
	}
	return nil
}

// packParam turns an unescaped value into wire form.
func packParam(key uint16, value string) (wire []byte, err error) {
	switch key {
	case keyMandatory:
		return packMandatory(value)
	case keyALPN:
		return packALPN(value)
	case keyNoDefaultALPN, keyOHTTP:
		if value != "" {
			return nil, errors.New("it takes no value")
		}
		return nil, nil
	case keyPort:
		var port uint64
		port, err = parseNumber(value, math.MaxUint16)
		return appendNumber(nil, port, 2), err
	case keyIPv4Hint, keyIPv6Hint:
		for addr := range strings.SplitSeq(value, ",") {
			if wire, err = appendAddress(wire, hintKind(key), addr); err != nil {
				return nil, err
			}
		}
		return wire, nil
	case keyECH:
		if wire, err = strictBase64.DecodeString(value); err != nil {
			return nil, errBase64
		}
		return wire, nil
	}
	return []byte(value), nil
}

func hintKind(key uint16) kind {
	if key == keyIPv4Hint {
		return ipv4
	}
	return ipv6
}

func packMandatory(value string) (wire []byte, err error) {
	var keys []uint16
	for name := range strings.SplitSeq(value, ",") {
		key, _, err := parseKey(name)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	last := keyMandatory
	for _, key := range keys {
		if key == last {
			return nil, fmt.Errorf("it repeats %s", keyName(key))
		}
		wire, last = binary.BigEndian.AppendUint16(wire, key), key
	}
	return wire, nil
}

// packALPN reads a list whose items have a second level of escapes, for
// commas and backslashes.
func packALPN(value string) (wire []byte, err error) {
	var id []byte
	for i := 0; i <= len(value); i++ {
		switch {
		case i == len(value) || value[i] == ',':
			if len(id) == 0 || len(id) > maxString {
				return nil, errors.New("want protocol names of 1 to 255 bytes")
			}
			wire, id = appendStrings(wire, id), id[:0]
			continue
		case value[i] == '\\':
			i++
			if i == len(value) || (value[i] != ',' && value[i] != '\\') {
				return nil, errors.New("a backslash in the list must precede a comma or a backslash")
			}
		}
		id = append(id, value[i])
	}
	return wire, nil
}

func appendSvcParam(dst []byte, key uint16, wire []byte) []byte {
	dst = append(dst, keyName(key)...)
	if len(wire) == 0 {
		return dst
	}
	return appendQuoted(append(dst, '='), []byte(unpackParam(key, string(wire))))
}

// unpackParam is the inverse of packParam for valid values.
func unpackParam(key uint16, wire string) string {
	b := []byte(wire)
	var items []string
	switch key {
	case keyMandatory:
		for item := range slices.Chunk(b, 2) {
			items = append(items, keyName(uint16(bigEndian(item))))
		}
	case keyALPN:
		if manyStrings.checkList(b) != nil {
			return ""
		}
		for _, item := range manyStrings.items(b) {
			id := strings.ReplaceAll(string(item[1:]), `\`, `\\`)
			items = append(items, strings.ReplaceAll(id, ",", `\,`))
		}
	case keyPort:
		return strconv.FormatUint(bigEndian(b), 10)
	case keyIPv4Hint, keyIPv6Hint:
		for item := range slices.Chunk(b, hintKind(key).width()) {
			addr, _ := netip.AddrFromSlice(item)
			items = append(items, addr.String())
		}
	case keyECH:
		return base64.StdEncoding.EncodeToString(b)
	default:
		return wire
	}
	return strings.Join(items, ",")
}
