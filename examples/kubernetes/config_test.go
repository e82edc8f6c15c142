package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(args ...string) (config, error) {
	return parseFlags(flag.NewFlagSet("", flag.ContinueOnError), args)
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-backend=route53 -zone=example.com":                      "-owner and -zone are required",
		"-backend=route53 -owner=a":                               "-owner and -zone are required",
		"-owner=a -zone=example.com":                              "must be route53 or rfc2136",
		"-backend=rfc2136 -owner=a -zone=example.com":             "needs -server and -tsig-key-file",
		"-backend=route53 -owner=a -zone example.com example.org": "repeat -zone",
	} {
		t.Run(args, func(t *testing.T) {
			_, err := parse(strings.Fields(args)...)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestBadKeyIsNotPrinted(t *testing.T) {
	const secret = "c2VjcmV0IHNlY3JldA"
	file := filepath.Join(t.TempDir(), "tsig.key")
	require.NoError(t, os.WriteFile(file, []byte(secret), 0o600))
	_, err := openZones(t.Context(), config{backend: "rfc2136", server: "127.0.0.1", keyFile: file, zones: []string{"example.com"}}, nil)
	require.ErrorContains(t, err, file)
	assert.NotContains(t, err.Error(), secret)
}
