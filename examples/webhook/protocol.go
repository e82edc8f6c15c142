package main

// These are the JSON forms of external-dns' webhook protocol, version 1. Its own types
// would bring in Kubernetes.

// mediaType must be spelled exactly so.
const mediaType = "application/external.dns.webhook+json;version=1"

type domainFilter struct {
	Include []string `json:"include"`
}

// An endpoint is a record set. A TTL of 0 means that any will do.
type endpoint struct {
	Name       string            `json:"dnsName"`
	Targets    []string          `json:"targets,omitempty"`
	Type       string            `json:"recordType"`
	SetID      string            `json:"setIdentifier,omitempty"`
	TTL        int64             `json:"recordTTL,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Properties []property        `json:"providerSpecific,omitempty"`
}

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// changes has each list's records first, and then their registry TXTs in the same order.
type changes struct {
	Create    []endpoint `json:"create"`
	UpdateOld []endpoint `json:"updateOld"`
	UpdateNew []endpoint `json:"updateNew"`
	Delete    []endpoint `json:"delete"`
}

// ownedRecord returns the name of the record that a registry TXT is for, or "" if e is none.
func (e endpoint) ownedRecord() string {
	if e.Type != "TXT" {
		return ""
	}
	return e.Labels["ownedRecord"]
}

func (e endpoint) property(name string) string {
	for _, p := range e.Properties {
		if p.Name == name {
			return p.Value
		}
	}
	return ""
}

func (e endpoint) String() string {
	if e.SetID != "" {
		return e.Name + " " + e.Type + " " + e.SetID
	}
	return e.Name + " " + e.Type
}
