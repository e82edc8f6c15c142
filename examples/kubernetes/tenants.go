package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// tenantRules say which names a Service may ask for, and who may share one.
type tenantRules struct {
	// grants is empty if every namespace may have every name.
	grants             []grant
	apex, wildcards    bool
	maxNames           int
	merge, mergeAcross bool
}

// A grant lets a namespace have the names at or below a suffix.
type grant struct {
	namespace string
	suffix    changeset.Name
}

const anyNamespace = "*"

// allow reads one -allow flag.
func (r *tenantRules) allow(text string) error {
	namespace, suffixText, hasSuffix := strings.Cut(text, "=")
	if namespace != anyNamespace && len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("%q is not a namespace", namespace)
	}
	if !hasSuffix {
		suffixText = "."
	}
	suffix, err := changeset.ParseName(suffixText)
	r.grants = append(r.grants, grant{namespace, suffix})
	return err
}

func (g grant) isFor(namespace string) bool {
	return g.namespace == namespace || g.namespace == anyNamespace
}

func (r *tenantRules) admits(namespace string) bool {
	return len(r.grants) == 0 || slices.ContainsFunc(r.grants, func(g grant) bool { return g.isFor(namespace) })
}

// filter returns the names that a Service of namespace may have, and why not the others.
// It does not lose one that it holds to its own new names, or to a child zone of that name.
func (r *tenantRules) filter(namespace string, asked, held, zones []changeset.Name) (allowed []changeset.Name, refusals error) {
	isHeld := func(name changeset.Name) bool { return slices.Contains(held, name) }
	isNew := func(name changeset.Name) bool { return !isHeld(name) }
	names := slices.Concat(slices.DeleteFunc(slices.Clone(asked), isNew), slices.DeleteFunc(slices.Clone(asked), isHeld))
	for i, name := range names {
		isGranted := func(g grant) bool { return g.isFor(namespace) && name.Within(g.suffix) }
		var why string
		switch {
		case slices.Contains(allowed, name):
			continue
		case len(allowed) == r.maxNames:
			return allowed, errors.Join(refusals, fmt.Errorf("a Service gets at most %d names, which leaves out %d, from %s on", r.maxNames, len(names)-i, name))
		case len(r.grants) > 0 && !slices.ContainsFunc(r.grants, isGranted):
			why = "no -allow gives it to the namespace " + namespace
		case !r.wildcards && strings.HasPrefix(name.String(), "*."):
			why = "wildcards need -allow-wildcards"
		case !r.apex && slices.Contains(zones, name) && (isNew(name) || !slices.ContainsFunc(zones, name.Parent().Within)):
			why = "the name of a zone itself needs -allow-apex"
		default:
			allowed = append(allowed, name)
			continue
		}
		refusals = errors.Join(refusals, fmt.Errorf("%s: %s", name, why))
	}
	return allowed, refusals
}

// mayShare reports whether w gets a name that holder has.
func (r *tenantRules) mayShare(w, holder *wish) bool {
	return w == holder || r.mergeAcross || r.merge && w.service.Namespace == holder.service.Namespace
}
