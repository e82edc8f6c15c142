package rdata

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// LOC counts thousandths of an arc second from the equator and the prime
// meridian, and centimetres from 100 km below sea level. It is all integers
// here, as floats would turn 1.001 seconds into 1.000.
const (
	zeroAngle    = 1 << 31
	arcMinute    = 60_000
	arcDegree    = 60 * arcMinute
	seaLevel     = 10_000_000
	maxPrecision = 9_000_000_000
)

func (s *scanner) location(dst []byte) ([]byte, error) {
	latitude, err := s.angle("latitude", 90, "N", "S")
	if err != nil {
		return nil, err
	}
	longitude, err := s.angle("longitude", 180, "E", "W")
	if err != nil {
		return nil, err
	}
	altitude, err := s.centimetres("altitude", -seaLevel, math.MaxUint32-seaLevel)
	if err != nil {
		return nil, err
	}
	dst = append(dst, 0) // version
	// The size and the two precisions default to 1 m, 10 km and 10 m.
	for _, cm := range [...]int64{100, 1_000_000, 1000} {
		if s.more() {
			if cm, err = s.centimetres("size or precision", 0, maxPrecision); err != nil {
				return nil, err
			}
		}
		exponent := byte(0)
		for ; cm > 9; cm /= 10 {
			exponent++
		}
		dst = append(dst, byte(cm)<<4|exponent)
	}
	for _, n := range [...]int64{zeroAngle + latitude, zeroAngle + longitude, seaLevel + altitude} {
		dst = appendNumber(dst, uint64(n), 4)
	}
	return dst, nil
}

// angle parses degrees, optional minutes and seconds, and a hemisphere.
func (s *scanner) angle(what string, maxDegrees int64, positive, negative string) (int64, error) {
	parts := [...]struct {
		decimals    int
		limit, unit int64
	}{{0, maxDegrees, arcDegree}, {0, 59, arcMinute}, {3, arcMinute - 1, 1}}
	var total int64
	for i := 0; ; i++ {
		word, err := s.word(what)
		switch {
		case err != nil:
			return 0, err
		case i > 0 && upper(word) == positive:
			return total, nil
		case i > 0 && upper(word) == negative:
			return -total, nil
		case i < len(parts):
			n, ok := fixedPoint(word, parts[i].decimals)
			total += n * parts[i].unit
			if ok && n <= parts[i].limit && total <= maxDegrees*arcDegree {
				continue
			}
		}
		return 0, bad(what, word, fmt.Errorf("want up to %d degrees, minutes, seconds, then %s or %s", maxDegrees, positive, negative))
	}
}

func (s *scanner) centimetres(what string, lowest, highest int64) (int64, error) {
	word, err := s.word(what)
	if err != nil {
		return 0, err
	}
	digits, negative := strings.CutPrefix(strings.TrimSuffix(upper(word), "M"), "-")
	cm, ok := fixedPoint(digits, 2)
	if negative {
		cm = -cm
	}
	if !ok || cm < lowest || cm > highest {
		return 0, bad(what, word, errors.New("want "+metres(lowest)+" to "+metres(highest)))
	}
	return cm, nil
}

// fixedPoint reads an unsigned decimal, scaled by 10 to the power decimals.
func fixedPoint(word string, decimals int) (int64, bool) {
	whole, fraction, _ := strings.Cut(word, ".")
	if whole+fraction == "" || len(fraction) > decimals {
		return 0, false
	}
	n, err := strconv.ParseUint(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 40)
	return int64(n), err == nil
}

func formatLocation(b []byte) string {
	if len(b) != location.width() {
		return ""
	}
	text := formatAngle(b[4:8], 'N', 'S') + " " + formatAngle(b[8:12], 'E', 'W') + " " + metres(int64(bigEndian(b[12:]))-seaLevel)
	for _, c := range b[1:4] {
		text += " " + metres(int64(c>>4)*int64(math.Pow10(int(c&0xf))))
	}
	return text
}

func formatAngle(b []byte, hemisphere, opposite byte) string {
	n := int64(bigEndian(b)) - zeroAngle
	if n < 0 {
		n, hemisphere = -n, opposite
	}
	return fmt.Sprintf("%d %d %d.%03d %c", n/arcDegree, n%arcDegree/arcMinute, n%arcMinute/1000, n%1000, hemisphere)
}

func metres(cm int64) string {
	if cm < 0 {
		return "-" + metres(-cm)
	}
	return fmt.Sprintf("%d.%02dm", cm/100, cm%100)
}
