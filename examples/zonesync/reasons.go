package main

import (
	"fmt"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// keysByReason gathers keys so that each reason takes one line, however many
// keys share it.
type keysByReason struct {
	reasons []string
	keys    map[string][]changeset.Key
}

func (k *keysByReason) add(key changeset.Key, reason string) {
	if k.keys == nil {
		k.keys = map[string][]changeset.Key{}
	}
	if k.keys[reason] == nil {
		k.reasons = append(k.reasons, reason)
	}
	k.keys[reason] = append(k.keys[reason], key)
}

func (k *keysByReason) lines() []string {
	const named = 3
	var lines []string
	for _, reason := range k.reasons {
		keys := k.keys[reason]
		var names []string
		for _, key := range keys[:min(len(keys), named)] {
			names = append(names, key.String())
		}
		line := strings.Join(names, ", ")
		if len(keys) > named {
			line += fmt.Sprintf(" and %d more", len(keys)-named)
		}
		lines = append(lines, line+": "+reason)
	}
	return lines
}

func (k *keysByReason) addAll(other keysByReason) {
	for _, reason := range other.reasons {
		for _, key := range other.keys[reason] {
			k.add(key, reason)
		}
	}
}
