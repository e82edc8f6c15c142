package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

const help = `zonesync makes a DNS zone match files, on Route 53 or over RFC 2136.

Usage: zonesync VERB TARGET [flags] ...
  check FILE...      find faults offline; of TARGET, it needs only --zone
  plan FILE...       show what apply would change
  apply FILE...      change it, asking no question; or: apply --plan PLAN
  add RECORD...      add values to sets: add '@ 300 TXT "verify=1"'
  remove RECORD...   remove values, or sets: remove 'www A 192.0.2.1' 'old A'
  undo JOURNAL       take back a run that wrote; --force if it was killed
  show PLAN          print a saved plan, or its --undo; it needs no TARGET
  export             print the live zone
  purge, release     with --yes, delete all that --owner has, or just markers
FILE is a zone file, Route 53's listing or change batch in .json, or "-".

TARGET is one of:
` + target.Help + `
Flags for check, plan and apply (* for add and remove too):
  --prune [--force]     delete the sets that FILE lacks [even if they are many]
  --ignore PATTERN      leave these alone, such as '_acme-challenge*' or '*:TXT'
  --scope NAME          manage only NAME and the names below it
  --overwrite           write even if a set has changed since it was read
  --apex-ns           * manage the NS set at the apex too
  --literal           * read lines that look like mistakes as BIND does
  --strict            * stop at a warning, before anything is written
  --owner ID          * mark new sets as ID's, and change only ID's sets
  --share             * serve each set together with other owners who share it
  --adopt             * claim the unmarked sets that FILE has
  --adopt-from ID     * take over another owner's sets that FILE has
  --adopt-external-dns OWNER   the same from external-dns, with that tool's
                        --txt-prefix, --txt-suffix, --txt-wildcard-replacement
  --adopt-replaced      prune unmarked addresses and CNAMEs that are in the way

Other flags:
  --out PLAN            save the plan here. A verb that writes adds the results,
                        by default in $XDG_STATE_HOME/zonesync; or --no-journal
  --detailed-exitcode   plan: exit 2 if there are changes
  --wait                wait until the zone's servers, or each --secondary
                        HOST:PORT, have the changes; --wait-timeout is 10m
  --rate N              make at most N requests a second
  --no-limits           read files and zones of any size
  --json, --version, --help

Exit status: 0 for success; 1 for any error, or any key held or failed.

Examples:
  zonesync plan --zone example.com --provider route53 --prune example.com.zone
  zonesync apply --zone example.com --provider rfc2136 \
      --server ns1.example.com:53 --tsig-key update.key example.com.zone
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
