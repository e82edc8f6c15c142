package zonefile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// readIncluding reads text as the file "main", in a folder that has the others.
func readIncluding(text string, others map[string]string) ([]changeset.RRSet, error) {
	folder := fstest.MapFS{"main": {Data: []byte(text)}}
	for name, contents := range others {
		folder[name] = &fstest.MapFile{Data: []byte(contents)}
	}
	file := zonefile.File{Name: "main", Reader: strings.NewReader(text), Folder: folder}
	sets, _, err := zonefile.Read(zone, []zonefile.File{file}, &zonefile.Options{MaxRecords: 1000})
	return sets, err
}

var included = map[string]string{
	"hosts": "pc TXT x", "my hosts": "\ufeffpc TXT x", "bad": "\na A", "loop": "$INCLUDE ./loop",
	"sub/a": "$INCLUDE hosts\n$INCLUDE b", "sub/b": "b TXT x", "sub/hosts": "wrong TXT x",
}

func TestInclude(t *testing.T) {
	for text, want := range map[string]string{
		"$TTL 60\n$ORIGIN lab\n$INCLUDE hosts":   `pc.lab.@ TXT 60 "x"`,
		"$INCLUDE hosts a\n$include hosts b ; c": `pc.a.@ TXT 3600 "x" | pc.b.@ TXT 3600 "x"`,
		`$INCLUDE "my hosts"`:                    `pc.@ TXT 3600 "x"`,
		"$INCLUDE sub/a":                         `pc.@ TXT 3600 "x" | b.@ TXT 3600 "x"`,
	} {
		sets, err := readIncluding(text, included)
		require.NoError(t, err, text)
		assert.Equal(t, want, brief(sets))
	}
	for text, want := range map[string]string{
		"$INCLUDE bad\nb A":   "main:2: A record: empty value\nbad:2: A record: empty value",
		"$INCLUDE main":       `main:1: $INCLUDE "main": it is being read already, so this is a loop`,
		"$INCLUDE loop":       `loop:1: $INCLUDE "./loop": it is being read already`,
		"$INCLUDE missing":    `main:1: $INCLUDE "missing": file does not exist`,
		"$INCLUDE sub":        "it is not a regular file",
		"$INCLUDE ../hosts":   "it is not in or below the folder of main",
		"$INCLUDE":            "$INCLUDE takes a file",
		"$INCLUDE hosts a..b": "bad $ORIGIN",
	} {
		_, err := readIncluding(text, included)
		require.ErrorContains(t, err, want)
	}
}

func TestIncludeLimits(t *testing.T) {
	deep, wide := map[string]string{}, map[string]string{"14": "$TTL 60"}
	for i := range 20 {
		deep[fmt.Sprint(i)] = fmt.Sprintln("$INCLUDE", i+1)
	}
	for i := range 14 {
		wide[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintln("$INCLUDE", i+1), 10)
	}
	for want, others := range map[string]map[string]string{"more than 16 deep": deep, "more than 10000 files": wide} {
		_, err := readIncluding("$INCLUDE 0", others)
		require.ErrorIs(t, err, zonefile.ErrLimit)
		require.ErrorContains(t, err, want)
	}
}

func readOnDisk(t *testing.T, folder, text string) ([]changeset.RRSet, error) {
	t.Helper()
	root, err := os.OpenRoot(folder)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, root.Close()) })
	file := zonefile.File{Name: filepath.Join(folder, "main"), Reader: strings.NewReader(text), Folder: root.FS()}
	sets, _, err := zonefile.Read(zone, []zonefile.File{file}, nil)
	return sets, err
}

func TestIncludeStaysInItsFolder(t *testing.T) {
	outside := t.TempDir()
	folder := filepath.Join(outside, "zones")
	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "private"), []byte("private TXT x"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "hosts"), []byte("pc TXT x"), 0o600))
	for link, target := range map[string]string{"out": "../private", "absolute": filepath.Join(outside, "private"), "up": "..", "in": "hosts"} {
		require.NoError(t, os.Symlink(target, filepath.Join(folder, link)))
	}
	for _, name := range []string{"../private", filepath.Join(outside, "private"), "out", "absolute", "up/private"} {
		_, err := readOnDisk(t, folder, "$INCLUDE "+name)
		require.ErrorContains(t, err, "main:1: $INCLUDE", name)
	}
	for _, name := range []string{"in", "../zones/hosts", filepath.Join(folder, "hosts")} {
		sets, err := readOnDisk(t, folder, "$INCLUDE "+name)
		require.NoError(t, err, name)
		assert.Len(t, sets, 1)
	}
}

func TestIncludeAgreesWithBIND(t *testing.T) {
	folder := t.TempDir()
	part := filepath.Join(folder, "part")
	require.NoError(t, os.WriteFile(part, []byte(" HINFO a b\npc TXT x\n$TTL 7\n$ORIGIN deep\nd TXT x\n"), 0o600))
	for _, origin := range []string{"", "lab"} {
		text := "$TTL 60\n@ SOA . . 1 2 3 4 5\n@ NS ns.example.net.\nbefore TXT x\n$INCLUDE " + part + " " + origin + "\n MX 1 .\nafter TXT x\n"
		sets, err := readOnDisk(t, folder, text)
		require.NoError(t, err)
		assert.Equal(t, bindRecords(t, text), ourRecords(sets))
	}
}

func FuzzInclude(f *testing.F) {
	f.Add("$INCLUDE a\n TXT x", "$INCLUDE sub/b lab", "$INCLUDE ../a\npc TXT x")
	f.Fuzz(func(t *testing.T, text, a, b string) {
		sets, err := readIncluding(text, map[string]string{"a": a, "sub/b": b})
		if err != nil {
			require.ErrorAs(t, err, new(*zonefile.Error))
			return
		}
		back, _, err := read(nil, write(t, sets))
		require.NoError(t, err)
		require.Len(t, back, len(sets))
	})
}
