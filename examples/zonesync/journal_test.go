package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// journal returns the path that the run has named.
func (o outcome) journal(t *testing.T) string {
	t.Helper()
	match := journalNote.FindStringSubmatch(o.err)
	require.NotNil(t, match, o.String())
	return match[2]
}

func TestEveryVerbThatWritesCanBeUndone(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe(hosts(2), "apply --owner me -").is(t, 0)
		saved := filepath.Join(t.TempDir(), "plan")
		s.pipe(hosts(3), "plan --owner me -", "--out", saved).is(t, 0)
		before := s.contents()
		for _, args := range [][]string{
			{"apply", "--owner=me", tempFile(t, "zone", "h1 60 A 192.0.2.9\n")}, {"apply", "--plan", saved},
			{"add", "--owner=me", "h1 A 192.0.2.9"}, {"remove", "--owner=me", "h1 A"}, {"purge", "--owner=me", "--yes"},
		} {
			journal := s.run("", args...).is(t, 0).journal(t)
			after := s.contents()
			require.NotEqual(t, before, after, args)
			undone := s.run("undo", journal).is(t, 0).journal(t)
			assert.Equal(t, before, s.contents(), args)
			redone := s.run("undo", undone).is(t, 0).journal(t)
			assert.Equal(t, after, s.contents(), args)
			s.run("undo", redone).is(t, 0)
		}
		s.run("undo", s.run("release --owner me --yes").is(t, 0).journal(t)).is(t, 0)
		assert.Equal(t, before, s.contents())
	})
}

func TestTheStateFolder(t *testing.T) {
	s, _ := startRoute53(t, nil)
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	folder := filepath.Join(state, "zonesync")
	s.pipe(hosts(1), "plan -").is(t, 0)
	s.pipe(hosts(1), "apply --no-journal -").is(t, 0)
	s.pipe(hosts(1), "apply -").is(t, 0, "no changes")
	s.pipe(hosts(2), "apply -", "--out", filepath.Join(t.TempDir(), "undo.json")).is(t, 0)
	assert.NoDirExists(t, folder)

	expired, recent := s.pipe(hosts(3), "apply -").is(t, 0).journal(t), s.pipe(hosts(4), "apply -").is(t, 0).journal(t)
	other := filepath.Join(folder, "mine.json")
	require.NoError(t, os.WriteFile(other, nil, 0o600))
	for path, days := range map[string]int{expired: 91, other: 91, recent: 89} {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	latest := s.pipe(hosts(5), "apply -").is(t, 0).journal(t)
	kept, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{recent, latest, other}, kept)

	if runtime.GOOS != "linux" {
		return
	}
	for path, mode := range map[string]os.FileMode{folder: 0o700, latest: 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
	t.Setenv("XDG_STATE_HOME", "relative")
	t.Setenv("HOME", state)
	assert.Equal(t, filepath.Join(state, ".local/state/zonesync"), filepath.Dir(s.pipe(hosts(6), "apply -").is(t, 0).journal(t)))
}

func TestWithNowhereForAJournalNothingIsWritten(t *testing.T) {
	s, _ := startRoute53(t, nil)
	t.Setenv("XDG_STATE_HOME", tempFile(t, "no folder", ""))
	before := s.contents()
	s.pipe(hosts(1), "apply -").is(t, 1, "--out", "--no-journal", "nothing was changed")
	s.run("add", "h 60 TXT x").is(t, 1, "--out", "--no-journal")
	assert.Equal(t, before, s.contents())

	s.run("add --no-journal", "h 60 TXT x").is(t, 0, "1 applied")
	s.pipe(hosts(1), "apply -", "--out", filepath.Join(t.TempDir(), "undo.json")).is(t, 0, "1 applied")
	s.pipe(hosts(1), "apply -").is(t, 0, "no changes")
}

func TestOutReplacesOnlyAPlan(t *testing.T) {
	s, _ := startRoute53(t, nil)
	for _, text := range []string{hosts(1), `{"ResourceRecordSets": []}`} {
		other := tempFile(t, "other", text)
		for _, verb := range []string{"plan", "apply"} {
			s.pipe(hosts(1), verb+" -", "--out", other).is(t, 1, "something other than a plan")
		}
		assert.Equal(t, text, readFile(t, other))
	}
	path := tempFile(t, "plan", "")
	s.pipe(hosts(1), "plan -", "--out", path).is(t, 0)
	s.pipe(hosts(2), "plan -", "--out", path).is(t, 0)
	s.run("apply", "--plan", path, "--out", path).is(t, 0)
	assert.NoFileExists(t, path+".old", "nothing had been applied")
}

func TestASavedPlanThatIsAppliedTwiceCanBeUndone(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		plan, journal := filepath.Join(t.TempDir(), "plan"), filepath.Join(t.TempDir(), "undo.json")
		s.pipe(hosts(1), "apply -").is(t, 0)
		before := s.contents()
		s.pipe("h1 60 A 192.0.2.9\n", "plan -", "--out", plan).is(t, 0)
		s.run("apply", "--plan", plan, "--out", journal).is(t, 0)
		s.run("apply", "--plan", plan, "--out", journal).is(t, 0, "1 applied (1 already in place), in 0 requests")
		s.run("undo", journal).is(t, 0, "1 applied")
		assert.Equal(t, before, s.contents())
	})
}

func TestASavedPlanThatHadLandedInPartIsFinishedAndUndone(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		path, empty := filepath.Join(t.TempDir(), "plan"), s.contents()
		s.pipe(hosts(5), "plan --owner me -", "--out", path).is(t, 0)
		s.pipe(hosts(2), "apply --owner me -").is(t, 0)
		s.run("apply", "--plan", path, "--out", path).is(t, 0, "5 applied (2 already in place)")
		s.pipe(hosts(5), "plan --owner me --detailed-exitcode -").is(t, 0)
		journal, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Contains(t, string(journal), `"journalVersion": 2`)

		s.run("undo", path).is(t, 1, "3 applied, 2 held", "--force takes them back too")
		s.run("undo --force", path).is(t, 0, "2 applied")
		assert.Equal(t, empty, s.contents())
	})
}

func TestTheJournalOfARerunHasWhatTheFirstRunWrote(t *testing.T) {
	s, _ := startRoute53(t, nil)
	path, empty := filepath.Join(t.TempDir(), "plan"), s.contents()
	s.pipe(hosts(3), "plan -", "--out", path).is(t, 0)
	s.run("apply", "--plan", path, "--out", path).is(t, 0)
	// An interrupt leaves such a journal and zone: one key applied, one in doubt that has landed, and one not sent.
	s.run("remove", "h3 A").is(t, 0)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var journal provider.Journal
	require.NoError(t, json.Unmarshal(data, &journal))
	journal.Results[1].Status, journal.Results[2].Status = provider.Unknown, provider.Skipped
	data, err = json.Marshal(journal)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, data, 0o600))

	s.run("apply", "--plan", path, "--out", path).is(t, 0, "3 applied (2 already in place)")
	s.run("undo", path).is(t, 0, "3 applied")
	assert.Equal(t, empty, s.contents())
}

func TestAJournalOfKeysThatWereInPlaceIsKept(t *testing.T) {
	s, _ := startRoute53(t, nil)
	path := filepath.Join(t.TempDir(), "plan")
	s.pipe(hosts(1), "plan -", "--out", path).is(t, 0)
	s.run("apply --no-journal", "--plan", path).is(t, 0)
	s.run("apply", "--plan", path, "--out", path).is(t, 0, "already in place")
	s.pipe("api 60 A 192.0.2.1\n", "apply -", "--out", path).is(t, 0, "is kept in "+path+".old")
	site{t: t}.run("show", path+".old").is(t, 0, "in place before this run")
	s.run("undo --force", path+".old").is(t, 0, "1 applied")
}

func TestNoRerunReplacesTheWayBack(t *testing.T) {
	s, _ := startRoute53(t, nil)
	path, empty := filepath.Join(t.TempDir(), "undo.json"), s.contents()
	for _, last := range []int{1, 2, 3, 3, 3} {
		s.pipe(fmt.Sprintf("h 60 A 192.0.2.%d\n", last), "apply --overwrite -", "--out", path).is(t, 0)
	}
	s.run("undo", path).is(t, 1, "changed nothing", "undo "+path+".old")
	for _, suffix := range []string{".old", ".old.2", ".old.1"} {
		s.run("undo", path+suffix).is(t, 0, "1 applied", "made with --overwrite")
	}
	assert.Equal(t, empty, s.contents())
}

func TestTheJournalOfARunThatWasKilledIsKept(t *testing.T) {
	for _, rerun := range []string{"apply -", "plan -"} {
		s, server := startRoute53(t, nil)
		s.pipe(hosts(1), "apply -").is(t, 0)
		path, before := filepath.Join(t.TempDir(), "undo.json"), s.contents()
		var whenKilled []byte
		server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			whenKilled, _ = os.ReadFile(path)
			return nil
		})
		const changed = "h1 60 A 192.0.2.9\n"
		s.pipe(changed, "apply -", "--out", path).is(t, 0)
		server.Intercept(nil)
		require.NoError(t, os.WriteFile(path, whenKilled, 0o600))

		s.pipe(changed, rerun, "--out", path).is(t, 0, "no changes", "is kept in "+path+".old")
		s.run("undo --force", path+".old").is(t, 0, "1 applied")
		assert.Equal(t, before, s.contents())
	}
}
