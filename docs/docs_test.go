// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	snippet = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

// files returns the text of the repository's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		data, err := os.ReadFile(path)
		texts[path] = string(data)
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func withoutSpacing(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestSnippetsCompile(t *testing.T) {
	var code strings.Builder
	for _, text := range files(t, ".go") {
		code.WriteString(withoutSpacing(text))
	}
	for page, text := range files(t, ".md") {
		for _, match := range snippet.FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "package main") {
				found := strings.Contains(code.String(), withoutSpacing(match[1]))
				assert.True(t, found, "%s has a snippet that is in no Go file:\n%s", page, match[1])
				continue
			}
			program := filepath.Join(t.TempDir(), "main.go")
			require.NoError(t, os.WriteFile(program, []byte(match[1]), 0o600))
			output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program+".out", program).CombinedOutput()
			require.NoError(t, err, "%s: %s", page, output)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(snippet.ReplaceAllString(text, ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			require.NoError(t, err, page)
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(strings.ToLower(title[1]), " ", "-"))
			}
			assert.Contains(t, anchors, match[2], "%s links to %s", page, target)
		}
	}
}

var errorRow = regexp.MustCompile("(?m)^\\| `(\\w+\\.\\w+)` ")

var exportedError = regexp.MustCompile(`(?m)^(?:var |\t)(Err[A-Z]\w*) +(?:error +)?= |^type ((?:[A-Z]\w*)?Error) struct`)

func TestEveryErrorIsExplained(t *testing.T) {
	var explained, exported []string
	page := files(t, ".md")[filepath.Join("..", "docs", "reference", "errors.md")]
	for _, row := range errorRow.FindAllStringSubmatch(page, -1) {
		explained = append(explained, row[1])
	}
	for path, text := range files(t, ".go") {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "examples") || strings.Contains(path, "internal") {
			continue
		}
		for _, match := range exportedError.FindAllStringSubmatch(text, -1) {
			exported = append(exported, filepath.Base(filepath.Dir(path))+"."+match[1]+match[2])
		}
	}
	require.NotEmpty(t, exported)
	assert.ElementsMatch(t, exported, explained)
}
