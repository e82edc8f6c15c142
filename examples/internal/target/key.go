package target

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/rfc2136"
)

// KeyVariable names the environment variable that takes the place of --tsig-key.
const KeyVariable = "ZONESYNC_TSIG_KEY"

const (
	maxKeySize = 64 << 10
	keyAdvice  = "give --tsig-key the name of a key file, or put the key's text in " + KeyVariable
)

// ErrInlineSecret is for a command line of which [HoldsKey] refuses an argument.
var ErrInlineSecret = errors.New("an argument holds a TSIG secret, which other users can see: " + keyAdvice)

// loadKey reads the key at path or, if there is none, from the environment.
func loadKey(path string) (rfc2136.Key, error) {
	source, text := KeyVariable, os.Getenv(KeyVariable)
	if path != "" {
		data, err := readFileAtMost(path, maxKeySize)
		switch {
		case err != nil && MayBeSecret(path):
			return rfc2136.Key{}, errors.New("--tsig-key names no file, and is not shown as it may be a secret: " + keyAdvice)
		case err != nil:
			return rfc2136.Key{}, fmt.Errorf("--tsig-key: %w", err)
		}
		source, text = path, string(data)
	}
	key, err := rfc2136.ParseKey(text)
	if err != nil {
		return key, fmt.Errorf("%s: %w", source, err)
	}
	return key, nil
}

func readFileAtMost(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	return ReadAtMost(f, path, limit)
}

// ReadAtMost reads all of r, and refuses more than limit bytes.
func ReadAtMost(r io.Reader, name string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err == nil && len(data) > limit {
		err = fmt.Errorf("%w: %s is larger than the limit of %d bytes", zonefile.ErrLimit, name, limit)
	}
	return data, err
}

// IsKey reports whether text is a TSIG key, which no message may quote.
func IsKey(text string) bool {
	_, err := rfc2136.ParseKey(text)
	return err == nil
}

// HoldsKey reports whether an argument, or the value in it, is a whole key.
func HoldsKey(arg string) bool {
	_, value, _ := strings.Cut(arg, "=")
	return IsKey(arg) || IsKey(value) || namedSecret.MatchString(arg)
}

// namedSecret is dig's "name:secret", which leaves the algorithm out.
var namedSecret = regexp.MustCompile(`[\w.-]{2}:[A-Za-z0-9+/]{20,}={0,2}$`)

var base64Text = regexp.MustCompile(`^[A-Za-z0-9+/]+$`)

// MayBeSecret reports whether a path that could not be read might be a bare
// secret or a mangled key. It errs towards yes.
func MayBeSecret(path string) bool {
	if _, err := os.Lstat(path); err == nil {
		return false
	}
	path = path[len(filepath.VolumeName(path)):]
	if strings.ContainsAny(path, ":={\"\n") {
		return true
	}
	// Base64 has slashes too, but does not spell a folder that exists.
	if dir := filepath.Dir(path); len(dir) > 1 {
		if _, err := os.Stat(dir); err == nil {
			return false
		}
	}
	for word := range strings.FieldsSeq(path) {
		if base64Text.MatchString(word) && (len(word) >= 16 || len(word) >= 8 && len(word)%4 == 0) {
			return true
		}
	}
	return false
}

var (
	keyBlock = regexp.MustCompile(`(?im)^\s*key(\s+\S+\s*\{|:)`)
	// inlineKey is in a file of environment variables, for one.
	inlineKey   = regexp.MustCompile(`(?i)\bhmac-[a-z0-9]+:[\w.-]+[: ][A-Za-z0-9+/]{8,}`)
	secretField = regexp.MustCompile(`(?i)\bsecret[\s:"]+[A-Za-z0-9+/]{8,}`)
)

// MayBeKeyFile reports whether a file's text has a secret, even one that is of no use as a key.
func MayBeKeyFile(text string) bool {
	text = strings.TrimSpace(text)
	isOneWord := len(strings.Fields(text)) == 1
	isBareSecret := len(text) >= 16 && base64Text.MatchString(strings.TrimRight(text, "="))
	hasKeyBlock := keyBlock.MatchString(text) && secretField.MatchString(text)
	return IsKey(text) || hasKeyBlock || inlineKey.MatchString(text) || isOneWord && (isBareSecret || namedSecret.MatchString(text))
}
