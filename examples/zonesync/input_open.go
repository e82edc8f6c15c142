package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/gcloud"
)

const (
	stdinName = "-"
	// headSize is how much of a file is looked at to tell its kind.
	headSize = 16 << 10
	// minSecretLength keeps errors from hiding a short word that happens to be base64.
	minSecretLength = 12
)

// open returns a FILE, and its name for messages.
func open(path string, stdin io.Reader) (r io.ReadCloser, name string, err error) {
	if path == stdinName {
		return io.NopCloser(stdin), "<stdin>", nil
	}
	r, err = os.Open(path)
	if err != nil && len(path) >= minSecretLength && target.MayBeSecret(path) {
		err = errors.New("an argument names no file, and is not shown as it may be a secret")
	}
	return r, path, err
}

// A form is a kind of file.
type form int

const (
	zoneText form = iota
	route53JSON
	octoDNSYAML
	gcloudListing
)

// sniff tells a file's form from its name and its start.
func sniff(zone changeset.Name, path, name string, r io.Reader) (file zonefile.File, kind form, err error) {
	r = zonefile.UTF8(r)
	head, err := io.ReadAll(io.LimitReader(r, headSize))
	if err != nil {
		return file, kind, err
	}
	file = zonefile.File{Name: name, Reader: bytes.NewReader(head)}
	if len(head) == headSize {
		file.Reader = io.MultiReader(file.Reader, r)
	}
	text := strings.TrimSpace(string(head))
	looksJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case gcloud.IsListing(head):
		kind = gcloudListing
	case extension == ".yaml" || extension == ".yml":
		dir := filepath.Dir(path)
		if split, _ := changeset.ParseName(filepath.Base(dir)); split == zone && strings.HasSuffix(dir, ".") {
			dir = filepath.Dir(dir)
		}
		file.Folder = folder(dir)
		kind = octoDNSYAML
	case extension == ".json" || looksJSON && path == stdinName:
		kind = route53JSON
	case looksJSON:
		err = fmt.Errorf("%s looks like JSON: Route 53's needs a name that ends in .json, and a saved plan needs --plan", name)
	case path != stdinName:
		file.Folder = folder(filepath.Dir(path))
	}
	if target.MayBeKeyFile(text) {
		// A parser's errors would quote the secret.
		err = fmt.Errorf("%s is a TSIG key, not records; give it to --tsig-key", name)
	}
	return file, kind, err
}

// A folder is where a file's includes may read. No link leads out of it, and it
// refuses the keys that are often kept beside zone files.
type folder string

func (f folder) Stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // it is only read
	return root.Stat(name)
}

func (f folder) Open(name string) (fs.File, error) {
	file, err := os.OpenInRoot(string(f), name)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(zonefile.UTF8(io.NewSectionReader(file, 0, headSize)))
	if err == nil && target.MayBeKeyFile(string(head)) {
		err = errors.New("it is a TSIG key, not records")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
