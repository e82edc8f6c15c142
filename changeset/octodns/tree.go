package octodns

// Files are read as trees of nodes, with their text, style and line. Decoding them into Go's types would
// follow YAML 1.2, where octoDNS follows 1.1, and would expand every anchor.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// A source is a file. Dir is where it is in folder.
type source struct {
	name   string
	folder fs.FS
	dir    string
	// isBlank says that it has only white space.
	isBlank bool
}

type node struct {
	*yaml.Node
	file *source
}

// A fault is the error of every function here.
type fault struct{ zonefile.Problem }

func (f *fault) Error() string { return f.String() }

func (n node) problem(err error) zonefile.Problem {
	return zonefile.Problem{File: n.file.name, Line: max(n.Line, 1), Err: err}
}

func (n node) errorf(format string, args ...any) error {
	return &fault{n.problem(fmt.Errorf(format, args...))}
}

func startOf(file zonefile.File) node { return node{&yaml.Node{}, &source{name: file.Name}} }

// A loader follows anchors, merges and includes, within a limit on what they expand to.
type loader struct {
	zone                  changeset.Name
	limit, read, expanded int64
	included              map[string]node
	merged                map[*yaml.Node]mapping
	merging               map[*yaml.Node]bool
}

func newLoader(zone changeset.Name, limit int64) *loader {
	return &loader{zone: zone, limit: min(limit, math.MaxInt64-1), included: map[string]node{}, merged: map[*yaml.Node]mapping{}, merging: map[*yaml.Node]bool{}}
}

func (l *loader) load(file zonefile.File) (node, error) {
	from := &source{name: file.Name, folder: file.Folder, dir: "."}
	dir := filepath.Base(filepath.Dir(file.Name))
	if name, err := changeset.ParseName(dir); err == nil && name == l.zone && strings.HasSuffix(dir, ".") {
		from.dir = dir
	}
	if file.Reader == nil {
		return node{}, startOf(file).errorf("no reader")
	}
	return l.parse(from, file.Reader)
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (l *loader) parse(from *source, r io.Reader) (node, error) {
	root := node{&yaml.Node{Kind: yaml.ScalarNode}, from}
	data, err := io.ReadAll(io.LimitReader(zonefile.UTF8(r), l.limit-l.read+1))
	if l.read += int64(len(data)); l.read > l.limit {
		err = fmt.Errorf("%w: the YAML of one zone is over %d bytes", zonefile.ErrLimit, l.limit)
	}
	from.isBlank = len(bytes.TrimSpace(data)) == 0
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); err == nil; {
		var document yaml.Node
		if err = decoder.Decode(&document); err != nil || (node{Node: document.Content[0]}).isNull() {
			continue
		}
		if !root.isNull() {
			return root, node{&document, from}.errorf("a second document starts here, and a zone file has only one")
		}
		root.Node = document.Content[0]
	}
	if errors.Is(err, io.EOF) {
		return root, nil
	}
	if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		return root, node{&yaml.Node{Line: line}, from}.errorf("not valid YAML: %s", match[2])
	}
	return root, node{&yaml.Node{}, from}.errorf("%w", err)
}

// charge counts the text that n stands for, each time that it is used.
func (l *loader) charge(n node, nodes int) error {
	const nodeSize, maxGrowth = 16, 8
	if l.expanded += int64(len(n.Value) + nodes*nodeSize); l.expanded/maxGrowth > l.limit {
		return n.errorf("%w: anchors and includes expand to over %d times the limit on size", zonefile.ErrLimit, maxGrowth)
	}
	return nil
}

// resolve returns what an alias or an include stands for.
func (l *loader) resolve(n node) (_ node, err error) {
	const maxSteps = 16
	for range maxSteps {
		switch {
		case n.Kind == yaml.AliasNode:
			n.Node = n.Alias
		case n.Tag == "!include" && n.Kind == yaml.ScalarNode:
			if n, err = l.include(n); err != nil {
				return n, err
			}
		case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
			return n, n.errorf("the tag %q is not supported here", n.Tag)
		default:
			return n, l.charge(n, 1)
		}
	}
	return n, n.errorf("the includes form a loop")
}

func (l *loader) include(n node) (node, error) {
	name := path.Join(n.file.dir, n.Value)
	if n.file.folder == nil || path.IsAbs(n.Value) || strings.HasPrefix(n.Value, "~") || !fs.ValidPath(name) {
		return n, n.errorf("!include reads only in or below the folder of the zone's file")
	}
	from := &source{name: filepath.Join(filepath.Dir(n.file.name), n.Value), folder: n.file.folder, dir: path.Dir(name)}
	if root, isLoaded := l.included[from.name]; isLoaded {
		return root, nil
	}
	file, err := n.file.folder.Open(name)
	if err != nil {
		return n, n.errorf("!include: %w", err)
	}
	defer file.Close() //nolint:errcheck // it is only read
	root, err := l.parse(from, file)
	if err == nil {
		l.included[from.name] = root
	}
	return root, err
}

// list takes anything but a sequence for a list of one.
func (l *loader) list(n node) ([]node, error) {
	n, err := l.resolve(n)
	if err != nil {
		return nil, err
	}
	if n.Kind != yaml.SequenceNode {
		return []node{n}, nil
	}
	items := make([]node, len(n.Content))
	for i, item := range n.Content {
		if items[i], err = l.resolve(node{item, n.file}); err != nil {
			return nil, err
		}
	}
	return items, nil
}

type entry struct{ key, value node }

// A mapping has each key once. Its keys are resolved, and its values are not.
type mapping []entry

func (m mapping) get(key string) (node, bool) {
	if i := slices.IndexFunc(m, func(e entry) bool { return e.key.Value == key }); i >= 0 {
		return m[i].value, true
	}
	return node{}, false
}

// mapping is told what was expected, for its error.
func (l *loader) mapping(n node, expected string) (mapping, error) {
	const maxDepth = 100
	n, err := l.resolve(n)
	switch {
	case err != nil:
		return nil, err
	case n.Kind != yaml.MappingNode:
		return nil, n.errorf("%s was expected", expected)
	case l.merging[n.Node] || len(l.merging) > maxDepth:
		return nil, n.errorf("the merges form a loop, or are over %d deep", maxDepth)
	}
	entries, isKnown := l.merged[n.Node]
	if !isKnown {
		l.merging[n.Node] = true
		entries, err = l.flatten(n)
		delete(l.merging, n.Node)
	}
	if err != nil {
		return nil, err
	}
	if n.Anchor != "" || n.file.isIncludedIn(l) {
		l.merged[n.Node] = entries
	}
	return entries, l.charge(n, len(entries))
}

func (s *source) isIncludedIn(l *loader) bool { return l.included[s.name].Node != nil }

func (l *loader) flatten(n node) (mapping, error) {
	var own, merged mapping
	lines := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, err := l.resolve(node{n.Content[i], n.file})
		if err != nil {
			return nil, err
		}
		if key.Kind != yaml.ScalarNode {
			return nil, key.errorf("a key must be a name or a word")
		}
		if line, isRepeated := lines[key.identity()]; isRepeated {
			return nil, key.errorf("to YAML, the key %q is the same as that of line %d, which octoDNS would drop: join the two, or quote numbers that differ", key.Value, line)
		}
		lines[key.identity()] = key.Line
		if value := (node{n.Content[i+1], n.file}); key.Value != "<<" || !key.isPlain() {
			own = append(own, entry{key, value})
		} else if merged, err = l.merge(key, value, lines); err != nil {
			return nil, err
		}
	}
	return append(own, slices.DeleteFunc(merged, func(e entry) bool { return lines[e.key.identity()] > 0 })...), nil
}

// merge returns the entries after a "<<", of which the first with each key wins. Above has the
// lines of the keys that come before it.
func (l *loader) merge(at, value node, above map[string]int) (merged mapping, err error) {
	maps, err := l.list(value)
	isTaken := map[string]bool{}
	for _, m := range maps {
		entries, bad := l.mapping(m, "a map to merge")
		if bad != nil {
			return nil, bad
		}
		for _, e := range entries {
			id := e.key.identity()
			if above[id] > 0 {
				return nil, at.errorf("octoDNS lets this merge override the %q of line %d, against YAML's rule: put the merge first, or delete that line", e.key.Value, above[id])
			}
			if !isTaken[id] {
				isTaken[id], merged = true, append(merged, e)
			}
		}
	}
	return merged, err
}
