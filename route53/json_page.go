package route53

// A listing that is saved a page at a time looks like a smaller zone.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// ErrOnePage is the warning of [ReadJSON] about a file that has only part of a zone, and the
// error of a prune against such a file.
var ErrOnePage = errors.New("this is one page of a longer listing, so pruning would delete the sets of the others")

// pageLengths are those of the AWS CLI's and the API's pages.
var pageLengths = []int{100, 300}

// attachGaps has a prune refuse a file that says that it is one page, or that looks just like one.
func (r *jsonReader) attachGaps() {
	file, length, last := r.file, len(r.sets), r.sets[len(r.sets)-1].Key()
	switch {
	case len(r.warnings) > 0:
		changeset.Gaps{CheckWhole: func([]changeset.Key) error {
			return fmt.Errorf("%s: %w; save the whole listing", file, ErrOnePage)
		}}.Attach(r.sets)
	case r.isBare && slices.Contains(pageLengths, length):
		changeset.Gaps{CheckWhole: func(deleted []changeset.Key) error {
			isEarlier := func(key changeset.Key) bool { return listingOrder(key.Name) < listingOrder(last.Name) }
			if len(deleted) == 0 || slices.ContainsFunc(deleted, isEarlier) {
				return nil
			}
			return fmt.Errorf("%s has exactly %d sets and ends at %s, and all the %d that it lacks are listed after that; it seems that %w; save the whole listing",
				file, length, last, len(deleted), ErrOnePage)
		}}.Attach(r.sets)
	}
}

// listingOrder returns the text by which Route 53 sorts a name: its labels from the right, each
// with a dot after it.
func listingOrder(name changeset.Name) string {
	labels := strings.Split(strings.TrimSuffix(name.String(), "."), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + "."
}
