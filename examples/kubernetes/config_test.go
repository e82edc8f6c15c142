package main

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(args ...string) (config, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return parseFlags(flags, args)
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-backend=route53":                                               "-zone or -domain is required",
		"-owner=a -zone=example.com":                                     "must be route53, rfc2136 or clouddns",
		"-backend=rfc2136 -owner=a -zone=example.com":                    "needs -server and -tsig-key-file",
		"-backend=route53 -owner=a -zone example.com example.org":        "repeat -zone",
		"-backend=route53 -owner=a -domain=a..b":                         `"a..b"`,
		"-backend=route53 -owner=a -domain=b -visibility=both":           "public or private",
		"-backend=route53 -owner=a -domain=b -merge-across-namespaces":   "needs -merge",
		"-backend=route53 -owner=a -domain=b -txt-prefix=p-":             "need -adopt-external-dns",
		"-backend=route53 -owner=a -domain=b -allow=dev.example.com":     "is not a namespace",
		"-backend=route53 -owner=a -domain=b -allow=dev=":                "name",
		"-backend=rfc2136 -owner=a -domain=b -server=s -tsig-key-file=k": "is for Route 53",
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
	_, err := newAccount(t.Context(), config{backend: "rfc2136", server: "127.0.0.1", keyFile: file, zones: []string{"example.com"}})
	require.ErrorContains(t, err, file)
	assert.NotContains(t, err.Error(), secret)
}

func TestAKeyInPlaceOfItsFileIsNotPrinted(t *testing.T) {
	const secret = "c2VjcmV0IHNlY3JldA=="
	for _, text := range []string{secret, "hmac-sha256:key:" + secret, `key "k" { algorithm hmac-sha256; secret "` + secret + `"; };`} {
		_, err := newAccount(t.Context(), config{backend: "rfc2136", server: "127.0.0.1", keyFile: text, zones: []string{"example.com"}})
		require.ErrorIs(t, err, os.ErrNotExist)
		require.ErrorContains(t, err, "-tsig-key-file")
		assert.NotContains(t, err.Error(), secret)
	}
}
