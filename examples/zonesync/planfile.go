package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
)

const maxPlanSize = 1 << 30

// checkPlanPath finds, before any request, why a plan could not or must not be
// saved at path.
func checkPlanPath(path string, inputs []string) error {
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		for _, input := range inputs {
			if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
				return errors.New("it is also an input, which the plan would replace")
			}
		}
	}
	f, err := createBeside(followLinks(path))
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// save does nothing without --out.
func (c command) save(journal provider.Journal) error {
	if c.out == "" {
		return nil
	}
	err := c.keepWayBack(journal)
	if err == nil {
		err = replaceFile(c.out, "", journal)
	}
	if err != nil {
		return fmt.Errorf("--out %s: %w", c.out, err)
	}
	return nil
}

// keepWayBack is for an apply that is run again and finds nothing to do. Its empty plan
// must not be all that is left of the results of the first.
func (c command) keepWayBack(next provider.Journal) error {
	if c.verb != verbApply || next.Plan.Len() > 0 {
		return nil
	}
	earlier, unreadable := readJournal(c.out, nil)
	if unreadable != nil || earlier.Plan.Len() == 0 || earlier.Results == nil {
		return nil //nolint:nilerr // what is no journal is not worth keeping
	}
	c.ui.note(fmt.Sprintf("there is nothing to change; the results of the earlier apply are kept in %s.old", followLinks(c.out)))
	return replaceFile(c.out, ".old", earlier)
}

// replaceFile works in one step, so that nobody can read half a plan. It writes to path
// with the suffix, and with the permissions of path itself.
func replaceFile(path, suffix string, journal provider.Journal) error {
	data, err := json.MarshalIndent(journal, "", "  ")
	if err != nil {
		return err
	}
	path = followLinks(path)
	f, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name()) //nolint:errcheck // it is gone after the rename
	_, err = f.Write(append(escapeJSON(data), '\n'))
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path+suffix)
}

// followLinks keeps a rename from replacing a link instead of its target.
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

// load reads a saved plan, with its results if it has them.
func (c command) load(ctx context.Context, path string) (provider.Journal, error) {
	journal, err := interruptible(ctx, func() (provider.Journal, error) { return readJournal(path, c.ui.in) })
	if err == nil && !c.zone.IsZero() && journal.Plan.Zone() != c.zone {
		err = fmt.Errorf("%s: the plan is for the zone %q, not %q", path, journal.Plan.Zone(), c.zone)
	}
	return journal, err
}

func readJournal(path string, stdin io.Reader) (provider.Journal, error) {
	var journal provider.Journal
	r, name, err := open(path, stdin)
	if err != nil {
		return journal, err
	}
	defer r.Close() //nolint:errcheck // it is only read
	data, err := target.ReadAtMost(zonefile.UTF8(r), name, maxPlanSize)
	if err != nil {
		return journal, err
	}
	if err := json.Unmarshal(data, &journal); err != nil {
		return journal, fmt.Errorf("%s: %w (--plan takes what plan --out writes, and so do undo and show)", name, err)
	}
	return journal, nil
}
