package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// A quietLog can say a thing once an hour. external-dns asks for the same every minute.
type quietLog struct {
	*slog.Logger

	mu    sync.Mutex
	said  map[string]bool
	since time.Time
}

func (l *quietLog) isNew(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > time.Hour || len(l.said) > maxEndpoints {
		l.said, l.since = map[string]bool{}, time.Now()
	}
	wasSaid := l.said[text]
	l.said[text] = true
	return !wasSaid
}

// warnOnce takes names and values in turn.
func (l *quietLog) warnOnce(message string, attrs ...string) {
	if !l.isNew(fmt.Sprint(message, attrs)) {
		return
	}
	var typed []slog.Attr
	for pair := range slices.Chunk(attrs, 2) {
		typed = append(typed, slog.String(pair[0], pair[1]))
	}
	l.LogAttrs(context.Background(), slog.LevelWarn, message, typed...)
}

func (l *quietLog) failed(u *unit, err error) {
	l.warnOnce("a record was not changed", "record", u.String(), "error", err.Error())
}
