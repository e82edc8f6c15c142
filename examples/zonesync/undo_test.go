package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

var serial = regexp.MustCompile(`.*\tSOA\t.*| gen=\d+`)

func (s site) contents() string { return serial.ReplaceAllString(s.run("export").is(s.t, 0).out, "") }

func TestUndo(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		path := filepath.Join(t.TempDir(), "undo.json")
		s.pipe(hosts(2), "apply -").is(t, 0)
		before := s.contents()
		s.pipe("h1 60 A 192.0.2.1\nh2 A 192.0.2.2\nnew TXT x\n", "apply --owner me --adopt -", "--out", path).is(t, 0)

		nowhere := site{t: t}
		nowhere.run("show", path).is(t, 0, "+ new.example.com. TXT", "Result: 3 of 3 keys applied")
		nowhere.run("show --json", path).is(t, 0, `"status": "applied"`)
		nowhere.run("show --undo", path).is(t, 0, "- new.example.com. TXT", "h1.example.com. A released")
		nowhere.run("show --zone example.net", path).is(t, 1, "the plan is for the zone")

		s.run("undo", path).is(t, 0, "- new.example.com. TXT", "3 applied")
		assert.Equal(t, before, s.contents())
		s.run("undo", path).is(t, 0, "no changes")

		s.run("apply", "--plan", path, "--out", path).is(t, 0)
		s.run("add --owner me", "new TXT y").is(t, 0)
		s.run("undo", path).is(t, 1, "new.example.com. TXT held: conflict: it has changed since", "2 applied")
	})
}

func TestUndoAfterFaults(t *testing.T) {
	s, server := startRoute53(t, nil)
	path := filepath.Join(t.TempDir(), "undo.json")
	var savedFirst []byte
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.Changes != nil {
			savedFirst, _ = os.ReadFile(path)
		}
		return nil
	})
	s.pipe(hosts(2), "apply -", "--out", path).is(t, 0)
	killed := tempFile(t, "killed.json", string(savedFirst))
	s.run("undo", killed).is(t, 1, "has no results", "--force")
	s.run("undo --force", killed).is(t, 0, "2 to delete")

	rejectName(server, "h2.example.com.", "no")
	s.pipe(hosts(2), "apply -", "--out", path).is(t, 1)
	server.Intercept(nil)
	s.run("add", "h2 60 A 192.0.2.1").is(t, 0)
	s.run("undo", path).is(t, 0, "1 to delete")
	assert.Contains(t, s.contents(), "h2.example.com.", "another wrote it")
}

func TestOutKeepsTheMode(t *testing.T) {
	s, _ := startRoute53(t, nil)
	for _, mode := range []os.FileMode{0o600, 0o664} {
		path := tempFile(t, "plan", "")
		require.NoError(t, os.Chmod(path, mode))
		s.pipe(hosts(1), "plan -", "--out", path).is(t, 0)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
}
