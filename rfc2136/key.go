package rfc2136

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// A Key is a TSIG key. No way of printing or marshalling it shows the secret.
// The zero Key is no key.
type Key struct {
	name, algorithm changeset.Name
	// newMAC closes over the secret, out of reach of fmt and of reflection.
	newMAC  func() hash.Hash
	macSize int
}

const algorithms = "hmac-sha1, hmac-sha224, hmac-sha256, hmac-sha384 or hmac-sha512"

func hashFor(algorithm string) func() hash.Hash {
	switch algorithm {
	case "hmac-sha1":
		return sha1.New
	case "hmac-sha224":
		return sha256.New224
	case "hmac-sha256":
		return sha256.New
	case "hmac-sha384":
		return sha512.New384
	case "hmac-sha512":
		return sha512.New
	}
	return nil
}

// The errors below quote no input that could be a secret in the wrong place.
var looksLikeAlgorithm = regexp.MustCompile(`^(hmac-[a-z0-9.-]{1,24}|md5|sha\d{1,3})$`)

// NewKey makes a key from its name, its algorithm (hmac-sha1, hmac-sha224,
// hmac-sha256, hmac-sha384 or hmac-sha512) and its secret in base64. The name
// and the algorithm may be in any case.
func NewKey(name, algorithm, secret string) (Key, error) {
	algorithm = strings.TrimSuffix(strings.ToLower(algorithm), ".")
	newHash := hashFor(algorithm)
	keyName, nameErr := changeset.ParseName(name)
	raw, secretErr := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(secret), ""))
	switch {
	case newHash == nil && looksLikeAlgorithm.MatchString(algorithm):
		return Key{}, fmt.Errorf("the key's algorithm %s is not supported: use %s", algorithm, algorithms)
	case newHash == nil:
		return Key{}, fmt.Errorf("the key's algorithm is missing or unknown: use %s", algorithms)
	case nameErr != nil:
		return Key{}, errors.New("the key's name is missing or not a domain name")
	case secretErr != nil || len(raw) == 0:
		return Key{}, errors.New("the key's secret is missing or not base64")
	}
	return Key{
		name:      keyName,
		algorithm: changeset.MustParseName(algorithm),
		newMAC:    func() hash.Hash { return hmac.New(newHash, raw) },
		macSize:   newHash().Size(),
	}, nil
}

// keyToken matches a comment, a quoted string or a word. "//" starts a comment
// only before a space or at the start of a line, since base64 can contain it.
var keyToken = regexp.MustCompile(`(?m)#.*|^\s*//.*|//\s.*|(?s:/\*.*?\*/)|"([^"]*)"|'([^']*)'|([^\s{};"']+)`)

// dnssecKeyFile matches both files of a pair: the private one, which lacks the key's name, and its KEY record.
var dnssecKeyFile = regexp.MustCompile(`(?m)^Private-key-format:|\sIN\s+(DNS)?KEY\s+\d+\s`)

// ParseKey reads one key as BIND's tsig-keygen prints it, as a key block of
// Knot's configuration, as nsupdate's "key algorithm:name secret", or as "algorithm:name:secret".
func ParseKey(text string) (Key, error) {
	plain, err := io.ReadAll(zonefile.UTF8(strings.NewReader(text)))
	if err != nil {
		return Key{}, errors.New("the key is not text")
	}
	if dnssecKeyFile.Match(plain) {
		return Key{}, errors.New("this is a key file from dnssec-keygen: if it is for TSIG, write its algorithm, name and secret " +
			"as algorithm:name:secret, or else make a key with tsig-keygen")
	}
	var words []string
	for _, match := range keyToken.FindAllStringSubmatch(string(plain), -1) {
		if word := match[1] + match[2] + match[3]; word != "" && word != "-" {
			words = append(words, word)
		}
	}
	if len(words) == 1 && strings.Count(words[0], ":") == 2 {
		parts := strings.Split(words[0], ":")
		return NewKey(parts[1], parts[0], parts[2])
	}
	if len(words) == 3 && strings.EqualFold(words[0], "key") && strings.Contains(words[1], ":") {
		algorithm, name, _ := strings.Cut(words[1], ":")
		return NewKey(name, algorithm, words[2])
	}
	return keyOfBlock(words)
}

func keyOfBlock(words []string) (Key, error) {
	fields := map[string]string{}
	for i := 0; i+1 < len(words); i++ {
		field := keyField(words[i])
		if field == "" {
			continue
		}
		if fields[field] != "" {
			return Key{}, errors.New("there are several keys, and one is needed")
		}
		i++
		fields[field] = words[i]
	}
	if len(fields) == 0 {
		return Key{}, errors.New("not a TSIG key: use what tsig-keygen prints, a Knot key block, or algorithm:name:secret")
	}
	return NewKey(fields["name"], fields["algorithm"], fields["secret"])
}

// keyField returns the field that a word of BIND's or Knot's introduces, or "".
func keyField(word string) string {
	switch strings.ToLower(word) {
	case "key", "id:":
		return "name"
	case "algorithm", "algorithm:":
		return "algorithm"
	case "secret", "secret:":
		return "secret"
	}
	return ""
}

// String returns the key's name and algorithm.
func (k Key) String() string {
	if k.isZero() {
		return "no key"
	}
	return fmt.Sprintf("%s (%s)", k.name, strings.TrimSuffix(k.algorithm.String(), "."))
}

func (k Key) isZero() bool { return k.newMAC == nil }
