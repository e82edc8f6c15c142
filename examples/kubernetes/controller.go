package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// A controller tells the reconciler what each Service wants. A Service's source
// is named "namespace/name".
type controller struct {
	cache  client.Reader
	events eventWriter
	dns    *reconcile.Reconciler
	rules  tenantRules
	ledger ledger
	// loads has room for one request to load every Service.
	loads chan event.GenericEvent

	// The rest belongs to the one worker.
	holders *holders
	// waiting has the sources whose wishes, or names, have changed since they were published.
	waiting  map[string]bool
	zones    []changeset.Name
	isLoaded bool
}

// loadAll is the request to load every Service. No Service has an empty name.
var loadAll = ctrl.Request{}

// register sends each load through the work queue, which rules out a race.
// The worker starts only when the caches have synced and the watches are in
// place, so no change after the load is missed, and it does one thing at a time,
// so the load cannot undo a newer Reconcile. One worker is plenty, as only a name
// that changes hands waits for the network.
func (c *controller) register(mgr ctrl.Manager) error {
	toLoadAll := func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{loadAll} }
	return ctrl.NewControllerManagedBy(mgr).
		For(&corev1.Service{}).
		Watches(&discoveryv1.EndpointSlice{}, handler.EnqueueRequestsFromMapFunc(serviceOfSlice)).
		WatchesRawSource(source.Channel(c.loads, handler.EnqueueRequestsFromMapFunc(toLoadAll))).
		WithOptions(ctrlcontroller.Options{MaxConcurrentReconciles: 1}).
		Complete(c)
}

// askForLoad is for when the zones are first known, or have changed.
func (c *controller) askForLoad() {
	select {
	case c.loads <- event.GenericEvent{Object: &corev1.Service{}}:
	default:
	}
}

func serviceOfSlice(_ context.Context, slice client.Object) []ctrl.Request {
	name := slice.GetLabels()[discoveryv1.LabelServiceName]
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: slice.GetNamespace(), Name: name}}}
}

func sourceOf(svc *corev1.Service) string { return client.ObjectKeyFromObject(svc).String() }

// Reconcile never requeues for DNS: the reconciler does its own retries.
func (c *controller) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	if req == loadAll {
		return ctrl.Result{}, c.load(ctx)
	}
	if !c.isLoaded {
		return ctrl.Result{}, nil // who holds a name cannot be told yet, and the load will see this change
	}
	var svc corev1.Service
	var w *wish
	err := c.cache.Get(ctx, req.NamespacedName, &svc)
	if err == nil {
		w, err = c.wishOf(ctx, &svc)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err
	}
	c.waiting[req.String()] = true
	for _, other := range c.holders.put(req.String(), w) {
		c.waiting[sourceOf(other.service)] = true
	}
	return ctrl.Result{}, c.publishWaiting(ctx)
}

// load publishes every Service, and only then lets the reconciler write. After
// an error the work queue tries it again.
func (c *controller) load(ctx context.Context) error {
	var services corev1.ServiceList
	err := c.cache.List(ctx, &services)
	if err == nil && !c.isLoaded {
		c.holders.held, err = c.ledger.read(ctx)
	}
	if err != nil {
		return err
	}
	c.zones = nil
	for _, stats := range c.dns.Stats() {
		c.zones = append(c.zones, stats.Zone)
	}
	for _, svc := range services.Items {
		var w *wish
		if w, err = c.wishOf(ctx, &svc); err != nil {
			return err
		}
		if w != nil { // otherwise the change that made it so is still in the queue
			c.holders.put(sourceOf(&svc), w)
		}
	}
	for source := range c.holders.bySource {
		c.waiting[source] = true
	}
	for source := range c.holders.held {
		c.waiting[source] = true // it may have gone while no controller ran
	}
	c.isLoaded = true
	if err = c.publishWaiting(ctx); err == nil {
		c.dns.Ready()
	}
	return err
}

// wishOf returns nil for a Service that is to have no records.
func (c *controller) wishOf(ctx context.Context, svc *corev1.Service) (*wish, error) {
	switch {
	case !asksForRecords(svc):
		return nil, nil
	case !c.rules.admits(svc.Namespace):
		c.events.warn(svc, reasonNotAllowed, fmt.Errorf("no -allow is for the namespace %s", svc.Namespace))
		return nil, nil
	case !hasAddresses(svc):
		c.events.warn(svc, reasonInvalid, fmt.Errorf("a Service of type %s has no address to publish: it must be a LoadBalancer or headless", svc.Spec.Type))
		return nil, nil
	}
	var endpoints discoveryv1.EndpointSliceList
	if isHeadless(svc) {
		err := c.cache.List(ctx, &endpoints, client.InNamespace(svc.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: svc.Name})
		if err != nil {
			return nil, err
		}
	}
	held := c.holders.held[sourceOf(svc)]
	asked, malformed := hostnames(svc)
	if malformed != nil {
		asked = slices.Concat(held, likelyHostnames(svc))
	}
	names, refusals := c.rules.filter(svc.Namespace, asked, held, c.zones)
	c.events.warn(svc, reasonNotAllowed, refusals)
	sets, err := records(svc, endpoints.Items, names)
	w := &wish{service: svc, names: names, sets: sets, isKnown: true}
	if err = cmp.Or(malformed, err); err != nil {
		w.fallBackOn(c.holders.bySource[sourceOf(svc)], malformed != nil)
	}
	if !errors.Is(err, errNotKnownYet) {
		c.events.warn(svc, reasonInvalid, err)
	}
	return w, nil
}
