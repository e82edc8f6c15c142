package main

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// heldNames has the names that each source has been given.
type heldNames map[string][]changeset.Name

// A ledger keeps those in a ConfigMap, for the next leader. A marker names only the
// cluster, and a tenant could forge a note on its own Service.
type ledger struct {
	// reader has no cache, which would need the right to list every ConfigMap.
	reader client.Reader
	writer client.Writer
	key    client.ObjectKey
	dryRun bool
}

const ledgerKey = "names.json"

func (l ledger) read(ctx context.Context) (heldNames, error) {
	var saved corev1.ConfigMap
	held := heldNames{}
	err := l.reader.Get(ctx, l.key, &saved)
	if err == nil {
		err = json.Unmarshal([]byte(saved.Data[ledgerKey]), &held)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading who holds which name from the ConfigMap %s: %w", l.key, err)
	}
	return held, nil
}

func (l ledger) write(ctx context.Context, held heldNames) error {
	if l.dryRun {
		return nil
	}
	text, err := json.Marshal(held)
	if err == nil {
		saved := applycorev1.ConfigMap(l.key.Name, l.key.Namespace).WithData(map[string]string{ledgerKey: string(text)})
		err = l.writer.Apply(ctx, saved, client.FieldOwner(controllerName), client.ForceOwnership)
	}
	if err != nil {
		return fmt.Errorf("noting who holds which name in the ConfigMap %s: %w", l.key, err)
	}
	return nil
}
