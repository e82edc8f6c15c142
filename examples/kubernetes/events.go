package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// The reasons of the Events.
const (
	reasonInvalid    = "InvalidService"
	reasonNotAllowed = "NameNotAllowed"
	reasonNameTaken  = "NameTaken"
	reasonFailed     = "RecordFailed"
)

type eventWriter struct{ recorder events.EventRecorder }

// warn does nothing if err is nil.
func (e eventWriter) warn(svc *corev1.Service, reason string, err error) {
	if err == nil {
		return
	}
	const maxNote = 1024 // the API server refuses an Event with more
	note := err.Error()
	note = strings.ToValidUTF8(note[:min(len(note), maxNote)], "")
	// The recorder folds Events that differ only in their notes into the first of them.
	action := fmt.Sprintf("Publish-%08x", crc32.ChecksumIEEE([]byte(note)))
	e.recorder.Eventf(svc, nil, corev1.EventTypeWarning, reason, action, "%s", note)
}

// reportFailures turns failed records into Events, until ctx ends.
func (c *controller) reportFailures(ctx context.Context) error {
	for source, status := range c.dns.Watch(ctx) {
		status.Keys = slices.DeleteFunc(status.Keys, func(k reconcile.KeyStatus) bool { return errors.Is(k.Err, reconcile.ErrDryRun) })
		// If the Service is gone, the reconciler's log and the metrics still tell.
		var svc corev1.Service
		namespace, name, _ := strings.Cut(source, "/")
		if failure := status.Err(); failure != nil && c.cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &svc) == nil {
			c.events.warn(&svc, reasonFailed, failure)
		}
	}
	return nil
}
