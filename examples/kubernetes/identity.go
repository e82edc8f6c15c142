package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// clusterID differs between any two clusters, and lasts as long as the cluster does.
func clusterID(ctx context.Context, api client.Reader) (string, error) {
	var system corev1.Namespace
	if err := api.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return "", fmt.Errorf("finding the default -owner: %w", err)
	}
	return string(system.UID), nil
}

func podNamespace() (string, error) {
	text, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	if err != nil {
		return "", fmt.Errorf("outside a Pod, -lease-namespace is required: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}
