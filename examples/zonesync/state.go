package main

// Without --out, journals go in the user's state folder.

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"
)

const (
	keepJournalsFor = 90 * 24 * time.Hour
	// maxZoneInName keeps a journal's name within what file systems allow.
	maxZoneInName = 100
)

var (
	unfitForFileName = regexp.MustCompile(`[^a-z0-9._-]`)
	journalName      = regexp.MustCompile(`\.\d{8}T\d{6}Z\.\d+\.json(\.old(\.\d+)?)?$`)
)

func stateFolder() (string, error) {
	// The XDG specification has a relative path ignored.
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// createJournal makes an empty file that only the user can read, and returns its path. Subject ends in a dot.
func createJournal(subject string) (string, error) {
	dir, err := stateFolder()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "zonesync")
	if err = os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	deleteOldJournals(dir)
	name := unfitForFileName.ReplaceAllString(subject, "_")
	f, err := os.CreateTemp(dir, fmt.Sprintf("%.*s.%s.*.json", maxZoneInName, name[:len(name)-1], time.Now().UTC().Format("20060102T150405Z")))
	if err != nil {
		return "", err
	}
	return f.Name(), f.Close()
}

// deleteOldJournals passes over every error, as one that stays does no harm.
func deleteOldJournals(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && journalName.MatchString(entry.Name()) && time.Since(info.ModTime()) > keepJournalsFor {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
