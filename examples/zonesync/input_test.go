package main

import (
	"context"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func asUTF16(order binary.AppendByteOrder, text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

// recase changes the letter case of the first group of each match.
func recase(pattern, text string, change func(string) string) string {
	re := regexp.MustCompile(pattern)
	return re.ReplaceAllStringFunc(text, func(match string) string {
		part := re.FindStringSubmatch(match)[1]
		return strings.TrimSuffix(match, part) + change(part)
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	s, _ := startRoute53(t, &route53test.Options{Unthrottled: true})
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, sample := range []struct{ path, saveAs, caseless string }{
		{sampleZone, "db.example", `(?m)(^[^"\n]*(?:A|MX|NS|CNAME|TXT|SRV|DS|HTTPS|\$TTL|\$ORIGIN) [^" \n]*)`},
		{sampleJSON, "ZONE.Json", `"(?:Name|DNSName|Type)": ("[^"]*")`},
	} {
		clean, want := readFile(t, sample.path), s.run("plan", sample.path).is(t, 0)
		for name, text := range map[string]string{
			"clean":            clean,
			"UTF-8 BOM":        "\ufeff" + clean,
			"UTF-16LE":         asUTF16(binary.LittleEndian, crlf(clean)),
			"UTF-16BE":         asUTF16(binary.BigEndian, clean),
			"CRLF":             crlf(clean),
			"CR":               strings.ReplaceAll(clean, "\n", "\r"),
			"no final newline": strings.TrimSpace(clean),
			"blank lines":      "\n \n" + strings.ReplaceAll(clean, "\n", "\n\n"),
			"past the sniff":   strings.Replace(clean, "\n", strings.Repeat("\n", 20_000), 1),
			"tabs":             strings.NewReplacer(" IN ", "\tIN\t", "    ", "\t").Replace(clean),
			"upper case":       recase(sample.caseless, clean, strings.ToUpper),
			"lower case":       recase(sample.caseless, clean, strings.ToLower),
		} {
			t.Run(sample.saveAs+"/"+name, func(t *testing.T) {
				assert.Equal(t, want, s.run("plan", tempFile(t, sample.saveAs, text)))
				assert.Equal(t, want, s.pipe(text, "plan -"))
			})
		}
	}
}

func jsonSet(name, typ, value string) string {
	return `{"ResourceRecordSets": [{"Name": "` + name + `.example.com", "Type": "` + typ + `", "TTL": 60, "ResourceRecords": [{"Value": "` + value + `"}]}]}`
}

func TestBadFileSendsNothing(t *testing.T) {
	s, server := startRoute53(t, nil)
	for _, tt := range []struct {
		name, zone, json string
		want             []string
	}{
		{"several faults", "ok A 192.0.2.1\na A 999.0.0.1\nb A\nc CH A 192.0.2.1\nd.example.net. A 192.0.2.1\n$INCLUDE x\n",
			"{\"ResourceRecordSets\": [\n{\"Wieght\": 1}]}",
			[]string{"<stdin>:2: ", "<stdin>:3: ", "<stdin>:4: ", "<stdin>:5: ", "<stdin>:6: ", "a.json:2: ", "Wieght"}},
		{"too many faults", strings.Repeat("a A x\n", 30), jsonSet("a", "A", "192.0.2.1"), []string{"too many errors"}},
		{"limit", "$GENERATE 1-2000000000 h$ A 192.0.2.1\n", jsonSet("a", "A", "192.0.2.1"), []string{"<stdin>:1: ", "limit"}},
		{"empty JSON", hosts(1), "", []string{"a.json:1: "}},
		{"one key twice", "a 60 A 192.0.2.2\n", jsonSet("a", "A", "192.0.2.1"), []string{"a.example.com. A is also in"}},
		{"CNAME beside data", "a A 192.0.2.2\n", jsonSet("a", "CNAME", "example.net"), []string{"a CNAME must be alone"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			assert.Empty(t, s.pipe(tt.zone, "apply -", tempFile(t, "a.json", tt.json)).is(t, 1, tt.want...).out)
		})
	}
	s.run("apply", tempFile(t, "zone.txt", readFile(t, sampleJSON))).is(t, 1, "looks like JSON")
	s.run("apply testdata").is(t, 1, "testdata")
	assert.Empty(t, server.Counts().Requests)
}

func TestPruningAgainstOnePageNeedsForce(t *testing.T) {
	s, _ := startRoute53(t, nil)
	page := tempFile(t, "page.json", strings.Replace(jsonSet("a", "A", "192.0.2.1"), "{", `{"NextToken": "x", `, 1))
	s.run("apply --prune", page).is(t, 1, "one page of a longer listing", "add --force")
	s.run("plan", page).is(t, 0, "one page of a longer listing", "1 to create")
	s.run("apply --prune --force", page).is(t, 0, "1 applied")
}

func TestFilesMerge(t *testing.T) {
	s, _ := startRoute53(t, nil)
	same := tempFile(t, "same.json", jsonSet("h1", "A", "192.0.2.1"))
	s.pipe(hosts(1)+"mail 60 A 192.0.2.26\n", "apply -", sampleZone, sampleJSON, same).
		is(t, 0, "warning: testdata/sample.zone:12: ", "+ 192.0.2.25", "+ 192.0.2.26", `"blue"`, "23 applied")
}

func TestInterruptWhileReading(t *testing.T) {
	s, _ := startRoute53(t, nil)
	r, w := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, hosts(1))
		cancel()
	}()
	runWith(ctx, streams{in: r}, s.args("apply -")...).is(t, 1, "interrupted; nothing was changed")
	assert.NoError(t, w.Close())
}
