package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

type ingress = corev1.LoadBalancerIngress

func loadBalancer(name, hostname string, addresses ...ingress) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{hostnameAnnotation: hostname}},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
		Status:     corev1.ServiceStatus{LoadBalancer: corev1.LoadBalancerStatus{Ingress: addresses}},
	}
}

func headless(name, hostname string) *corev1.Service {
	svc := loadBalancer(name, hostname)
	svc.Spec.Type, svc.Spec.ClusterIP = corev1.ServiceTypeClusterIP, corev1.ClusterIPNone
	return svc
}

func endpoint(address string, ready *bool) discoveryv1.Endpoint {
	return discoveryv1.Endpoint{Addresses: []string{address}, Conditions: discoveryv1.EndpointConditions{Ready: ready}}
}

func TestWhichServicesGetRecords(t *testing.T) {
	for name, tt := range map[string]struct {
		edit func(*corev1.Service)
		want bool
	}{
		"load balancer":    {func(*corev1.Service) {}, true},
		"headless":         {func(s *corev1.Service) { s.Spec = headless("", "").Spec }, true},
		"empty annotation": {func(s *corev1.Service) { s.Annotations[hostnameAnnotation] = "" }, true},
		"no annotation":    {func(s *corev1.Service) { s.Annotations = nil }, false},
		"cluster IP":       {func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeClusterIP }, false},
		"being deleted":    {func(s *corev1.Service) { s.DeletionTimestamp = new(metav1.Now()) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			svc := loadBalancer("web", "web.example.com")
			tt.edit(svc)
			assert.Equal(t, tt.want, asksForRecords(svc) && hasAddresses(svc))
		})
	}
}

func TestHostnames(t *testing.T) {
	for _, tt := range []struct {
		annotation, want string
		malformed        bool
	}{
		{"Web.Example.com.", "[web.example.com.]", false},
		{"a.example.com, *.b.example.com", "[a.example.com. *.b.example.com.]", false},
		{"bücher.example.com", "[xn--bcher-kva.example.com.]", false},
		{"", "[]", true},
		{"a.example.com b.example.com", "[]", true},
		{"https://a.example.com", "[]", true},
		{"a..example.com,b.example.com", "[b.example.com.]", true},
	} {
		t.Run(tt.annotation, func(t *testing.T) {
			names, err := hostnames(loadBalancer("web", tt.annotation))
			assert.Equal(t, tt.want, fmt.Sprint(names))
			assert.Equal(t, tt.malformed, err != nil, "error: %v", err)
		})
	}
}

func TestRecords(t *testing.T) {
	const host = "web.example.com"
	withTTL := func(ttl string) *corev1.Service {
		svc := loadBalancer("web", host, ingress{IP: "192.0.2.1"})
		svc.Annotations[ttlAnnotation] = ttl
		return svc
	}
	aliased := func(value string, families ...corev1.IPFamily) *corev1.Service {
		svc := loadBalancer("web", host, ingress{Hostname: "lb.elb.us-east-1.amazonaws.com"})
		svc.Annotations[aliasAnnotation], svc.Spec.IPFamilies = value, families
		return svc
	}
	for _, tt := range []struct {
		name   string
		svc    *corev1.Service
		slices []discoveryv1.EndpointSlice
		want   []string
		err    string
	}{
		{
			name: "both families",
			svc:  loadBalancer("web", host, ingress{IP: "192.0.2.2"}, ingress{IP: "2001:db8::1"}, ingress{IP: "192.0.2.1"}),
			want: []string{"60 A [192.0.2.1 192.0.2.2]", "60 AAAA [2001:db8::1]"},
		},
		{
			name: "the least host name",
			svc:  loadBalancer("web", host, ingress{Hostname: "b.example.net"}, ingress{Hostname: "a.example.net"}),
			want: []string{"60 CNAME [a.example.net.]"},
		},
		{
			name: "addresses before host names",
			svc:  loadBalancer("web", host, ingress{Hostname: "a.example.net"}, ingress{IP: "192.0.2.1"}),
			want: []string{"60 A [192.0.2.1]"},
		},
		{name: "no ingress", svc: loadBalancer("web", host), err: errNotKnownYet.Error()},
		{name: "an ingress with no address", svc: loadBalancer("web", host, ingress{}), err: errNotKnownYet.Error()},
		{name: "TTL", svc: withTTL("300"), want: []string{"300 A [192.0.2.1]"}},
		{name: "TTL with a unit", svc: withTTL("5m"), err: "not a number of seconds"},
		{name: "TTL too large", svc: withTTL("2147483648"), err: "not a number of seconds"},
		{name: "an alias", svc: aliased("true", corev1.IPv4Protocol), want: []string{"0 A []"}},
		{name: "an alias for both families", svc: aliased("true", corev1.IPv4Protocol, corev1.IPv6Protocol), want: []string{"0 A []", "0 AAAA []"}},
		{name: "no alias", svc: aliased("false"), want: []string{"60 CNAME [lb.elb.us-east-1.amazonaws.com.]"}},
		{name: "an alias, perhaps", svc: aliased("maybe"), err: "neither true nor false"},
		{name: "no slices", svc: headless("web", host), err: errNotKnownYet.Error()},
		{name: "an empty slice", svc: headless("web", host), slices: []discoveryv1.EndpointSlice{{}}},
		{
			name: "ready endpoints, once each",
			svc:  headless("web", host),
			slices: []discoveryv1.EndpointSlice{
				{Endpoints: []discoveryv1.Endpoint{endpoint("192.0.2.1", new(true)), endpoint("192.0.2.2", new(false))}},
				{Endpoints: []discoveryv1.Endpoint{endpoint("192.0.2.1", new(true)), endpoint("192.0.2.3", nil)}},
				{AddressType: discoveryv1.AddressTypeFQDN, Endpoints: []discoveryv1.Endpoint{endpoint("a.example.net", nil)}},
			},
			want: []string{"60 A [192.0.2.1 192.0.2.3]"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			sets, err := records(tt.svc, tt.slices, []changeset.Name{changeset.MustParseName(host)})
			if tt.err != "" {
				require.ErrorContains(t, err, tt.err)
				return
			}
			require.NoError(t, err)
			var got []string
			for _, set := range sets {
				if listed, _ := route53.Rules(nil).Normalize(set); len(set.Values()) == 0 {
					assert.Equal(t, "Z26RNL4JYFTOTI", listed.Attrs()["route53.AliasTarget.HostedZoneId"])
				}
				got = append(got, fmt.Sprint(set.TTL(), " ", set.Key().Type, " ", set.Values()))
			}
			assert.ElementsMatch(t, tt.want, got)
		})
	}
}
