package zonefile_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// compile has BIND load a zone, and returns it in the given output format.
func compile(t *testing.T, text, format string) []byte {
	t.Helper()
	tool, err := exec.LookPath("named-compilezone")
	if err != nil && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip("named-compilezone is missing: install bind9-utils")
	}
	require.NoError(t, err, "install bind9-utils")
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(in, []byte(text), 0o600))
	log, err := exec.CommandContext(t.Context(), tool, "-i", "none", "-k", "ignore", "-F", format, "-o", out, zone.String(), in).CombinedOutput()
	require.NoError(t, err, "%s", log)
	compiled, err := os.ReadFile(out)
	require.NoError(t, err)
	return compiled
}

// bindRecords lists what BIND reads in a zone. Its raw format gives wire
// forms, so the parser under test has no part in the answer.
func bindRecords(t *testing.T, text string) (records []string) {
	t.Helper()
	const fileHeader, setHeader = 12, 18
	be := binary.BigEndian
	for raw := compile(t, text, "raw=0")[fileHeader:]; len(raw) > 0; raw = raw[be.Uint32(raw):] {
		typ, ttl := changeset.Type(be.Uint16(raw[6:])), be.Uint32(raw[10:])
		var fields [][]byte // the owner, then each value
		for rest := raw[setHeader:be.Uint32(raw)]; len(rest) > 0; rest = rest[2+be.Uint16(rest):] {
			fields = append(fields, rest[2:2+be.Uint16(rest)])
		}
		name, _, err := dnsname.FromWire(string(fields[0]))
		require.NoError(t, err)
		for _, wire := range fields[1:] {
			records = append(records, fmt.Sprintf("%s %d %s %x", name, ttl, typ, wire))
		}
	}
	slices.Sort(records)
	return records
}

func ourRecords(sets []changeset.RRSet) (records []string) {
	for _, set := range sets {
		for wire := range set.RData() {
			records = append(records, fmt.Sprintf("%s %d %s %x", set.Key().Name, set.TTL(), set.Key().Type, wire))
		}
	}
	slices.Sort(records)
	return records
}

func TestAgreesWithBIND(t *testing.T) {
	text, err := os.ReadFile("testdata/awkward.zone")
	require.NoError(t, err)
	sets, warnings, err := read(&zonefile.Options{Literal: true}, string(text))
	require.NoError(t, err)
	assert.Empty(t, warnings)

	want := bindRecords(t, string(text))
	assert.Equal(t, want, ourRecords(sets), "both read the file")
	assert.Equal(t, want, bindRecords(t, write(t, sets)), "BIND reads what we write")

	sets, _, err = read(nil, string(compile(t, string(text), "text")))
	require.NoError(t, err)
	assert.Equal(t, want, ourRecords(sets), "we read what BIND writes")
}

func TestMissingTTLsAgreeWithBIND(t *testing.T) {
	const records = "@ NS ns.example.net.\na 10 TXT x\nb TXT x\n$GENERATE 1-2 g$ 20 TXT x\n HINFO y z\n$TTL 30\nc 40 TXT x\nd TXT x\n"
	for _, soa := range []string{"@ SOA . . 1 2 3 4 5\n", "@ 6 SOA . . 1 2 3 4 5\n", "@ SOA . . 1 2 3 4 0\n"} {
		text := soa + records
		sets, _, err := read(nil, text)
		require.NoError(t, err)
		assert.Equal(t, bindRecords(t, text), ourRecords(sets))
	}
}
