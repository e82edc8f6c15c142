package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

const help = `zonesync makes a DNS zone match files, on Route 53 or over RFC 2136.

Usage:
  zonesync plan   TARGET [flags] FILE...       show what apply would change
  zonesync apply  TARGET [flags] FILE...       change it, asking no question
  zonesync apply  TARGET --plan PLAN           apply what "plan --out" saved
  zonesync export TARGET [--json]              print the live zone
  zonesync purge  TARGET --owner ID [--yes]    delete all that an owner has
  zonesync release TARGET --owner ID [--yes]   delete only the owner's markers

FILE is a zone file or, if it ends in .json, Route 53's JSON. "-" reads either
from standard input.

TARGET is one of:
` + target.Help + `
Flags for planning (plan, and apply with FILE):
  --prune               delete the sets that FILE lacks
  --force               with --prune, lift the guard against mass deletion
  --overwrite           write even if a set has changed since it was read
  --owner ID            mark new sets as ID's, and change only ID's sets
  --adopt               with --owner, claim the unmarked sets that FILE has
  --adopt-replaced      with --owner and --prune, replace unmarked addresses,
                        aliases and CNAMEs that are in the way
  --adopt-from ID       with --owner, take over ID's sets that FILE has
  --adopt-external-dns OWNER   the same from external-dns; give it that tool's
                        --txt-prefix, --txt-suffix and --txt-wildcard-replacement
  --scope NAME          manage only NAME and the names below it
  --apex-ns             manage the NS set at the apex too

Other flags:
  --out PLAN            plan: save the plan
  --detailed-exitcode   plan: exit 2 if there are changes
  --plan PLAN           apply: take a saved plan in place of FILE
  --wait                apply, purge: wait until all the zone's servers have the
                        changes; for rfc2136, those of the apex NS
  --secondary HOST:PORT with --wait, wait for this server instead; repeatable
  --wait-timeout TIME   with --wait, give up after TIME (default 10m)
  --yes                 purge, release: do it, and not just preview
  --rate N              make at most N requests a second
  --json                print JSON
  --version             print the version
  -h, --help            print this text

Exit status: 0 for success; 1 for any error, or any key held or failed; 2 only
with --detailed-exitcode.

Examples:
  zonesync plan --zone example.com --provider route53 --prune example.com.zone
  zonesync apply --zone example.com --provider rfc2136 \
      --server ns1.example.com:53 --tsig-key update.key example.com.zone
  zonesync export --zone example.com --provider route53 --json > zone.json
  zonesync purge --zone example.com --provider route53 --owner old-cluster --yes
`

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// A usageError is a fault in the command line.
type usageError struct{ error }

// suggest returns a question that names the choice nearest to a mistyped word,
// or "" if none is near.
func suggest(word, prefix string, choices []string) string {
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3+1, 3)+1
	for _, choice := range choices {
		d := editDistance(word, choice)
		if len(word) >= 3 && strings.Contains(choice, word) {
			d = min(d, 1)
		}
		if d < least {
			best, least = choice, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %s%s?", prefix, best)
}

// editDistance counts the insertions, deletions and replacements from a to b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
