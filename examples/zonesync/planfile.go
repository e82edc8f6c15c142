package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

const oldSuffix = ".old"

// journals has one for each zone.
type journals = []provider.Journal

// A planFile is where a run saves its plan and then its results. It never replaces the only
// record of an old value.
type planFile struct {
	ui *console
	// path is empty without --out, until a journal has been made in the state folder.
	path string
	// isOptional says that there is to be no file without --out.
	isOptional bool
	// earlier is what the file has from before the plan that is being applied.
	earlier journals
	// isOfFolder says that it is a run of many zones, and not the plan or the journal of one.
	isOfFolder bool
	maxChanges int
	unplanned  []account.Failure
	// isInState says that the file is in the state folder, where only undo reads it.
	isInState bool
	// started is the JSON of the plan that is being applied, with no results yet.
	started []byte
}

// newPlanFile finds, before any request, why a plan could not or must not be saved at --out.
func (o *options) newPlanFile(ui *console) (*planFile, error) {
	f := &planFile{ui: ui, path: o.out, isOptional: o.noJournal, isOfFolder: o.zone.IsZero(), maxChanges: cmp.Or(o.where.Limit(), maxPlanChanges)}
	if o.out == "" || o.verb == verbExport {
		return f, nil
	}
	err := f.readEarlier(o)
	if err == nil {
		var trial *os.File
		if trial, err = createBeside(followLinks(o.out)); err == nil {
			err = errors.Join(trial.Close(), os.Remove(trial.Name()))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--out %s: %w", o.out, err)
	}
	return f, nil
}

func (f *planFile) readEarlier(o *options) error {
	info, absent := os.Stat(f.path)
	if absent != nil {
		return nil //nolint:nilerr // creating a file there tells the cause
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	for _, input := range append([]string{o.where.KeyFile, o.where.CAFile}, o.operands...) {
		if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
			return errors.New("it is also an input, which the plan would replace")
		}
	}
	file, err := o.readSaved(f.path, nil)
	switch f.earlier = file.Zones; {
	case err == nil || info.Size() == 0:
		return nil
	case errors.Is(err, zonefile.ErrLimit):
		return err
	}
	return errors.New("it has something other than a plan, which would be lost; choose another file, or delete it")
}

// encode refuses what could not be read back.
func (f *planFile) encode(run journals) ([]byte, error) {
	changes := 0
	for _, journal := range run {
		changes += journal.Plan.Len()
	}
	if changes > f.maxChanges {
		return nil, fmt.Errorf("%w: a plan to be saved has %d changes, markers included, and at most %d fit", zonefile.ErrLimit, changes, f.maxChanges)
	}
	var document json.Marshaler = account.Run{Zones: run, Unplanned: f.unplanned}
	if !f.isOfFolder {
		document = run[0]
	}
	data, err := document.MarshalJSON()
	return escapeJSON(data), err
}

// savePlan is for a plan that is only shown.
func (f *planFile) savePlan(run journals) error {
	if f.path == "" {
		return nil
	}
	data, err := f.encode(run)
	if err != nil {
		return err
	}
	return f.write(slices.ContainsFunc(f.earlier, func(j provider.Journal) bool { return j.Results != nil && mayHaveLanded(j) }), data, nil)
}

// encodeStart does the slow part of saveStart, and can run beside other work.
func (f *planFile) encodeStart(run journals) (err error) {
	if f.path != "" || !f.isOptional {
		f.started, err = f.encode(withResults(run, []provider.Result{}))
	}
	return err
}

func withResults(run journals, results []provider.Result) journals {
	run = slices.Clone(run)
	for i := range run {
		run[i].Results = results
	}
	return run
}

// saveStart comes before the first write, in case the run is killed.
func (f *planFile) saveStart(run journals) (err error) {
	if f.path == "" {
		if f.isOptional || !slices.ContainsFunc(run, func(j provider.Journal) bool { return j.Plan.Len() > 0 }) {
			return nil
		}
		name := run[0].Plan.Zone().String()
		if f.isOfFolder {
			name = "zones."
		}
		if f.path, err = createJournal(name); err != nil {
			return fmt.Errorf("there is nowhere to keep the journal that undo needs: %w; give --out FILE, or --no-journal to do without", err)
		}
		f.isInState = true
		f.ui.note("the journal, for zonesync undo, is " + f.path)
	}
	// A plan without results may have been applied too, unless it is the one that is about to be.
	isThisPlan := !slices.ContainsFunc(f.earlier, func(j provider.Journal) bool { return j.Results != nil }) && slices.EqualFunc(f.earlier, run, haveSamePlan)
	return f.write(slices.ContainsFunc(f.earlier, mayHaveLanded) && !isThisPlan, f.started, nil)
}

// saveResults keeps what an earlier run of the same plan has written, as that is still there to be taken back.
func (f *planFile) saveResults(run journals) error {
	if f.path == "" {
		return nil
	}
	for i, earlier := range f.earlier[:min(len(f.earlier), len(run))] {
		if len(earlier.Results) > 0 && haveSamePlan(earlier, run[i]) {
			run[i].Results = joinResults(earlier.Results, run[i].Results)
		}
	}
	f.earlier = run
	if f.isOfFolder || hasKeysInPlace(run[0]) { // which takes another version than the start has
		data, err := f.encode(run)
		if err != nil {
			return err
		}
		return f.write(false, data, nil)
	}
	// The results come last, so the plan's text need not be made again.
	withoutPlan, err := provider.Journal{Results: run[0].Results}.MarshalJSON()
	if err != nil {
		return err
	}
	field := []byte(`,"results":`)
	_, results, _ := bytes.Cut(withoutPlan, field)
	return f.write(false, f.started[:bytes.LastIndex(f.started, field)+len(field)], escapeJSON(results))
}

// joinResults takes a key that the later run found in place for written by the earlier, if that may
// have written it. Other results of the earlier run stay only if the later has written nothing.
func joinResults(earlier, later []provider.Result) []provider.Result {
	mayHaveWritten := func(r provider.Result) bool {
		return r.Status == provider.Applied && !r.WasInPlace || r.Status == provider.Unknown
	}
	written := map[changeset.Key]provider.Result{}
	for _, r := range earlier {
		if mayHaveWritten(r) {
			written[r.Key] = r
		}
	}
	joined, hasWritten := slices.Clone(later), slices.ContainsFunc(later, mayHaveWritten)
	for i, r := range later {
		switch first, isWritten := written[r.Key]; {
		case !isWritten:
		case r.WasInPlace: // which also settles a doubt
			joined[i].WasInPlace = false
		case !hasWritten:
			joined[i] = first
		}
	}
	return joined
}

func mayHaveLanded(j provider.Journal) bool {
	return lacksResults(j) || slices.ContainsFunc(j.Results, func(r provider.Result) bool {
		return r.Status == provider.Applied || r.Status == provider.Unknown
	})
}

func haveSamePlan(a, b provider.Journal) bool {
	if a.Plan.Len() != b.Plan.Len() {
		return false
	}
	first, firstErr := a.Plan.MarshalJSON()
	second, secondErr := b.Plan.MarshalJSON()
	return errors.Join(firstErr, secondErr) == nil && bytes.Equal(first, second)
}

// write works in one step, so that nobody can read half a plan. The JSON comes in two parts, as it may be too large to copy.
func (f *planFile) write(keepsEarlier bool, head, tail []byte) error {
	const maxIndented = 16 << 20 // nobody reads more, and indenting takes several times the memory
	if !f.isInState && len(head)+len(tail) <= maxIndented {
		var indented bytes.Buffer
		if err := json.Indent(&indented, slices.Concat(head, tail), "", "  "); err != nil {
			return err
		}
		head, tail = indented.Bytes(), nil
	}
	path := followLinks(f.path)
	temporary, err := writeBeside(path, head, tail, []byte("\n"))
	defer os.Remove(temporary) //nolint:errcheck // it is gone after the rename
	if err == nil && keepsEarlier {
		f.ui.note(fmt.Sprintf("what %s had from an earlier run is kept in %s", f.path, path+oldSuffix))
		err = moveToOld(path)
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", f.path, err)
	}
	return nil
}

// moveToOld gives what was there before the next free number, as in undo.json.old.1.
func moveToOld(path string) error {
	old := path + oldSuffix
	free := old
	for n := 1; exists(free); n++ {
		free = fmt.Sprintf("%s.%d", old, n)
	}
	if free != old {
		if err := os.Rename(old, free); err != nil {
			return err
		}
	}
	return os.Rename(path, old)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func writeBeside(path string, parts ...[]byte) (temporary string, err error) {
	f, err := createBeside(path)
	if err != nil {
		return "", err
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		_, err = f.Write(parts[i])
	}
	return f.Name(), errors.Join(err, f.Sync(), f.Close())
}

// followLinks returns a path that leads nowhere as it is. It keeps a rename from replacing a link instead of its target.
func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// createBeside is os.CreateTemp with the permissions of the file at path. If there is none,
// they are those of an ordinary file, as whoever reviews or applies a plan may be another user.
func createBeside(path string) (*os.File, error) {
	mode := fs.FileMode(0o666)
	old, absent := os.Stat(path)
	if absent == nil {
		mode = old.Mode().Perm()
	}
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".zonesync-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err // the temporary name would only confuse
	}
	if absent == nil {
		_ = f.Chmod(mode) // this only gives back what the umask took, and some file systems refuse it
	}
	return f, err
}
