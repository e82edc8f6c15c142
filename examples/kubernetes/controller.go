package main

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// A controller tells the reconciler what each Service wants. A Service's source
// is named "namespace/name".
type controller struct {
	cache  client.Reader
	events events.EventRecorder
	dns    *reconcile.Reconciler
}

// firstLoad is the request to load every Service. No Service has an empty name.
var firstLoad = ctrl.Request{}

// register sends the first load through the work queue, which rules out a race.
// The worker starts only when the caches have synced and the watches are in
// place, so no change after the load is missed, and it does one thing at a time,
// so the load cannot undo a newer Reconcile. One worker is plenty, as the
// reconciler's methods never wait for the network.
func (c *controller) register(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&corev1.Service{}).
		Watches(&discoveryv1.EndpointSlice{}, handler.EnqueueRequestsFromMapFunc(serviceOfSlice)).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			queue.Add(firstLoad)
			return nil
		})).
		WithOptions(ctrlcontroller.Options{MaxConcurrentReconciles: 1}).
		Complete(c)
}

func serviceOfSlice(_ context.Context, slice client.Object) []ctrl.Request {
	name := slice.GetLabels()[discoveryv1.LabelServiceName]
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: slice.GetNamespace(), Name: name}}}
}

// Reconcile never requeues for DNS: the reconciler does its own retries.
func (c *controller) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	if req == firstLoad {
		return ctrl.Result{}, c.load(ctx)
	}
	var svc corev1.Service
	err := c.cache.Get(ctx, req.NamespacedName, &svc)
	if err == nil && isPublished(&svc) {
		return ctrl.Result{}, c.publish(ctx, &svc)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err
	}
	c.dns.Remove(req.String())
	return ctrl.Result{}, nil
}

// publish calls exactly one of Set, Keep and Remove, or else fails.
func (c *controller) publish(ctx context.Context, svc *corev1.Service) error {
	var endpoints discoveryv1.EndpointSliceList
	if isHeadless(svc) {
		err := c.cache.List(ctx, &endpoints, client.InNamespace(svc.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: svc.Name})
		if err != nil {
			return err
		}
	}
	var sets []changeset.RRSet
	names, err := hostnames(svc)
	if err == nil {
		sets, err = records(svc, endpoints.Items, names)
	} else {
		names = nil // some are missing, and Keep without names protects them all
	}
	switch source := sourceOf(svc); {
	case errors.Is(err, errNotKnownYet):
		c.dns.Keep(source, names...)
	case err != nil:
		c.dns.Keep(source, names...)
		c.warn(svc, "InvalidService", err)
	case len(sets) == 0:
		c.dns.Remove(source) // the delete guard could hold an empty Set
	default:
		c.dns.Set(source, sets...)
	}
	return nil
}

func sourceOf(svc *corev1.Service) string { return client.ObjectKeyFromObject(svc).String() }

// load publishes every Service, and only then lets the reconciler write. After
// an error the work queue tries it again.
func (c *controller) load(ctx context.Context) error {
	var services corev1.ServiceList
	if err := c.cache.List(ctx, &services); err != nil {
		return err
	}
	for _, svc := range services.Items {
		if !isPublished(&svc) {
			continue
		}
		if err := c.publish(ctx, &svc); err != nil {
			return err
		}
	}
	c.dns.Ready()
	return nil
}

// reportFailures turns failed records into Events, until ctx ends.
func (c *controller) reportFailures(ctx context.Context) error {
	for source, status := range c.dns.Watch(ctx) {
		failure := status.Err()
		if failure == nil {
			continue
		}
		// If the Service is gone, the reconciler's log and the metrics still tell.
		var svc corev1.Service
		namespace, name, _ := strings.Cut(source, "/")
		if c.cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &svc) == nil {
			c.warn(&svc, "RecordFailed", failure)
		}
	}
	return nil
}

func (c *controller) warn(svc *corev1.Service, reason string, err error) {
	const maxNote = 1024 // the API server refuses an Event with more
	note := err.Error()
	note = strings.ToValidUTF8(note[:min(len(note), maxNote)], "")
	c.events.Eventf(svc, nil, corev1.EventTypeWarning, reason, "Publish", "%s", note)
}
