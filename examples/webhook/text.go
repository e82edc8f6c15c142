package main

// A TXT target that is all in quotes is in the provider's own syntax, as external-dns' providers
// pass it on as it is. The registry's are written so. Any other is the text itself.

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// isQuoted allows space around the quotes, such as the newline that ends a block of YAML.
func isQuoted(target string) bool {
	target = strings.TrimSpace(target)
	return len(target) >= 2 && strings.HasPrefix(target, `"`) && strings.HasSuffix(target, `"`)
}

func (z *zone) textOf(target string) (string, error) {
	if !isQuoted(target) {
		return target, nil
	}
	target = strings.TrimSpace(target)
	// A string of a zone file has at most 255 bytes, and external-dns does not cut longer ones.
	if inside := target[1 : len(target)-1]; !strings.ContainsAny(inside, `"\`) {
		return inside, nil
	}
	target = strings.NewReplacer("\"\n\"", `" "`, "\"\r\n\"", `" "`).Replace(target) // a string on each line
	set, err := changeset.New("any", changeset.TXT, 0, target)
	if z.hostedZoneID() != "" { // where escapes are octal
		set, err = route53.FromSDK(types.ResourceRecordSet{
			Name: new("any"), Type: types.RRTypeTxt, TTL: new(int64(0)), ResourceRecords: []types.ResourceRecord{{Value: &target}},
		})
	}
	if err != nil {
		return "", fmt.Errorf("its text is in quotes, and does not parse: %w", errors.Unwrap(err))
	}
	return set.Texts()[0], nil
}

func (z *zone) textValues(targets []string) (_ []string, err error) {
	texts := make([]string, len(targets))
	for i, target := range targets {
		if texts[i], err = z.textOf(target); err != nil {
			return nil, err
		}
	}
	set, err := changeset.Text("any", 0, texts...)
	if err != nil {
		return nil, fmt.Errorf("its text cannot be stored: %w", errors.Unwrap(err))
	}
	return set.Values(), nil
}

// textTargets keeps the quoted form only where the plain one would not come back the same.
func (z *zone) textTargets(set changeset.RRSet) []string {
	targets := set.Values()
	for i, text := range set.Texts() {
		if !isQuoted(text) && utf8.ValidString(text) {
			targets[i] = text
		} else if listed, err := route53.ToSDK(set); err == nil && z.hostedZoneID() != "" {
			targets[i] = *listed.ResourceRecords[i].Value
		}
	}
	return targets
}
