package zonefile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxIncludeDepth = 16
	// maxIncludes stops files that each include the next one twice.
	maxIncludes = 10_000
)

var errNoFolder = errors.New("$INCLUDE is not allowed, as this input has no folder to read from: " +
	"put the other file's lines here, or have named-compilezone join the files")

// includes is what a parser knows of the files that it has included.
type includes struct {
	// open has the paths in the folder of those that are being read, outermost first.
	open  []string
	count int
}

// include runs "$INCLUDE file [origin]". As in BIND, the origin and the owner go back
// to what they were afterwards, and the TTL does not.
func (p *parser) include(args string) error {
	if p.file.Folder == nil {
		return errNoFolder
	}
	name, rest := cutFileName(args)
	origin, extra := cutWord(rest)
	if name == "" || extra != "" {
		return errors.New("$INCLUDE takes a file, and perhaps an origin")
	}
	outer := p.place
	defer func() { p.place = outer }()
	if origin != "" {
		if err := p.setOrigin(origin); err != nil {
			return err
		}
	}
	inFolder, err := p.findIncluded(name)
	if err == nil {
		err = p.readIncluded(inFolder)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path is not quoted
	}
	if err != nil {
		return fmt.Errorf("$INCLUDE %.200q: %w", name, err)
	}
	return nil
}

// cutFileName is cutWord for a word that may be in quotes.
func cutFileName(text string) (name, rest string) {
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		name, rest, _ = strings.Cut(quoted, `"`)
		return name, strings.TrimLeft(rest, " ")
	}
	name, rest = cutWord(text)
	return strings.ReplaceAll(name, `\ `, " "), rest
}

// findIncluded starts a relative name at the first file's folder, as BIND does when it
// runs there. If nothing is there it starts beside the including file, as Knot does.
func (p *parser) findIncluded(name string) (string, error) {
	found, err := p.findFrom(".", name)
	if err == nil || len(p.includes.open) == 0 {
		return found, err
	}
	including := p.includes.open[len(p.includes.open)-1]
	return p.findFrom(path.Dir(including), name)
}

// findFrom returns the path in the folder that name has, when it is read in dir.
func (p *parser) findFrom(dir, name string) (string, error) {
	folder, err := filepath.Abs(filepath.Dir(p.file.Name))
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(folder, dir, name)
	}
	relative, err := filepath.Rel(folder, name)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("it is not in or below the folder of %s", printable(p.file.Name))
	}
	relative = filepath.ToSlash(relative)
	// Opening a pipe would block.
	info, err := fs.Stat(p.file.Folder, relative)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	return relative, err
}

func (p *parser) readIncluded(inFolder string) error {
	in := &p.includes
	switch {
	case inFolder == filepath.Base(p.file.Name) || slices.Contains(in.open, inFolder):
		return errors.New("it is being read already, so this is a loop")
	case len(in.open) == maxIncludeDepth:
		return fmt.Errorf("%w: files are nested more than %d deep", ErrLimit, maxIncludeDepth)
	case in.count == maxIncludes:
		return fmt.Errorf("%w: more than %d files are included", ErrLimit, maxIncludes)
	}
	f, err := p.file.Folder.Open(inFolder)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // it was only read
	in.count++
	in.open = append(in.open, inFolder)
	p.at = p.out.addFile(filepath.Join(filepath.Dir(p.file.Name), inFolder))
	if !p.readLines(f) { // it may rightly have nothing but a $TTL
		p.noteEmpty()
	}
	in.open = in.open[:len(in.open)-1]
	return nil
}
