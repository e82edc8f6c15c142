package zonefile_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

var zone = changeset.MustParseName("example.com")

// read reads texts as files named a, b and so on.
func read(o *zonefile.Options, texts ...string) ([]changeset.RRSet, []zonefile.Problem, error) {
	var files []zonefile.File
	for i, text := range texts {
		files = append(files, zonefile.File{Name: string(rune('a' + i)), Reader: strings.NewReader(text)})
	}
	return zonefile.Read(zone, files, o)
}

// brief lists sets on one line, with the zone's name shortened to "@".
func brief(sets []changeset.RRSet) string {
	var lines []string
	for _, set := range sets {
		lines = append(lines, strings.ReplaceAll(set.String(), zone.String(), "@"))
	}
	return strings.Join(lines, " | ")
}

const digOutput = `
; <<>> DiG 9.18 <<>> @127.0.0.1 example.com AXFR -k key
;; global options: +cmd
example.com.		60	IN	SOA	ns.example.com. h.example.com. 1 2 3 4 5
a.example.com.		60	IN	A	192.0.2.1
transfer-key.		0	ANY	TSIG	hmac-sha256. 1700000000 300 3 AAAA 1 NOERROR 0
example.com.		60	IN	SOA	ns.example.com. h.example.com. 1 2 3 4 5
transfer-key.		0	ANY	TSIG	hmac-sha256. 1700000000 300 3 AAAA 1 NOERROR 0
;; XFR size: 3 records (messages 2, bytes 300)
`

var readable = []struct{ name, text, want string }{
	{"no TTL anywhere", "a IN A 192.0.2.1", "a.@ A 3600 192.0.2.1"},
	{"TTL zero", "a 0 A 192.0.2.1", "a.@ A 0 192.0.2.1"},
	{"TTL of the line before", "a 1h1M TXT x\nb TXT x", `a.@ TXT 3660 "x" | b.@ TXT 3660 "x"`},
	{"$TTL", "$ttl 1D\na 5 TXT x\nb TXT x", `a.@ TXT 5 "x" | b.@ TXT 86400 "x"`},
	{"TTL of the SOA", "@ SOA . . 1 2 3 4 5\na TXT x", `@ SOA 5 . . 1 2 3 4 5 | a.@ TXT 5 "x"`},
	{"class before TTL", "a in 5 txt x\nb CLASS1 TYPE16 x", `a.@ TXT 5 "x" | b.@ TXT 5 "x"`},
	{"$ORIGIN", "$ORIGIN .\nexample.com MX 1 mx.example.net\n$origin example.com\n$ORIGIN b\n@ CNAME c", "@ MX 3600 1 mx.example.net. | b.@ CNAME 3600 c.b.@"},
	{"blank owner", "a TXT x\n$ORIGIN b\n\tTXT y", `a.@ TXT 3600 "x", "y"`},
	{"owners like other fields", "in TXT x\n60 TXT x\nmx MX 1 mx", `in.@ TXT 3600 "x" | 60.@ TXT 3600 "x" | mx.@ MX 3600 1 mx.@`},
	{"parentheses", "a ( 5 ; \"(\nTXT (\"x\")\n\n\"y\"\n\"(;\t)\" )", `a.@ TXT 5 "x" "y" "(;\009)"`},
	{"escapes", `a\ \;b TXT \"\(\;\\c\ `, `a\032\059b.@ TXT 3600 "\"(;\\c "`},
	{"UTF-8", "Bücher TXT é", `xn--bcher-kva.@ TXT 3600 "\195\169"`},
	{"repeated lines", "a CNAME b\nb A 192.0.2.1\nA CNAME B\nb A \\# 4 c0000201", "a.@ CNAME 3600 b.@ | b.@ A 3600 192.0.2.1"},
	{"dotted target in the file", "a CNAME b.internal\nb.internal TXT x\nc NS d.v4", `a.@ CNAME 3600 b.internal.@ | b.internal.@ TXT 3600 "x" | c.@ NS 3600 d.v4.@`},
	{"dig", digOutput, "@ SOA 60 ns.@ h.@ 1 2 3 4 5 | a.@ A 60 192.0.2.1"},
	{
		"signed CNAME", "a 9 CNAME b\na 5 NSEC b CNAME\na 9 RRSIG CNAME 13 3 9 0 0 1 @ AAAA\na 5 RRSIG NSEC 13 3 5 0 0 1 @ AAAA",
		"a.@ CNAME 9 b.@ | a.@ NSEC 5 b.@ CNAME | a.@ RRSIG 5 CNAME 13 3 9 19700101000000 19700101000000 1 @ AAAA, NSEC 13 3 5 19700101000000 19700101000000 1 @ AAAA",
	},
	{"$GENERATE", "$TTL 5\n$generate 1-4/2 h$ A 192.0.2.${10}", "h1.@ A 5 192.0.2.11 | h3.@ A 5 192.0.2.13"},
	{"$GENERATE fields", "$GENERATE 1-1 a 5 IN MX \"$ m$\"\n$GENERATE 2-2 a 5 MX $ m$", "a.@ MX 5 1 m1.@, 2 m2.@"},
	{"$GENERATE modifiers", `$GENERATE 26-26 a TXT ${-1,3}/${0,0,o}/${0,3,X}/${0,5,n}/$$/\$`, `a.@ TXT 3600 "025/32/01A/a.1.0/$/$"`},
}

func TestRead(t *testing.T) {
	for _, tt := range readable {
		t.Run(tt.name, func(t *testing.T) {
			sets, warnings, err := read(nil, tt.text)
			require.NoError(t, err)
			assert.Empty(t, warnings)
			assert.Equal(t, tt.want, brief(sets))
		})
	}
}

func TestFilesAsSaved(t *testing.T) {
	const clean = "$TTL 60\n; note\n@ MX ( 10\n mail )\n TXT \"é\"\nmail IN AAAA 2001:DB8::1\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM":              "\ufeff" + clean,
		"joined with cat":  "\ufeff" + clean + "\ufeff" + clean,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"tabs":             strings.ReplaceAll(clean, " ", "\t"),
		"lower case":       strings.ToLower(clean),
		"no final newline": strings.TrimSpace(clean),
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			sets, warnings, err := zonefile.Read(zone, []zonefile.File{{Reader: r}}, nil)
			require.NoError(t, err, name)
			assert.Empty(t, warnings, name)
			assert.Equal(t, `@ MX 60 10 mail.@ | @ TXT 60 "\195\169" | mail.@ AAAA 60 2001:db8::1`, brief(sets), name)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, tt := range []struct{ text, want, warning string }{
		{"a 9 TXT x\na 7 TXT y\na 5 TXT z", `a.@ TXT 5 "x", "y", "z"`, "a:2: a.example.com. TXT has TTL 7 here and 9 at a:1"},
		{"", "", "a:1: the file has no records"},
		{"; only a comment\n\n \t\n", "", "a:1: the file has no records"},
	} {
		sets, warnings, err := read(&zonefile.Options{AllowEmpty: true}, tt.text)
		require.NoError(t, err, tt.text)
		assert.Equal(t, tt.want, brief(sets))
		require.Len(t, warnings, 1, tt.text)
		assert.Contains(t, warnings[0].String(), tt.warning)
	}
}

var faulty = []struct{ text, want string }{
	{"\r\n\r\na A 192.0.2.256", `a:3: A record: bad address "192.0.2.256": want an IPv4 address`},
	{"a A", "a:1: A record: empty value"},
	{"", "a:1: the file has no records"},
	{"; only a comment\n$TTL 60\n", "a:2: the file has no records"},
	{"a 60 IN", "a:1: missing record type"},
	{"a CH TXT x", `a:1: class "CH" is not supported`},
	{"a BOGUS x", `a:1: unknown record type "BOGUS"`},
	{"a AXFR x", "a:1: type AXFR cannot be stored"},
	{"a 2147483648 TXT x", "a:1: bad TTL"},
	{"a -1 TXT x", "a:1: bad TTL"},
	{"myexample.com. TXT x", "a:1: myexample.com. is outside the zone example.com."},
	{"a..b TXT x\n TXT y", `a:1: bad owner name "a..b": empty label`},
	{" TXT x", "a:1: no owner name"},
	{"a TXT x\n b TXT x", `a:2: unknown record type "b": if it is the owner name`},
	{"a CNAME b\na CNAME c", "a:2: a.example.com. has a second CNAME; the first is at a:1"},
	{"a CNAME b\na TXT x", "a:2: a.example.com. has both CNAME and TXT"},
	{"a TXT x\na CNAME b", "a:2: a.example.com. has both CNAME and TXT"},
	{"@ CNAME b", "a:1: a CNAME cannot be at the zone's apex"},
	{"a SOA . . 1 2 3 4 5", "a:1: SOA at a.example.com."},
	{"@ SOA . . 1 2 3 4 5\n@ SOA . . 2 2 3 4 5", "a:2: example.com. has a second SOA"},
	{"\na TXT ( x\n\nb TXT y\n", "a:2: '(' is never closed"},
	{"a TXT x )", "a:1: ')' without '('"},
	{"a TXT (\n\"x )\nb TXT y", "a:2: missing closing quote"},
	{"a TXT x \\", "a:1: backslash at the end"},
	{"a\x00 \x00\n\x00b\x00", "a:1: NUL byte"},
	{"a\x1b[2J TXT x", `a:1: bad owner name "a\x1b[2J"`},
	{"\n; Transfer failed.\n", "a:2: dig reports that the transfer failed"},
	{"a TXT x\n;; no servers could be reached\n", "a:2: dig reports that the transfer failed"},
	{strings.Split(digOutput, "transfer-key")[0], "a:5: dig's output ends before the transfer does"},
	{"\n$include other.zone", "a:2: $INCLUDE is not allowed"},
	{"$BOGUS", "a:1: unknown directive"},
	{" $TTL 5", `a:1: directive "$TTL" must start its line`},
	{"$TTL", "a:1: $TTL takes one argument"},
	{"$TTL 1h30", "a:1: bad TTL"},
	{"$ORIGIN a..b", "a:1: bad $ORIGIN"},
	{"$GENERATE 2-1 a TXT x", "a:1: bad $GENERATE range"},
	{"$GENERATE 1-2/0 a TXT x", "a:1: bad $GENERATE range"},
	{"$GENERATE 1-2 a${0,999} TXT x", "a:1: bad $GENERATE modifier"},
	{"$GENERATE 1-2 a TXT ${0", "a:1: bad $GENERATE modifier"},
	{"$GENERATE 1-2 a TXT ${-2}", "a:1: $GENERATE offset -2"},
	{"$GENERATE 250-300 a A 192.0.2.$", `a:1: A record: bad address "192.0.2.256"`},
}

func TestErrors(t *testing.T) {
	for _, tt := range faulty {
		sets, _, err := read(nil, tt.text)
		var list *zonefile.Error
		require.ErrorAs(t, err, &list, tt.text)
		assert.Len(t, list.Problems, 1, tt.text)
		assert.Contains(t, err.Error(), tt.want)
		assert.Nil(t, sets)
	}
}

func TestSeveralFiles(t *testing.T) {
	sets, _, err := read(&zonefile.Options{DefaultTTL: 7}, "a TXT x\n$TTL 5\n$ORIGIN sub", "a TXT y")
	require.NoError(t, err)
	assert.Equal(t, `a.@ TXT 7 "x", "y"`, brief(sets), "directives end with their file")

	_, _, err = read(nil, "a CNAME b\nb A\n", "a TXT x\nc MX 1")
	require.EqualError(t, err, `a:2: A record: empty value
b:1: a.example.com. has both CNAME and TXT records, but a CNAME must be alone; the other is at a:1
b:2: MX record: missing target`)
}

func TestScatteredRecordsJoinTheirSets(t *testing.T) {
	sets, _, err := read(nil, "$GENERATE 0-4999 h$ TXT a\n$GENERATE 0-4999 h$ SPF a\n$GENERATE 0-4999 h$ TXT $")
	require.NoError(t, err)
	require.Len(t, sets, 10_000)
	for i, set := range sets[:5000] {
		require.ElementsMatch(t, []string{"a", fmt.Sprint(i)}, set.Texts())
	}
}

func TestProblemsAreCapped(t *testing.T) {
	_, _, err := read(nil, strings.Repeat("a A\n", 500))
	var list *zonefile.Error
	require.ErrorAs(t, err, &list)
	assert.Len(t, list.Problems, 20)
	assert.True(t, list.More)

	_, warnings, err := read(nil, strings.Repeat("a NS b.example.com\n", 500))
	require.NoError(t, err)
	require.Len(t, warnings, 101)
	assert.Contains(t, warnings[100].String(), "400 more")
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, e), nil
}

func TestLimits(t *testing.T) {
	small := &zonefile.Options{MaxFileSize: 1000, MaxLineLength: 100, MaxRecords: 50}
	for _, tt := range []struct {
		options *zonefile.Options
		r       io.Reader
		want    string
	}{
		{small, endless("; comment\n"), "file size is over 1000 bytes"},
		{small, endless("a TXT x\n"), "z:51: limit exceeded: record count is over 50"},
		{small, endless("a TXT (\n"), "z:1: limit exceeded: line length is over 100 bytes"},
		{small, strings.NewReader("\n" + strings.Repeat("a", 101)), "z:2: limit exceeded: line length"},
		{small, strings.NewReader("$GENERATE 1-50 a TXT ${0,30}"), "file size"},
		{small, strings.NewReader("$GENERATE 1-1 a TXT ${0,120}"), "line length"},
		{nil, endless("a"), "z:1: limit exceeded: line length is over 1048576 bytes"},
		{nil, strings.NewReader("$GENERATE 0-2147483647 a$ TXT x"), "record count is over 1000000"},
		{nil, strings.NewReader("$GENERATE 1-900000 a$ TXT ${0,127}${0,127}"), "file size is over 134217728 bytes"},
	} {
		_, _, err := zonefile.Read(zone, []zonefile.File{{Name: "z", Reader: tt.r}}, tt.options)
		require.ErrorIs(t, err, zonefile.ErrLimit, tt.want)
		require.ErrorContains(t, err, tt.want)
	}

	_, _, err := read(&zonefile.Options{MaxFileSize: 9, MaxLineLength: 7, MaxRecords: 1}, "a TXT x\r\n")
	require.NoError(t, err, "a file may reach each limit")
}

func TestBadArguments(t *testing.T) {
	for _, o := range []zonefile.Options{{MaxRecords: -1}, {DefaultTTL: 1 << 31}} {
		_, _, err := read(&o, "")
		require.Error(t, err)
	}
	_, _, err := zonefile.Read(changeset.Name{}, nil, nil)
	require.ErrorContains(t, err, "no zone name")
	_, _, err = zonefile.Read(zone, []zonefile.File{{Name: "a\x1b"}}, nil)
	require.EqualError(t, err, `"a\x1b":1: no reader`)
}

func TestReaderFails(t *testing.T) {
	broken := errors.New("broken")
	r := io.MultiReader(strings.NewReader("a TXT x\nb A 192.0."), iotest.ErrReader(broken))
	sets, _, err := zonefile.Read(zone, []zonefile.File{{Name: "z", Reader: r}}, nil)
	require.ErrorIs(t, err, broken)
	require.EqualError(t, err, "z:2: broken")
	assert.Nil(t, sets)
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "zone")
	_, _, err := zonefile.ReadFile(zone, path, nil)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("a TXT x\n", 10_000)), 0o600))
	_, _, err = zonefile.ReadFile(zone, path, &zonefile.Options{MaxFileSize: 79_999})
	require.EqualError(t, err, path+":1: limit exceeded: file size is over 79999 bytes")
}

func BenchmarkRead(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var text strings.Builder
			for i := range n {
				fmt.Fprintf(&text, "host-%d\t300\tIN\tA\t10.%d.%d.%d\n", i, i>>16, i>>8&255, i&255)
			}
			b.ReportAllocs()
			for b.Loop() {
				sets, _, err := read(nil, text.String())
				require.NoError(b, err)
				require.Len(b, sets, n)
			}
		})
	}
}
