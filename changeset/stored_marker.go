package changeset

// A marker is a stored format: see docs/reference/ownership.md before changing anything.

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

const (
	markerLabel    = "_dnsbatch"
	markerVersion  = "v=dnsbatch1"
	sharedVersion  = "v=dnsbatch2"
	markerTTL      = 300
	maxOwnerLength = 128
)

// keyHash, in hexadecimal, is the first label of a key's marker.
type keyHash [16]byte

func hashKey(key Key) keyHash {
	// The type goes in by number, as its mnemonic may be assigned later.
	text := make([]byte, 0, 128)
	text = append(append(text, key.Name.text...), ' ')
	text = append(strconv.AppendUint(text, uint64(key.Type), 10), ' ')
	sum := sha256.Sum256(append(text, key.SetID...))
	return keyHash(sum[:len(keyHash{})])
}

// markerHash reads the hash in a marker's name.
func markerHash(name Name) (hash keyHash, ok bool) {
	label, _, _ := strings.Cut(name.text, ".")
	if len(label) != hex.EncodedLen(len(hash)) {
		return hash, false
	}
	_, err := hex.Decode(hash[:], []byte(label))
	return hash, err == nil
}

// IsMarker reports whether k is reserved for an ownership marker, as every TXT
// directly below a _dnsbatch label is.
func (k Key) IsMarker() bool {
	return k.Type == TXT && strings.HasPrefix(k.Name.Parent().text, markerLabel+".")
}

// MarkerParent returns the [Policy.MarkerParent] under which k is a marker, or the
// zero Name if it is none.
func (k Key) MarkerParent() Name {
	if !k.IsMarker() {
		return Name{}
	}
	return k.Name.Parent().Parent()
}

// MarkerDomain returns the name directly below which p writes its markers in zone.
// An owner needs the right to write TXT sets there. It is the zero Name if the
// parent's name leaves no room for markers.
func (p Policy) MarkerDomain(zone Name) Name {
	name, _ := ParseName(p.MarkerKey(zone, Key{}).Name.text) // zero if too long
	return name.Parent()
}

// MarkerKey returns the key of the marker that p writes for key in zone.
func (p Policy) MarkerKey(zone Name, key Key) Key {
	hash := hashKey(key)
	parent := cmp.Or(p.MarkerParent, zone)
	return Key{Name: parent.child(hex.EncodeToString(hash[:]) + "." + markerLabel), Type: TXT}
}

// likelyMarkers returns where a reader looks for key's marker if it cannot list
// the zone: under p's parent, and under the apex, which is the default.
func (p Policy) likelyMarkers(zone Name, key Key) []Key {
	var markers []Key
	for _, writer := range []Policy{p, {}} {
		if !writer.MarkerDomain(zone).IsZero() {
			markers = append(markers, writer.MarkerKey(zone, key))
		}
	}
	return markers
}

// A Marker is the content of an ownership marker.
type Marker struct {
	// Owner is the ID of the owner. It is empty for a shared set: see [RRSet.Shares].
	Owner string
	// Key is the key that is owned.
	Key Key
	// generation changes whenever the marker is written, which defeats a stale
	// deletion of it.
	generation uint32
	shares     shares
}

var (
	errMarkerDamaged = errors.New("damaged")
	errMarkerNewer   = errors.New("of a newer version")
)

// Marker reads s as an ownership marker. It reports false for any other set,
// and for a marker that is damaged or of a newer version.
func (s RRSet) Marker() (Marker, bool) {
	if !s.Key().IsMarker() {
		return Marker{}, false
	}
	m, err := parseMarker(&s)
	hash, named := markerHash(s.name)
	if err != nil || !named || hash != hashKey(m.Key) {
		return Marker{}, false
	}
	return m, true
}

// set returns the TXT set that stores m at name.
func (m Marker) set(name Name) RRSet {
	if m.shares == nil {
		return RRSet{name: name, typ: TXT, ttl: markerTTL, rdata: m.value(markerVersion, m.Owner, "")}
	}
	var values strings.Builder
	for _, s := range m.shares {
		values.WriteString(m.value(sharedVersion, s.owner, " ttl="+strconv.FormatUint(uint64(s.ttl), 10)+" values="+s.digests))
	}
	return RRSet{name: name, typ: TXT, ttl: markerTTL, rdata: sortValues(values.String())}
}

// value returns one in the form of RRSet.rdata.
func (m Marker) value(version, owner, shareFields string) string {
	text := version + " owner=" + owner + " name=" + m.Key.Name.text + " type=" + m.Key.Type.String()
	if m.generation > 0 {
		text += " gen=" + strconv.FormatUint(uint64(m.generation), 10)
	}
	text += shareFields
	if m.Key.SetID != "" {
		text += " id=" + m.Key.SetID
	}
	wire := rdata.AppendText(make([]byte, lengthSize, 256), text)
	binary.BigEndian.PutUint16(wire, uint16(len(wire)-lengthSize))
	return string(wire)
}

// parseMarker does not check that the marker's name matches its key.
func parseMarker(set *RRSet) (Marker, error) {
	if e := set.extras(); set.rdata == "" || e.setID != "" || e.attrs != nil || e.observed.ReadOnly != "" {
		return Marker{}, errMarkerDamaged
	}
	var all Marker
	for wire := range set.RData() {
		switch one, err := parseMarkerValue(rdata.JoinText(wire)); {
		case err != nil:
			return Marker{}, err
		case all.Key == Key{}:
			all = one
		case all.shares == nil || one.shares == nil || one.Key != all.Key || all.shares.of(one.shares[0].owner) != share{}:
			return Marker{}, errMarkerDamaged
		default:
			all.shares = append(all.shares, one.shares[0])
		}
	}
	slices.SortFunc(all.shares, compareOwners)
	return all, nil
}

func parseMarkerValue(text string) (Marker, error) {
	version, text, _ := strings.Cut(text, " ")
	if version != markerVersion && version != sharedVersion {
		if n, err := strconv.Atoi(strings.TrimPrefix(version, "v=dnsbatch")); err == nil && n > 2 {
			return Marker{}, errMarkerNewer
		}
		return Marker{}, errMarkerDamaged
	}
	// field takes the next word off the text, if it has the prefix.
	field := func(prefix string) (value string) {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			value, text, _ = strings.Cut(rest, " ")
		}
		return value
	}
	owner := field("owner=")
	name, nameErr := ParseName(field("name="))
	typ, typeErr := ParseType(field("type="))
	generation, generationErr := strconv.ParseUint(cmp.Or(field("gen="), "0"), 10, 32)
	m := Marker{Owner: owner, generation: uint32(generation)}
	if version == sharedVersion {
		ttl, ttlErr := strconv.ParseUint(field("ttl="), 10, 31)
		m.Owner, m.shares = "", shares{{owner, uint32(ttl), field("values=")}}
		if ttlErr != nil || !validDigests(m.shares[0].digests) {
			return Marker{}, errMarkerDamaged
		}
	}
	setID, routed := strings.CutPrefix(text, "id=")
	if !validOwner(owner) || nameErr != nil || typeErr != nil || generationErr != nil || !routed && text != "" {
		return Marker{}, errMarkerDamaged
	}
	m.Key = Key{name, typ, setID}
	return m, nil
}

// digestSize makes it as good as certain that the values of one set all differ in theirs.
const digestSize = 6

func digestOf(wire string) string {
	sum := sha256.Sum256([]byte(wire))
	return hex.EncodeToString(sum[:digestSize])
}

func validDigests(list string) bool {
	last := ""
	for digest := range strings.SplitSeq(list, ",") {
		if len(digest) != hex.EncodedLen(digestSize) || strings.Trim(digest, "0123456789abcdef") != "" || digest <= last {
			return false
		}
		last = digest
	}
	return true
}

func validOwner(owner string) bool {
	return owner != "" && len(owner) <= maxOwnerLength &&
		!strings.ContainsFunc(owner, func(r rune) bool { return r <= ' ' || r > '~' })
}
