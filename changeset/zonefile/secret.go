package zonefile

// People give a key file or a file of environment variables by mistake, and messages end up
// in public logs.

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// minSecretLength is that of six bytes in base64.
const minSecretLength = 8

var (
	base64Word = regexp.MustCompile(`[A-Za-z0-9+/_-]{8,}=*`)
	uuid       = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// withoutSecrets hides, in the text of an error about line, each word of it that may be a secret.
func withoutSecrets(err error, line string) error {
	// A message may have a word in another case, or only its start.
	start := func(word string) string { return strings.ToLower(word[:minSecretLength]) }
	var starts []string
	for _, word := range base64Word.FindAllString(line, -1) {
		if mayBeSecret(word) {
			starts = append(starts, start(word))
		}
	}
	text := base64Word.ReplaceAllStringFunc(err.Error(), func(word string) string {
		if slices.Contains(starts, start(word)) {
			return "(hidden, as it may be a secret)"
		}
		return word
	})
	if text == err.Error() {
		return err
	}
	if errors.Is(err, ErrAmbiguous) {
		return ambiguous("%s", text)
	}
	return errors.New(text)
}

// mayBeSecret passes over the words that people make up, which are short or of one kind of character.
func mayBeSecret(word string) bool {
	kinds := 0
	for _, kind := range []string{"abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789+"} {
		if strings.ContainsAny(word[1:], kind) {
			kinds++
		}
	}
	if !strings.ContainsAny(word, "-_") {
		return kinds == 3 || kinds == 2 && (len(word) >= 16 || strings.HasSuffix(word, "="))
	}
	// Long host names have dashes and digits too.
	parts := strings.FieldsFunc(word, func(r rune) bool { return r == '-' || r == '_' })
	return kinds == 3 && len(word) >= 16 || uuid.MatchString(word) ||
		slices.ContainsFunc(parts, func(part string) bool { return len(part) >= minSecretLength && mayBeSecret(part) })
}
