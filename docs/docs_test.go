// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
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

func TestSnippetsCompileAndProgramsRun(t *testing.T) {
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
			requireWrites(t, page, match[1])
		}
	}
}

func TestTheHelmValuesAreThoseOfTheFile(t *testing.T) {
	values := files(t, ".yaml")[filepath.Join("..", "examples", "webhook", "values.yaml")]
	assert.Contains(t, files(t, ".md")[filepath.Join("..", "docs", "reference", "webhook.md")], "```yaml\n"+values+"```")
}

// requireWrites runs a program of the manual against a simulated AWS account.
func requireWrites(t *testing.T, page, source string) {
	account := route53test.New(nil)
	zoneID := account.CreateZone("example.com", nil)
	before := len(account.Sets(zoneID))
	server := httptest.NewServer(account)
	defer server.Close()

	dir := t.TempDir()
	program, absent := filepath.Join(dir, "main.go"), filepath.Join(dir, "absent")
	require.NoError(t, os.WriteFile(program, []byte(source), 0o600))
	run := exec.CommandContext(t.Context(), "go", "run", program)
	run.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AWS_") }),
		"AWS_ENDPOINT_URL="+server.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+absent, "AWS_SHARED_CREDENTIALS_FILE="+absent)
	output, err := run.CombinedOutput()
	require.NoError(t, err, "%s: %s", page, output)
	assert.Greater(t, len(account.Sets(zoneID)), before, "%s: %s", page, output)
}

// The tests beside these files open them. This one keeps them what a release wrote.
func TestNoStoredFixtureIsEdited(t *testing.T) {
	for path, sum := range map[string]string{
		"changeset/testdata/v1/markers.zone":    "67f12d9b78552df1",
		"changeset/testdata/v1/plan.json":       "58637601b9a8f0ba",
		"changeset/testdata/v2/held.json":       "e30ddc64a6aeb50d",
		"changeset/testdata/v2/plan.json":       "6672bd36f35a8a07",
		"changeset/testdata/v2/markers.zone":    "3bbc68f9363c092b",
		"changeset/testdata/v3/plan.json":       "ff96e8f34569eaa3",
		"provider/account/testdata/v1/run.json": "bf55d1a011040c73",
		"provider/testdata/v1/journal.json":     "354506c66af30c8e",
		"provider/testdata/v2/journal.json":     "fdf1b888705001f2",
	} {
		data, err := os.ReadFile(filepath.Join("..", path))
		require.NoError(t, err)
		assert.Equal(t, sum, fmt.Sprintf("%.8x", sha256.Sum256(data)), path)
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
				anchors = append(anchors, strings.NewReplacer(" ", "-", "'", "").Replace(strings.ToLower(title[1])))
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
