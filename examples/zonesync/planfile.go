package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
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

// savePlan replaces path in one step, so that nobody can read half a plan.
func savePlan(path string, plan changeset.Changeset) error {
	data, err := json.MarshalIndent(plan, "", "  ")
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
	return os.Rename(f.Name(), path)
}

// followLinks keeps a rename from replacing a link instead of its target.
func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// createBeside is os.CreateTemp with the permissions of an ordinary file, as
// whoever reviews or applies a plan may be another user.
func createBeside(path string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".zonesync-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the temporary name would only confuse
	}
	return f, err
}

func loadPlan(path string, stdin io.Reader) (changeset.Changeset, error) {
	var plan changeset.Changeset
	r, name, err := open(path, stdin)
	if err != nil {
		return plan, err
	}
	defer r.Close() //nolint:errcheck // it is only read
	data, err := target.ReadAtMost(zonefile.UTF8(r), name, maxPlanSize)
	if err != nil {
		return plan, err
	}
	if err := json.Unmarshal(data, &plan); err != nil {
		return plan, fmt.Errorf("%s: %w (--plan takes what plan --out writes)", name, err)
	}
	return plan, nil
}
