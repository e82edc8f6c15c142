package reconcile

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// pretend takes the place of a write in a dry run.
func (w *worker) pretend(p *pass, plan changeset.Changeset) {
	w.logNewChanges(p, plan)
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for key := range p.changes {
		if e := w.entryOfLocked(p, key); e != nil {
			e.setState(Failed, ErrDryRun)
		}
	}
	w.zone.tellOfUnclaimedLocked()
}

// logNewChanges leaves out what the last plan of each name had too. As nothing lands,
// the same changes come up whenever the name is planned.
func (w *worker) logNewChanges(p *pass, plan changeset.Changeset) {
	planned := map[changeset.Name][]string{}
	for _, g := range plan.Groups() {
		keys := slices.DeleteFunc(g.Keys(), p.isBookkeeping)
		name := keys[0].Name
		for _, text := range describe(g) {
			planned[name] = append(planned[name], text)
			if _, isOld := slices.BinarySearch(w.pretended[name], text); !isOld {
				w.log.Info("dry run: would write", "change", text)
			}
		}
	}
	for name := range p.names {
		delete(w.pretended, name)
	}
	for name, texts := range planned {
		slices.Sort(texts)
		w.pretended[name] = texts
	}
}

// describe mentions a marker only if nothing else of its key changes.
func describe(g changeset.Group) (texts []string) {
	changed := map[changeset.Key]bool{}
	for _, c := range g.Changes {
		changed[c.Key()] = true
	}
	for _, c := range g.Changes {
		subject := changeset.Group{Changes: []changeset.Change{c}}.Keys()[0]
		if subject == c.Key() || !changed[subject] {
			texts = append(texts, c.String())
		}
	}
	return texts
}
