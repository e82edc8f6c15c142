package route53

// Route 53's messages are no contract. What is not recognised here blames no
// key, and the client searches instead.

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// problemStart finds the joints in "[first, second]". Problems have commas and
// brackets themselves, so only a known opening counts.
var problemStart = regexp.MustCompile(`, (Tried to |RRSet |Invalid Resource Record|Invalid request|The request contains|` +
	`Exceeded limit|Duplicate Resource Record|Cannot have|A HostedZone|Number of records|RDATA character)`)

func splitProblems(message string) []string {
	if strings.HasPrefix(message, "[") && strings.HasSuffix(message, "]") {
		message = message[1 : len(message)-1]
	}
	var problems []string
	start := 0
	for _, joint := range problemStart.FindAllStringIndex(message, -1) {
		problems = append(problems, message[start:joint[0]])
		start = joint[0] + len(", ")
	}
	return append(problems, message[start:])
}

// The patterns are tried in order. Their groups are name, type, id, and for
// messages that name a set only indirectly, target or value.
var patterns = []struct {
	kind error
	// exact says that no id means the set without one, not every sibling.
	exact bool
	text  *regexp.Regexp
}{
	{provider.ErrConflict, true, regexp.MustCompile(
		`^Tried to (?:create|delete) resource record set \[name='(?P<name>\S+)', type='(?P<type>\w+)'(?:, set-identifier='(?P<id>.*)')?\] but`)},
	{provider.ErrRejected, false, regexp.MustCompile(
		`^Tried to create an alias that targets (?P<target>\S+), type (?P<type>\w+) in zone`)},
	{provider.ErrRejected, false, regexp.MustCompile(
		`^Invalid Resource Record: .* encountered with '(?P<value>.*?)''?$`)},
	{provider.ErrConflict, false, regexp.MustCompile(
		`^RRSet of type (?P<type>\w+) with DNS name (?P<name>\S+) is not permitted (?:as it conflicts|because a conflicting)`)},
	{provider.ErrRejected, false, regexp.MustCompile(
		`^RRSet of type (?P<type>\w+) with DNS name (?P<name>\S+) `)},
	{provider.ErrConflict, true, regexp.MustCompile(
		`^RRSet with DNS name (?P<name>\S+?)(?:,| and) type (?P<type>\w+)(?:, SetIdentifier (?P<id>.*?))?(?:, and [\w ]+=\S+)? cannot be created`)},
	{provider.ErrRejected, false, regexp.MustCompile(
		`invalid set of changes for a resource record set '(?P<type>\w+) (?P<name>[^\s']+)(?:', set-identifier='(?P<id>.*)')?`)},
	{provider.ErrRejected, false, regexp.MustCompile(
		`RRSets for (?P<name>\S+), type (?P<type>\w+) in this zone`)},
	{provider.ErrRejected, true, regexp.MustCompile(
		`Change with \[Action=\w+, Name=(?P<name>\S+), Type=(?P<type>\w+), SetIdentifier=(?:null|(?P<id>.*))\]`)},
	{provider.ErrRejected, false, regexp.MustCompile(
		`with DNS name (?P<name>[^\s,]+)`)},
}

// blame fills in e's kind and keys from the problems that Route 53 listed.
func blame(e *provider.Error, problems []string, batch changeset.Batch) {
	suspects := suspectsIn(batch)
	conflicts := 0
	for _, problem := range problems {
		switch {
		case strings.HasPrefix(problem, "Number of records limit"), strings.HasPrefix(problem, "RDATA character limit"):
			e.Kind = changeset.ErrTooLarge
		case strings.Contains(problem, "MAX_RRSETS_BY_ZONE"): // AWS documents the name, and not the text
			e.Kind = provider.ErrZoneFull
		}
		keys, kind := suspects.namedBy(problem)
		if errors.Is(kind, provider.ErrConflict) {
			conflicts++
		}
		for _, key := range keys {
			if e.Keys == nil {
				e.Keys = map[changeset.Key]error{}
			}
			if e.Keys[key] == nil {
				e.Keys[key] = &provider.Error{Kind: kind, Err: &replyError{problem, e.Err}}
			}
		}
	}
	if conflicts > 0 && conflicts == len(problems) {
		e.Kind = provider.ErrConflict
	}
}

// suspects finds a batch's keys by what a message may quote.
type suspects struct {
	byName, byTarget map[changeset.Name][]changeset.Key
	byValue          map[string][]changeset.Key
}

func suspectsIn(batch changeset.Batch) suspects {
	s := suspects{map[changeset.Name][]changeset.Key{}, map[changeset.Name][]changeset.Key{}, map[string][]changeset.Key{}}
	for _, g := range batch {
		eachAction(g, func(a action) {
			key := a.set.Key()
			s.byName[key.Name] = append(s.byName[key.Name], key)
			if a.phase != writing {
				return
			}
			if target, err := parseName(a.text().Attrs[attrAliasName]); err == nil {
				s.byTarget[target] = append(s.byTarget[target], key)
			}
			for _, value := range a.text().Values {
				s.byValue[value] = append(s.byValue[value], key)
			}
		})
	}
	return s
}

// namedBy returns the keys that a problem names, and its kind.
func (s suspects) namedBy(problem string) (keys []changeset.Key, kind error) {
	for _, p := range patterns {
		match := p.text.FindStringSubmatch(problem)
		if match == nil {
			continue
		}
		part := func(name string) string {
			if i := p.text.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		// A name that does not parse is zero, and so matches nothing.
		name, _ := parseName(part("name"))
		target, _ := parseName(part("target"))
		keys = slices.Concat(s.byName[name], s.byTarget[target])
		// A value that several sets have may be wrong in only one of them.
		if having := s.byValue[part("value")]; len(having) == 1 {
			keys = append(keys, having[0])
		}
		return slices.DeleteFunc(keys, func(key changeset.Key) bool {
			typ, id := part("type"), part("id")
			return typ != "" && typ != key.Type.String() || (id != "" || p.exact) && id != key.SetID
		}), p.kind
	}
	return nil, provider.ErrRejected
}
