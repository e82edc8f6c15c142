package providertest

import (
	"errors"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A samples function makes sets for a round trip. The backend may refuse any of them in
// Normalize; what it accepts, it must store.
type samples func(*sandbox) []changeset.RRSet

func roundTripCases() []testCase {
	return []testCase{
		{"RoundTrip/Types", samples(typeSamples).roundTrip},
		{"RoundTrip/UnknownType", checkUnknownType},
		{"RoundTrip/Names", samples(nameSamples).roundTrip},
		{"RoundTrip/BinaryName", samples(binaryNameSamples).roundTrip},
		{"RoundTrip/Texts", samples(textSamples).roundTrip},
		{"RoundTrip/Attributes", samples(attributeSamples).roundTrip},
		{"RoundTrip/Samples", samples(callerSamples).roundTrip},
	}
}

func typeSamples(s *sandbox) []changeset.RRSet {
	digest := strings.Repeat("0123abcd", 8)
	var sets []changeset.RRSet
	for _, sample := range []struct {
		name   string
		t      changeset.Type
		values []string
	}{
		{"host", changeset.A, []string{"192.0.2.10", "192.0.2.9"}},
		{"host", changeset.AAAA, []string{"2001:DB8:0:0:0:0:0:1", "2001:db8::1:0:0:1"}},
		{"host", changeset.MX, []string{"10 Mail.dnsbatch.invalid", "20 backup.dnsbatch.invalid."}},
		{"host", changeset.TXT, []string{`"v=spf1 -all"`, `"two" "strings"`}},
		{"host", changeset.CAA, []string{`0 issue "ca.dnsbatch.invalid; Account=1"`, `128 issuewild ";"`}},
		{"host", changeset.SSHFP, []string{"4 2 " + digest}},
		{"host", changeset.HTTPS, []string{`1 . alpn="h2,h3" port=8443`}},
		{"alias", changeset.CNAME, []string{"Target.dnsbatch.invalid"}},
		{"child", changeset.NS, []string{"a.dnsbatch.invalid.", "b.dnsbatch.invalid."}},
		{"no-mail", changeset.MX, []string{"0 ."}},
		{"pointer", changeset.PTR, []string{"host.dnsbatch.invalid."}},
		{"_sip._tcp", changeset.SRV, []string{"10 60 5060 sip.dnsbatch.invalid."}},
		{"_443._tcp", changeset.TLSA, []string{"3 1 1 " + digest}},
		{"enum", changeset.NAPTR, []string{`100 10 "U" "E2U+sip" "!^.*$!sip:info@dnsbatch.invalid!" .`}},
	} {
		sets = append(sets, changeset.Must(changeset.New(s.name(sample.name), sample.t, usualTTL, sample.values...)))
	}
	return sets
}

// checkUnknownType allows a rejection, as a backend that speaks a standard
// protocol cannot know which types its server takes.
func checkUnknownType(s *sandbox) {
	const private changeset.Type = 65280 // RFC 6895, 3.1
	set, err := s.normalize(changeset.Must(changeset.New(s.name("private"), private, usualTTL, `\# 3 abcdef`)))
	if err != nil {
		s.Logf("the backend does not store unknown types: %v", err)
		return
	}
	_, err = s.submit(s.diff(nil, holding(set), conditional).Groups())
	if errors.Is(kindOf(err), provider.ErrRejected) {
		s.expect("after a rejection", nil)
		return
	}
	s.must("Submit", err)
	s.write(s.expect("after a write that succeeded", holding(set)))
}

// nameSamples are TXT sets, as servers may hold addresses to the rules for host names.
func nameSamples(s *sandbox) []changeset.RRSet {
	const maxName, maxLabel = 253, 63
	longest := "x"
	for len(s.name(longest)) <= maxName { // s.name adds the final dot
		if first, _, _ := strings.Cut(longest, "."); len(first) == maxLabel-1 && len(s.name(longest)) < maxName {
			longest = "." + longest
		}
		longest = "x" + longest
	}
	var sets []changeset.RRSet
	for _, name := range []string{
		"*", "*.wild", "not.*.wild", "a*b", "_under._score", "MixedCase", "bücher", "123", "0/25", "a.b.c.d.e",
		`dot\.inside`, `space\032inside`, `back\\slash`, `at\@sign`, strings.Repeat("l", maxLabel), longest,
	} {
		sets = append(sets, changeset.Must(changeset.Text(s.name(name), usualTTL, "text")))
	}
	return append(sets, changeset.Must(changeset.Text(s.root.String(), usualTTL, "text")))
}

// binaryNameSamples has a case to itself, as some servers store such a name and
// then refuse queries for it.
func binaryNameSamples(s *sandbox) []changeset.RRSet {
	return []changeset.RRSet{changeset.Must(changeset.Text(s.name(`high\200byte`), usualTTL, "text"))}
}

func textSamples(s *sandbox) []changeset.RRSet {
	var sets []changeset.RRSet
	for _, sample := range [][]string{
		{"case", "MiXeD Case"},
		{"empty", ""},
		{"spaces", "  two  spaces  "},
		{"quotes", `"quoted" and 'single'`},
		{"backslashes", `a\b \\ \065 \`},
		{"punctuation", "v=DKIM1; k=rsa; (p) <&> $ @"},
		{"unicode", "grüße, 世界"},
		{"bytes", "\x00\t\n\x7f\xff"},
		{"full", strings.Repeat("x", 255)},
		{"cut", strings.Repeat("x", 254) + `"é` + strings.Repeat("y", 300)},
		{"several", "b", "a", "a b"},
	} {
		sets = append(sets, changeset.Must(changeset.Text(s.name(sample[0]), usualTTL, sample[1:]...)))
	}
	return sets
}

// attributeSamples are sets that hardly any backend knows what to do with.
func attributeSamples(s *sandbox) []changeset.RRSet {
	attributed, routed := s.a("attribute", 1).Spec(), s.a("routed", 1).Spec()
	attributed.Attrs, routed.SetID = map[string]string{"providertest.Unknown": "1"}, "one"
	return []changeset.RRSet{changeset.Must(changeset.FromSpec(attributed)), changeset.Must(changeset.FromSpec(routed))}
}

func callerSamples(s *sandbox) []changeset.RRSet {
	if s.options.Samples == nil {
		s.Skipf("Options.Samples is not set")
	}
	sets := s.options.Samples(s.root)
	for _, set := range sets {
		s.normal(set) // the caller's own must not be refused
	}
	return sets
}

// roundTrip deletes the sets too, as the server's own spelling may be needed for that.
func (sm samples) roundTrip(s *sandbox) {
	var desired, normal []changeset.RRSet
	for _, set := range sm(s) {
		stored, err := s.normalize(set)
		if err != nil {
			s.Logf("the backend does not store %s: %v", set.Key(), err)
			continue
		}
		s.checkNormal(set, stored)
		desired, normal = append(desired, set), append(normal, stored)
	}
	s.converge(desired, s.policy(""))
	now := s.expect("after Apply", holding(normal...))
	for key, set := range now {
		got, err := s.client.Get(s.Context(), key)
		s.must("Get", err)
		if !got.Equal(set) {
			s.Errorf("Get returned %s, but the listing has %s", got, set)
		}
	}
	s.converge(nil, s.policy(""))
	s.expect("after deleting every set", nil)
}

func (s *sandbox) checkNormal(set, normal changeset.RRSet) {
	s.Helper()
	if again := s.normal(normal); !again.Equal(normal) {
		s.Errorf("Normalize is not idempotent: it turns %s into %s", normal, again)
	}
	joined := func(set changeset.RRSet) []string { return slices.Sorted(slices.Values(set.Texts())) }
	if normal.Key() != set.Key() || !slices.Equal(joined(normal), joined(set)) {
		s.Errorf("Normalize changes the meaning of %s to %s", set, normal)
	}
	if len(set.Attrs()) > 0 && len(normal.Attrs()) == 0 {
		s.Errorf("Normalize drops the attributes of %s, where it should refuse them", set)
	}
}
