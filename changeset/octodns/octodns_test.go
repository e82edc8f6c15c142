package octodns_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/octodns"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/route53"
)

var (
	zone   = changeset.MustParseName("example.com")
	folder = fstest.MapFS{
		"shared/a.yaml": {Data: []byte("type: A\nvalues: !include ips.yaml")}, "shared/ips.yaml": {Data: []byte("[192.0.2.7]")},
		"loop.yaml": {Data: []byte("!include loop.yaml")}, "merge.yaml": {Data: []byte("<<: !include merge.yaml")},
	}
)

func read(text string, o *zonefile.Options) ([]changeset.RRSet, []zonefile.Problem, error) {
	return octodns.Read(zone, []zonefile.File{{Name: "z.yaml", Reader: strings.NewReader(text), Folder: folder}}, o)
}

func lines(sets []changeset.RRSet) string {
	var all []string
	for _, set := range sets {
		name := strings.TrimSuffix(set.Key().Name.String(), ".example.com.")
		all = append(all, fmt.Sprint(name, " ", set.TTL(), " ", set.Key().Type, " ", strings.Join(set.Values(), ", ")))
	}
	return strings.Join(all, "; ")
}

const (
	address = ": {type: A, value: 192.0.2.1}\n"
	digest  = "ABCDEF0123456789ABCDEF0123456789ABCDEF01"
)

// Each is a type, its value in YAML, and that value in a zone file.
var values = [][3]string{
	{"A", "[192.0.2.2, 192.0.2.1, 192.0.2.1]", "192.0.2.1, 192.0.2.2"},
	{"AAAA", "'2001:0:0:0:0:0:0:1'", "2001::1"},
	{"CNAME", "Www.Example.NET.", "www.example.net."},
	{"DNAME", "example.net.", "example.net."},
	{"NS", "[a.example.net., b.example.net.]", "a.example.net., b.example.net."},
	{"PTR", "host.example.net.", "host.example.net."},
	{"SPF", "v=spf1 -all", `"v=spf1 -all"`},
	{"OPENPGPKEY", "AQID", "AQID"},
	{"MX", "{preference: 10, exchange: mx.example.net.}", "10 mx.example.net."},
	{"MX", "{priority: '0', value: .}", "0 ."},
	{"SRV", "{priority: 1, weight: 2, port: 3, target: t.example.net.}", "1 2 3 t.example.net."},
	{"URI", "{priority: 1, weight: 2, target: 'https://example.net/a b'}", `1 2 "https://example.net/a b"`},
	{"CAA", `{tag: issue, value: 'ca.example; account="1"'}`, `0 issue "ca.example; account=\"1\""`},
	{"NAPTR", "{order: 1, preference: 2, flags: u, service: E2U+sip, regexp: '!^.*$!sip:a@b!', replacement: .}", `1 2 "U" "E2U+sip" "!^.*$!sip:a@b!" .`},
	{"SSHFP", "{algorithm: 1, fingerprint_type: 1, fingerprint: " + digest + "}", "1 1 " + digest},
	{"TLSA", "{certificate_usage: 3, selector: 1, matching_type: 0, certificate_association_data: ABCD}", "3 1 0 ABCD"},
	{"DS", "{key_tag: 9, algorithm: 13, digest_type: 1, digest: " + digest + "}", "9 13 1 " + digest},
	{"DS", "{flags: 9, protocol: 13, algorithm: 1, public_key: " + digest + "}", "9 13 1 " + digest},
	{"SVCB", "{svcpriority: 0, targetname: svc.example.net.}", "0 svc.example.net."},
	{"HTTPS", "{svcpriority: 1, targetname: ., svcparams: {port: 8443, alpn: [h2, h3], no-default-alpn: null, ipv4hint: [192.0.2.1]}}",
		"1 . alpn=h2,h3 no-default-alpn port=8443 ipv4hint=192.0.2.1"},
	{"LOC", "{lat_degrees: 1, lat_minutes: 2, lat_seconds: 3.5, lat_direction: N, long_degrees: 4, long_minutes: 5, long_seconds: 6, " +
		"long_direction: W, altitude: -7.0, size: 1, precision_horz: 10, precision_vert: 2}", "1 2 3.5 N 4 5 6 W -7m 1m 10m 2m"},
	{"TXT", `'v=DMARC1\; p=none'`, `"v=DMARC1; p=none"`},
	{"TXT", `'v=DMARC1; p=none'`, `"v=DMARC1; p=none"`},
	{"TXT", `"a\\;b"`, `"a;b"`},
	{"TXT", `'"ab" "cd"'`, `"abcd"`},
	{"TXT", `'say "hi"'`, `"say \"hi\""`},
	{"TXT", "'123'", `"123"`},
	{"TXT", "a # a remark", `"a"`},
	{"TXT", ">-\n    a\n    b", `"a b"`},
	{"TXT", strings.Repeat("x", 256), `"` + strings.Repeat("x", 255) + `" "x"`},
}

func file(recordType, value string) string {
	return "_a._b:\n  type: " + recordType + "\n  value: " + value + "\n"
}

func TestEveryType(t *testing.T) {
	for _, row := range values {
		sets, warnings, err := read(file(row[0], row[1]), nil)
		require.NoError(t, err, row[1])
		assert.Empty(t, warnings)
		want, err := changeset.New("_a._b.example.com", sets[0].Key().Type, 3600, strings.Split(row[2], ", ")...)
		require.NoError(t, err)
		assert.Equal(t, row[0], want.Key().Type.String())
		assert.Equal(t, lines([]changeset.RRSet{want}), lines(sets))
	}
}

var readable = map[string]string{
	"---\n? ''\n: - ttl: 5\n    type: A\n    value: 192.0.2.1\n...\n": "example.com. 5 A 192.0.2.1",
	"\ufeff'*':\r\n  type: A\r\n  values: 192.0.2.1\r\n":              "* 3600 A 192.0.2.1",
	"Bücher" + address: "xn--bcher-kva 3600 A 192.0.2.1",
	"# nothing\n---\n": "",
	"a" + address + "b: [{type: TXT, value: a\\b, octodns: {ignored: true}}, {type: Other/X, value: 1, octodns: {ignored: true}}]": "a 3600 A 192.0.2.1",
	"{}": "",
	"a: {type: A, ttl: '300', value: 192.0.2.1}":                                                  "a 300 A 192.0.2.1",
	"a: {type: A, value: 192.0.2.9, values: [192.0.2.1], comment: mine}":                          "a 3600 A 192.0.2.1",
	"a: {type: TXT, value: é, octodns: {lenient: true, route53: {healthcheck: {}}}}":              `a 3600 TXT "\195\169"`,
	"a: &x {type: A, ttl: 1, value: 192.0.2.1}\nb: *x\nc: {<<: [{ttl: 2}, *x], value: 192.0.2.3}": "a 1 A 192.0.2.1; b 1 A 192.0.2.1; c 2 A 192.0.2.3",
	"a: !include shared/a.yaml\nb:\n  <<: !include shared/a.yaml\n  ttl: 9":                       "b 9 A 192.0.2.7; a 3600 A 192.0.2.7",
	"zones" + address + "providers" + address:                                                     "zones 3600 A 192.0.2.1; providers 3600 A 192.0.2.1",
}

func TestFilesAreReadAsOctoDNSReadsThem(t *testing.T) {
	for text, want := range readable {
		sets, _, err := read(text, nil)
		require.NoError(t, err, text)
		assert.Equal(t, want, lines(sets))
	}
	for _, name := range strings.Fields("y n 10 0 08 1e3 1.2.3 1.1 1.0 10.25 2024-01-01 true '1.10' 'no' '010'") {
		sets, _, err := read(name+address, nil)
		require.NoError(t, err, name)
		assert.Equal(t, strings.Trim(name, "'")+" 3600 A 192.0.2.1", lines(sets))
	}
}

var faulty = map[string]string{
	"'@'" + address:                          "1: the apex is ''",
	"www." + address:                         "no final dot",
	"a b" + address:                          "no final dot, space",
	"www.example.com" + address:              "www.example.com.example.com.",
	"a" + address + "a" + address:            "2: to YAML, the key \"a\" is the same as that of line 1",
	"1" + address + "on" + address:           "the same as that of line 1",
	"1" + address + "1.0" + address:          "the same as that of line 1",
	"a" + address + "A" + address:            "2: a.example.com. A is also at z.yaml:1",
	"*" + address:                            "not valid YAML",
	"a" + address + "---\nb" + address:       "a second document",
	" \n":                                    "for none, write {}",
	"- a":                                    "a map from names to records",
	"a:\n":                                   "a record, with a type and a value, was expected",
	"a: {value: x}":                          "no type",
	"a: {type: A, values: []}":               "no value",
	"a: {type: A, tll: 5, value: 192.0.2.1}": `ignores the key "tll"`,
	"a: {type: CNAME, values: [a.example.net.]}":                     "takes value",
	"a: {type: SRV, value: {}}":                                      "_service._proto",
	"a: [{type: CNAME, value: b.}, {type: TXT, value: x}]":           "a CNAME must be alone",
	"a: {type: A, value: 192.0.2.1,\n  dynamic: {pools: {}}}":        "2: dynamic routing is not supported",
	"a: {type: A, value: 192.0.2.1, geo: {}}":                        "geo routing is not supported",
	"a: {type: A, value: 192.0.2.1, octodns: {included: [x]}}":       "config file",
	"a: {type: A, value: 192.0.2.1, octodns: {excluded: [x]}}":       "config file",
	"a: {type: A, value: 192.0.2.1, octodns: {ignored: 'false'}}":    "without quotes",
	"a: {type: A, value: 192.0.2.1, octodns: {ignored: true}}":       "all are ignored",
	"a: &x {type: A, ttl: 1, value: 192.0.2.1}\nb: {ttl: 9, <<: *x}": `override the "ttl"`,
	"a: {type: A, value: 192.0.2.1, octodns: {ignore: true}}":        `ignores the setting "ignore"`,
	"a: &x {<<: *x}":             "form a loop",
	"a: !include loop.yaml":      "form a loop",
	"a: !include merge.yaml":     "form a loop",
	"a: !include ../a.yaml":      "only in or below",
	"a: !include /shared/a.yaml": "only in or below",
	"a: !include ~/a.yaml":       "only in or below",
	"a: !include absent.yaml":    "does not exist",
	"providers: {config: {class: x}}\nzones: {example.com.: {sources: [config]}}": "octoDNS' config file",
	file("SOA", "x"):                                         "not one that octoDNS has",
	file("ALIAS", "a.example.net."):                          "no DNS type",
	file("URLFWD", "{path: /}"):                              "no DNS type",
	file("CNAME", "www"):                                     "3: the host \"www\" must be a full name",
	file("A", "192.0.2.256"):                                 "192.0.2.256",
	file("A", "192.0.2.1 ; x"):                               "characters that it cannot have",
	file("A", "!!binary AQID"):                               "is not supported",
	file("AAAA", "2001:0:0:0:0:0:0:1"):                       "put it in quotes",
	file("TXT", "123"):                                       "put it in quotes",
	file("TXT", "true"):                                      "put it in quotes",
	file("TXT", "a #b"):                                      "ends before the #",
	file("TXT", ">\n    a"):                                  "line break",
	file("TXT", `"a\;b"`):                                    "not valid YAML",
	file("TXT", `a\\;b`):                                     "backslash",
	file("TXT", `a\b`):                                       "backslash",
	file("TXT", `'"ab'`):                                     "drop its last character",
	file("TXT", "é"):                                         "not ASCII",
	file("CAA", `{tag: issue, value: a\;b}`):                 "backslash",
	file("MX", "10 mx.example.net."):                         "a map with the value's fields",
	file("MX", "{preference: 1}"):                            "lacks its exchange",
	file("MX", "{preference: 1, priority: 2, exchange: a.}"): `no field "priority"`,
	file("SSHFP", "{algorithm: 1, fingerprint_type: 1, fingerprint: 1234}"):   "put it in quotes",
	file("Route53Provider/ALIAS", "{type: A, name: d.cloudfront.net}"):        "a name in this zone",
	file("Route53Provider/ALIAS", "{type: A, name: www, hosted-zone-id: Z1}"): "a name in this zone",
}

func TestWhatWouldSurpriseIsRefused(t *testing.T) {
	refused := func(text, want string) {
		sets, _, err := read(text, nil)
		assert.Empty(t, sets, text)
		if faults, ok := errors.AsType[*zonefile.Error](err); assert.True(t, ok, text) {
			assert.Len(t, faults.Problems, 1, text)
			assert.Contains(t, err.Error(), want, text)
		}
	}
	for text, want := range faulty {
		refused(text, want)
	}
	for _, name := range strings.Fields("no on yes OFF null ~ 010 0x1f 1_000 12:30 1.10 01.5") {
		refused(name+address, "write '"+name+"'")
	}
	for _, ttl := range strings.Fields("0300 5:00 1.9 1h -1 0x10 2147483648") {
		refused("a:\n  type: A\n  ttl: "+ttl+"\n  value: 192.0.2.1", "z.yaml:3: ")
	}
}

func TestLiteralTakesABackslashForItself(t *testing.T) {
	sets, _, err := read(file("NAPTR", `{order: 1, preference: 2, flags: U, service: s, regexp: '!(.*)!\1!', replacement: .}`), &zonefile.Options{Literal: true})
	require.NoError(t, err)
	assert.Equal(t, []string{`1 2 "U" "s" "!(.*)!\\1!" .`}, sets[0].Values())
}

func TestWhatAPlanLeavesAlone(t *testing.T) {
	live := func(name string) changeset.RRSet {
		return changeset.Must(changeset.New(name+".example.com", changeset.A, 60, "192.0.2.1"))
	}
	alias := func(name string, target route53.AliasTarget) changeset.RRSet {
		return changeset.Must(route53.Alias(name+".example.com", changeset.A, target))
	}
	const text = "a" + address + `
kept: {type: A, value: 192.0.2.2, dynamic: {}, octodns: {ignored: true}}
flat: {type: ALIAS, value: lb.example.net., octodns: {ignored: true}}
absent: {type: A, value: 192.0.2.2, octodns: {ignored: yes}}
cdn:
  type: Route53Provider/ALIAS
  ttl: 942942942
  value: {type: A, name: d.cloudfront.net., hosted-zone-id: Z2, evaluate-target-health: true}
inner: {type: Route53Provider/ALIAS, values: [{type: A, name: a}]}`
	current := []changeset.RRSet{
		live("a"), live("kept"), live("_octodns-default-pool.kept"), live("flat"), live("old"), alias("oldalias", route53.AliasTarget{Name: "d.cloudfront.net", ZoneID: "Z2"}),
		alias("cdn", route53.AliasTarget{Name: "d.cloudfront.net", ZoneID: "Z2", EvaluateHealth: true}), alias("inner", route53.AliasTarget{Name: "a.example.com"}),
		changeset.Must(route53.Routed(alias("_octodns-one-pool.kept", route53.AliasTarget{Name: "d.cloudfront.net"}), "one", route53.Weighted(1))),
	}
	for ttl, want := range map[uint32][]string{0: {"old", "oldalias"}, 300: {"a", "old", "oldalias"}} {
		sets, _, err := read(text, &zonefile.Options{DefaultTTL: ttl})
		require.NoError(t, err)
		plan, err := changeset.Diff(zone, current, sets, changeset.Policy{Prune: &changeset.Prune{Force: true}})
		require.NoError(t, err)
		var changed []string
		for _, c := range plan.Changes() {
			changed = append(changed, strings.TrimSuffix(c.Key().Name.String(), ".example.com."))
		}
		assert.ElementsMatch(t, want, changed)
		assert.Empty(t, plan.Held())
	}
}

func TestASplitZone(t *testing.T) {
	split := fstest.MapFS{
		"example.com.yaml": {Data: []byte("a" + address)}, "example.com./$example.com.yaml": {Data: []byte("''" + address)},
		"example.com./any.yaml": {Data: []byte("b: !include ../b.yaml")}, "b.yaml": {Data: []byte(address[2:])},
		"example.com./._any.yaml": {}, "example.com./notes.txt": {},
	}
	parts, err := octodns.Parts(split, "example.com")
	require.NoError(t, err)
	var files []zonefile.File
	for _, part := range parts {
		files = append(files, zonefile.File{Name: part, Reader: strings.NewReader(string(split[part].Data)), Folder: split})
	}
	sets, _, err := octodns.Read(zone, files, nil)
	require.NoError(t, err)
	assert.Equal(t, "a 3600 A 192.0.2.1; example.com. 3600 A 192.0.2.1; b 3600 A 192.0.2.1", lines(sets))
}

func TestAnchorsExpandOnlySoFar(t *testing.T) {
	var lists, merges, wide strings.Builder
	lists.WriteString("n0: &n0 [x]\n")
	merges.WriteString("n0: &n0 {type: A, value: 192.0.2.1}\n")
	wide.WriteString("n0: &n0 {type: TXT, value: " + strings.Repeat("x", 60_000) + "}\n")
	for n := 1; n < 10_000; n++ {
		nine := strings.Repeat(fmt.Sprintf("*n%d,", n-1), 9)
		fmt.Fprintf(&lists, "n%d: &n%[1]d [%s]\n", n, nine)
		fmt.Fprintf(&merges, "n%d: &n%[1]d {<<: [%s]}\n", n, nine)
		fmt.Fprintf(&wide, "n%d: *n0\n", n)
	}
	_, _, err := read(lists.String(), nil)
	require.ErrorContains(t, err, "a record, with a type and a value, was expected")
	sets, _, err := read(merges.String(), nil)
	require.NoError(t, err)
	assert.Len(t, sets, 10_000)
	_, _, err = read(wide.String(), nil)
	require.ErrorIs(t, err, zonefile.ErrLimit)
	_, _, err = read(strings.Repeat("#", 16<<20+1), nil)
	require.ErrorIs(t, err, zonefile.ErrLimit)
}

func samples() (all []string) {
	for _, row := range values {
		all = append(all, file(row[0], row[1]))
	}
	for _, table := range []map[string]string{readable, faulty} {
		all = append(all, slices.Sorted(maps.Keys(table))...)
	}
	return all
}

func requireSetsOrFaults(t *testing.T, text string) {
	sets, _, err := read(text, nil)
	if err != nil {
		require.ErrorAs(t, err, new(*zonefile.Error), text)
		require.Empty(t, sets, text)
	}
	for _, set := range sets {
		require.True(t, set.Key().Name.Within(zone), text)
	}
}

func TestDamagedFiles(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 2)), samples()
	for range 30_000 {
		text, other := all[random.IntN(len(all))], all[random.IntN(len(all))]
		cut, from := random.IntN(len(text)), random.IntN(len(other))
		requireSetsOrFaults(t, text[:cut]+other[from:from+random.IntN(len(other)-from)]+text[min(cut+random.IntN(8), len(text)):])
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range samples() {
		f.Add(text)
	}
	f.Fuzz(requireSetsOrFaults)
}
