package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
)

// guardMessage returns what the delete guard said, if it held anything. Keys
// that are held for another's sake quote it at greater length.
func guardMessage(results []provider.Result) (message string) {
	for _, r := range results {
		if errors.Is(r.Err, changeset.ErrGuarded) && (message == "" || len(r.Err.Error()) < len(message)) {
			message = r.Err.Error()
		}
	}
	return message
}

// briefly describes a result without the guard's numbers, which are given once.
func briefly(r provider.Result, guard string) string {
	if guard == "" {
		return r.String()
	}
	return strings.Replace(r.String(), guard, changeset.ErrGuarded.Error(), 1)
}

// explain says what can be done about the keys that were left undone, and
// returns the error that stands for them.
func (c command) explain(undone []provider.Result) error {
	if len(undone) == 0 {
		return nil
	}
	guard := guardMessage(undone)
	var hints []string
	if guard != "" {
		hints = append(hints, guard+"; if that is meant, plan or apply with --force")
	}
	for _, r := range undone {
		if hint := c.hintFor(r); hint != "" && !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	for _, hint := range hints {
		c.ui.hint(hint)
	}
	// A skipped key is a consequence; another says more.
	example := undone[max(0, slices.IndexFunc(undone, func(r provider.Result) bool { return r.Status != provider.Skipped }))]
	if len(undone) == 1 {
		return errors.New(briefly(example, guard))
	}
	return fmt.Errorf("%s (and %s)", briefly(example, guard), count(len(undone)-1, "more key"))
}

// hintForInput returns "" unless a flag would let through the input that err is about.
func hintForInput(err error) string {
	switch {
	case errors.Is(err, zonefile.ErrAmbiguous):
		return "if such lines are meant just as they stand, --literal reads them as BIND or octoDNS does"
	case errors.Is(err, zonefile.ErrNoRecords):
		return "leave the file out or, if it is meant to be empty, add --force"
	case errors.Is(err, zonefile.ErrLimit):
		return "where there is memory for more, --no-limits lifts the limits on size and records"
	case errors.Is(err, route53.ErrOnePage):
		return "if the file is meant to be the whole zone, add --force"
	}
	return ""
}

// hintFor translates a cause into flags.
func (c command) hintFor(r provider.Result) string {
	switch {
	case r.Status == provider.Held:
		return c.hintForHold(r.Err)
	case r.Status == provider.Unknown:
		return "plan again to see whether the unknown keys landed"
	case errors.Is(r.Err, changeset.ErrConflict):
		return "a conflict means that the zone has changed since the plan was made; plan again"
	}
	return ""
}

func (c command) hintForHold(err error) string {
	isAnothers := errors.As(err, new(*changeset.OwnerError))
	canOverwrite := !c.overwrite && c.where.Provider != target.CloudDNS && !c.editsValues() && c.verb != verbUndo
	switch {
	case errors.Is(err, changeset.ErrNeedsPrune):
		return "--prune allows deleting the sets in the way, and all others that FILE lacks"
	case errors.Is(err, changeset.ErrNeedsAdoptReplaced):
		return "--adopt-replaced, with --prune, replaces the unmarked sets that are in the way"
	case errors.Is(err, changeset.ErrExternalDNS) && c.registry != nil:
		return "the registry's record is not where this --txt-prefix or --txt-suffix puts it; give those that external-dns ran with"
	case errors.Is(err, changeset.ErrExternalDNS) && c.owner != "":
		return "apply with --adopt-external-dns OWNER, and that tool's --txt-prefix or --txt-suffix, takes the sets out of its registry"
	case errors.Is(err, changeset.ErrUnmarked):
		return "--adopt takes over the sets that have no marker"
	case isAnothers && c.owner != "":
		return "--adopt-from ID takes over the sets of another owner; to serve a set together, every owner gives --share"
	case isAnothers && c.editsValues():
		return "--owner ID edits the sets of that owner"
	case errors.Is(err, changeset.ErrTooLarge) && !errors.Is(err, changeset.ErrUnsupported) && canOverwrite:
		return "an update that is too large may fit with --overwrite, which does not send the old values"
	}
	return ""
}
