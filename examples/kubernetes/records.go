package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

const (
	hostnameAnnotation = "dnsbatch.github.io/hostname"
	ttlAnnotation      = "dnsbatch.github.io/ttl"
	aliasAnnotation    = "dnsbatch.github.io/alias"
	defaultTTL         = 60
)

// errNotKnownYet is not the same as having no addresses, which deletes records.
var errNotKnownYet = errors.New("the addresses are not known yet")

// asksForRecords is false for a Service that is being deleted: its load balancer's
// address may soon be a stranger's.
func asksForRecords(svc *corev1.Service) bool {
	_, annotated := svc.Annotations[hostnameAnnotation]
	return annotated && svc.DeletionTimestamp == nil
}

func hasAddresses(svc *corev1.Service) bool {
	return svc.Spec.Type == corev1.ServiceTypeLoadBalancer || isHeadless(svc)
}

func isHeadless(svc *corev1.Service) bool { return svc.Spec.ClusterIP == corev1.ClusterIPNone }

// hostnames reads the annotation. It returns the good names even with an error.
func hostnames(svc *corev1.Service) ([]changeset.Name, error) {
	var names []changeset.Name
	var errs []error
	for text := range strings.SplitSeq(svc.Annotations[hostnameAnnotation], ",") {
		name, err := changeset.ParseName(strings.TrimSpace(text))
		// DNS allows any byte in a name, but here a space is a missing comma.
		host := strings.TrimSuffix(strings.TrimPrefix(name.String(), "*."), ".")
		if err != nil || len(validation.IsDNS1123Subdomain(host)) > 0 {
			errs = append(errs, fmt.Errorf("%s: %q is not a host name", hostnameAnnotation, text))
			continue
		}
		names = append(names, name)
	}
	return names, errors.Join(errs...)
}

// likelyHostnames reads a malformed annotation as it was probably meant, so that a slip such
// as a missing comma does not free its names for others.
func likelyHostnames(svc *corev1.Service) (names []changeset.Name) {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;:/"'[]`, r) }
	for text := range strings.FieldsFuncSeq(svc.Annotations[hostnameAnnotation], isSeparator) {
		if name, err := changeset.ParseName(text); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// records returns what svc wants at names. After an error that is unknown.
func records(svc *corev1.Service, endpoints []discoveryv1.EndpointSlice, names []changeset.Name) ([]changeset.RRSet, error) {
	ttl := uint64(defaultTTL)
	if text, ok := svc.Annotations[ttlAnnotation]; ok {
		var err error
		if ttl, err = strconv.ParseUint(text, 10, 31); err != nil {
			return nil, fmt.Errorf("%s: %q is not a number of seconds", ttlAnnotation, text)
		}
	}
	var values targets
	switch assigned := ingressTargets(svc.Status.LoadBalancer.Ingress); { // an entry need have no address
	case isHeadless(svc) && len(endpoints) > 0: // Kubernetes keeps an empty slice when there are no Pods
		values = readyTargets(endpoints)
	case !isHeadless(svc) && len(assigned) > 0:
		values = assigned
	default:
		return nil, errNotKnownYet
	}
	wantsAlias, err := strconv.ParseBool(cmp.Or(svc.Annotations[aliasAnnotation], "false"))
	if err != nil {
		return nil, fmt.Errorf("%s: %q is neither true nor false", aliasAnnotation, svc.Annotations[aliasAnnotation])
	}
	if hosts := values[changeset.CNAME]; wantsAlias && hosts != nil {
		return aliases(svc, names, hosts[0])
	}
	return values.setsAt(names, uint32(ttl))
}

// aliases leaves the load balancer's hosted zone to the library.
func aliases(svc *corev1.Service, names []changeset.Name, host string) ([]changeset.RRSet, error) {
	var sets []changeset.RRSet
	types := []changeset.Type{changeset.A}
	if slices.Contains(svc.Spec.IPFamilies, corev1.IPv6Protocol) {
		types = append(types, changeset.AAAA)
	}
	for _, name := range names {
		for _, recordType := range types {
			set, err := route53.Alias(name.String(), recordType, route53.AliasTarget{Name: host})
			if err != nil {
				return nil, err
			}
			sets = append(sets, set)
		}
	}
	return sets, nil
}

// targets holds a Service's record values by type.
type targets map[changeset.Type][]string

func (t targets) setsAt(names []changeset.Name, ttl uint32) ([]changeset.RRSet, error) {
	var sets []changeset.RRSet
	for _, name := range names {
		for recordType, values := range t {
			set, err := changeset.New(name.String(), recordType, ttl, values...)
			if err != nil {
				return nil, err
			}
			sets = append(sets, set)
		}
	}
	return sets, nil
}

func (t targets) addIP(ip string) {
	recordType := changeset.A
	if strings.Contains(ip, ":") {
		recordType = changeset.AAAA
	}
	t[recordType] = append(t[recordType], ip)
}

func ingressTargets(ingress []corev1.LoadBalancerIngress) targets {
	values := targets{}
	var hosts []string
	for _, in := range ingress {
		if in.IP != "" {
			values.addIP(in.IP)
		} else if in.Hostname != "" {
			hosts = append(hosts, in.Hostname)
		}
	}
	// A CNAME stands alone and has one value. The least does not depend on order.
	if len(values) == 0 && len(hosts) > 0 {
		values[changeset.CNAME] = []string{slices.Min(hosts)}
	}
	return values
}

func readyTargets(endpoints []discoveryv1.EndpointSlice) targets {
	values := targets{}
	for _, slice := range endpoints {
		if slice.AddressType == discoveryv1.AddressTypeFQDN {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			// The API defines nil as ready, and gives meaning to the first address only.
			if ready := endpoint.Conditions.Ready; (ready == nil || *ready) && len(endpoint.Addresses) > 0 {
				values.addIP(endpoint.Addresses[0])
			}
		}
	}
	return values
}
