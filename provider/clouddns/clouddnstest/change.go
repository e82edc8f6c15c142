package clouddnstest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// maxProblems is one more than any report shows.
const maxProblems = 10

var storedTypes = strings.Fields("A AAAA CAA CNAME DNSKEY DS HTTPS IPSECKEY MX NAPTR NS PTR SOA SPF SRV SSHFP SVCB TLSA TXT")

// A draft is a zone with a change half applied.
type draft struct {
	call
	options Options
	sets    map[string]Set
	fault   *Fault
}

func (s *Server) createChange(c call) (any, *Fault) {
	d := &draft{call: c, options: s.options, sets: maps.Clone(c.zone.sets)}
	for _, step := range []func(){d.checkSize, d.edit, d.checkResult} {
		if step(); d.fault != nil {
			return nil, d.fault
		}
	}
	c.zone.sets = d.sets
	c.zone.noteChange(time.Now())
	return s.describeChange(c.zone, c.zone.last), nil
}

// fail lists every problem, under the status of the first.
func (d *draft) fail(status int, reason, format string, args ...any) {
	d.fault = cmp.Or(d.fault, &Fault{Status: status})
	if len(d.fault.Problems) < maxProblems {
		d.fault.Problems = append(d.fault.Problems, Problem{reason, fmt.Sprintf(format, args...)})
	}
}

func (d *draft) path(list string, i int, set Set) string {
	if d.options.PathsByIndex {
		return fmt.Sprintf("entity.change.%s[%d]", list, i)
	}
	return fmt.Sprintf("entity.change.%s[%s][%s]", list, set.Name, set.Type)
}

func (d *draft) checkSize() {
	size := 0
	for _, set := range slices.Concat(d.Additions, d.Deletions) {
		for _, value := range set.Values {
			_, wire, _ := respell(set.Type, value)
			size += max(len(value), wire)
		}
	}
	for _, quota := range []struct {
		name        string
		used, limit int
	}{{"additions", len(d.Additions), d.options.MaxAdditions}, {"deletions", len(d.Deletions), d.options.MaxDeletions}, {"total rrdata size", size, d.options.MaxBytes}} {
		if quota.used > quota.limit {
			d.fail(http.StatusForbidden, "quotaExceeded", "The change would exceed quota for %s per change.", quota.name)
		}
	}
	if len(d.Additions)+len(d.Deletions) == 0 || d.zone.Config != "" {
		d.fail(http.StatusBadRequest, "required", "The 'entity.change' parameter is required but was missing.")
	}
}

func (d *draft) edit() {
	for i, set := range d.Deletions {
		switch stored, exists := d.sets[set.key()]; {
		case !exists:
			d.fail(http.StatusNotFound, "notFound", "The '%s' resource named '%s (%s)' does not exist.", d.path("deletions", i, set), set.Name, set.Type)
		case !reflect.DeepEqual(stored, set):
			d.fail(http.StatusPreconditionFailed, "conditionNotMet", "Precondition not met for '%s'", d.path("deletions", i, set))
		}
		delete(d.sets, set.key())
	}
	for i, set := range d.Additions {
		path := d.path("additions", i, set)
		set = d.checked(path, set)
		if _, exists := d.sets[set.key()]; exists {
			d.fail(http.StatusConflict, "alreadyExists", "The resource '%s' named '%s (%s)' already exists", path, set.Name, set.Type)
		}
		d.sets[set.key()] = set
	}
}

// checked returns set as it will be listed.
func (d *draft) checked(path string, set Set) Set {
	invalid := func(field string, value any) {
		d.fail(http.StatusBadRequest, "invalid", "Invalid value for '%s.%s': '%v'", path, field, value)
	}
	set.Name = strings.ToLower(set.Name)
	_, isName := dns.IsDomainName(set.Name)
	isApex := set.Name == d.zone.name
	switch {
	case !isName || !dns.IsFqdn(set.Name) || !dns.IsSubDomain(d.zone.name, set.Name):
		invalid("name", set.Name)
	case set.Type == "ALIAS" || set.Other != nil:
		return set // only the API knows their rules
	case !slices.Contains(storedTypes, set.Type), d.zone.Private && (set.Type == "DS" || set.Type == "NS" && !isApex):
		invalid("type", set.Type)
	case set.TTL < 0 || set.TTL > math.MaxInt32:
		invalid("ttl", set.TTL)
	case len(set.Values) == 0:
		d.fail(http.StatusBadRequest, "required", "The '%s.rrdata' parameter is required but was missing.", path)
	case len(set.Values) > 1 && (set.Type == "CNAME" || set.Type == "SOA"):
		d.fail(http.StatusBadRequest, "invalidRecordCount", "The resource record set '%s' is only permitted to have one record.", path)
	case set.Type == "NS" && strings.HasPrefix(set.Name, "*."):
		d.fail(http.StatusBadRequest, "wildcardNotAllowed", "NS records may not be wildcards.")
	case set.Type == "CNAME" && isApex:
		d.fail(http.StatusBadRequest, "recordTypeDisallowedAtZoneApex", "A CNAME may not be at the apex.")
	case len(set.Values) > d.options.MaxValues:
		d.fail(http.StatusForbidden, "quotaExceeded", "The change would exceed quota for records per resource record set.")
	}
	var values []string
	for i, value := range set.Values {
		text, _, isValid := respell(set.Type, value)
		if !isValid || len(value) > d.options.MaxValueChars || slices.Contains(values, text) {
			invalid(fmt.Sprintf("rrdata[%d]", i), value)
		}
		values = append(values, text)
	}
	set.Values = values
	return set
}

var quotedText = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// respell returns a value in a spelling that need not be the sender's, and its length on the wire.
func respell(recordType, value string) (text string, wire int, isValid bool) {
	rr, err := dns.NewRR(". 0 IN " + recordType + " " + strings.ReplaceAll(value, "\n", " "))
	if err != nil || rr == nil || strings.TrimSpace(value) == "" || strings.HasPrefix(value, `\#`) {
		return value, 0, false
	}
	message := make([]byte, dns.Len(rr)+len(value))
	const headerSize = 11
	end, err := dns.PackRR(rr, message, 0, nil, false)
	text = strings.TrimPrefix(rr.String(), rr.Header().String())
	switch txt, isText := rr.(*dns.TXT); {
	case isText && strings.HasPrefix(value, `"`) && len(txt.Txt) != len(quotedText.FindAllString(value, -1)):
		return value, 0, false // the parser has cut a string that is too long
	case slices.Contains([]string{"CNAME", "DS", "MX", "NS", "PTR", "SRV", "SSHFP", "TLSA"}, recordType):
		text = strings.ToLower(text)
	}
	return text, end - headerSize, err == nil
}

func (d *draft) checkResult() {
	types := map[string]int{}
	for _, set := range d.sets {
		types[set.Name]++
	}
	for i, set := range d.Additions {
		if _, hasCNAME := d.sets[strings.ToLower(set.Name)+" CNAME"]; hasCNAME && types[strings.ToLower(set.Name)] > 1 {
			d.fail(http.StatusBadRequest, "cnameResourceRecordSetConflict",
				"The resource record set '%s' is invalid because the DNS name '%s' may have either one CNAME resource record set or resource record sets of other types, but not both.",
				d.path("additions", i, set), set.Name)
		}
	}
	for i, set := range d.Deletions {
		if _, stays := d.sets[set.key()]; !stays && set.Name == d.zone.name && (set.Type == "SOA" || set.Type == "NS") {
			d.fail(http.StatusBadRequest, "invalidZoneApex",
				"The resource record set '%s' is invalid because a zone must contain exactly one resource record set of type '%s' at the apex.", d.path("deletions", i, set), set.Type)
		}
	}
	if len(d.sets) > d.options.MaxSets && len(d.Additions) > len(d.Deletions) {
		d.fail(http.StatusForbidden, "quotaExceeded", "The change would exceed quota for resource record sets per managed zone.")
	}
}
