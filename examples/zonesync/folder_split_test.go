package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPruneNeedsEveryPartOfTheZoneThatAFileComesFrom(t *testing.T) {
	split := fileTexts{
		"a.example.yaml": yamlHost("www"), "a.example./api.yaml": yamlHost("api"), "a.example./mail.yaml": yamlHost("mail"),
		"whole.example.yaml": yamlHost("www"), "shared/mx.yaml": yamlHost("mx"), "shared/other.yaml": yamlHost("other"),
		"shared.yaml": yamlHost("www"), "dns.yaml": yamlHost("www"), "dns-operator/deploy.yaml": "", "store/bin/README": "",
		"store/e.example.yaml": yamlHost("www"), "store/e.example./api.yaml": yamlHost("api"),
		"store/d.example.yaml": yamlHost("www"), "store/parts/api.yaml": yamlHost("api"),
	}
	for name, c := range map[string]struct {
		links   map[string]string
		operand string
		lacks   string
	}{
		"a link to the file alone":           {map[string]string{"b.example.yaml": "a.example.yaml"}, "b.example.yaml", "api.yaml"},
		"a link to the folder alone":         {map[string]string{"b.example.": "a.example."}, "b.example.", "a.example.yaml"},
		"a link to one part":                 {map[string]string{"b.example./api.yaml": "../a.example./api.yaml"}, "b.example.", "mail.yaml"},
		"a link to a link":                   {map[string]string{"b.example.yaml": "shared/b", "shared/b": "../a.example.yaml"}, "b.example.yaml", "api.yaml"},
		"a link to a linked folder":          {map[string]string{"b.example.": "store/d.example.", "store/d.example.": "parts"}, "b.example.", "d.example.yaml"},
		"another zone's file":                {nil, "a.example.yaml", "api.yaml"},
		"a link that climbs out of a link":   {map[string]string{"b.example.yaml": "here/../e.example.yaml", "here": "store/bin"}, "b.example.yaml", "api.yaml"},
		"a file that is named after no zone": {nil, "dns.yaml", ""},
		"links to both":                      {map[string]string{"b.example.yaml": "a.example.yaml", "b.example.": "a.example."}, "b.example.", ""},
		"a link to a whole zone":             {map[string]string{"b.example.yaml": "whole.example.yaml"}, "b.example.yaml", ""},
		"a link to a shared file":            {map[string]string{"b.example./mx.yaml": "../shared/mx.yaml"}, "b.example.", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir, s := folderOf(t, split), site{t: t}
			for link, target := range c.links {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o700))
				require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
			}
			status, said := 0, []string(nil)
			if c.lacks != "" {
				status, said = 1, []string{c.lacks + " seems to be another part"}
			}
			s.run("check --zone b.example", filepath.Join(dir, c.operand)).is(t, 0)
			s.run("check --prune --zone b.example", filepath.Join(dir, c.operand)).is(t, status, said...)
			if c.links != nil {
				s.run("check --prune", dir).is(t, status, said...)
			}
		})
	}
}

func TestAPartIsFoundFromALinkedWorkingDirectory(t *testing.T) {
	dir := folderOf(t, fileTexts{"real/a.example.yaml": yamlHost("www"), "real/a.example./api.yaml": yamlHost("api"), "real/bin/README": ""})
	require.NoError(t, os.Symlink("real/bin", filepath.Join(dir, "here")))
	t.Chdir(filepath.Join(dir, "here"))
	site{t: t}.run("check --prune --zone a.example ../a.example.yaml").is(t, 1, "api.yaml seems to be another part")
}

func TestAConfigFileBesideAFolderOfItsNameSplitsNoZone(t *testing.T) {
	dir := folderOf(t, fileTexts{"config.yaml": "providers: {}", "config/a.example.yaml": yamlHost("www"), "config/b.example.yaml": yamlHost("www")})
	site{t: t}.run("check --prune", filepath.Join(dir, "config")).is(t, 0)
}
