package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// StandardInput is the name of the file that the path - stands for.
const StandardInput = "(standard input)"

// Loader reads files, folders and standard input. A file that is named twice is read once, and gives the same File.
type Loader struct {
	Stdin io.Reader
	// Exclude has patterns for what to pass over in a folder. One matches a name, or the end of a path.
	Exclude []string

	read map[string]*File
}

// Load returns the files at some paths, in order. In a folder it takes every .yaml, .yml and .json file at any depth,
// apart from hidden ones. Files of other tools come back as Other, and empty.
func (l *Loader) Load(paths ...string) ([]*File, error) {
	for _, pattern := range l.Exclude {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("cannot exclude %q: %w", pattern, err)
		}
	}
	w := &walk{exclude: l.Exclude, seen: map[string]bool{}}
	for _, name := range paths {
		w.add(name, true)
	}
	if l.read == nil {
		l.read = map[string]*File{}
	}
	files := make([]*File, len(w.sources))
	inParallel(len(files), func(i int) {
		if files[i] = l.read[w.sources[i].identity]; files[i] == nil {
			files[i] = l.load(w.sources[i])
		}
	})
	for i, file := range files {
		l.read[w.sources[i].identity] = file
	}
	return files, nil
}

type source struct {
	name string
	// identity is the same for all names of a file.
	identity string
	named    bool
	err      error
}

type walk struct {
	exclude []string
	seen    map[string]bool
	sources []source
}

func (w *walk) add(name string, named bool) {
	s := source{name: name, identity: name, named: named}
	var info fs.FileInfo
	if name != "-" {
		info, s.err = os.Stat(name)
		if absolute, err := filepath.Abs(name); err == nil {
			if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
				s.identity = resolved
			}
		}
	}
	isDir := info != nil && info.IsDir()
	wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) && (info == nil || info.Mode().IsRegular())
	if w.seen[s.identity] || (!named && !isDir && !wanted) {
		return
	}
	w.seen[s.identity] = true
	if isDir {
		var entries []fs.DirEntry
		entries, s.err = os.ReadDir(name)
		for _, entry := range entries {
			if inner := filepath.Join(name, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && !w.excluded(inner) {
				w.add(inner, false)
			}
		}
	}
	if !isDir || s.err != nil {
		w.sources = append(w.sources, s)
	}
}

func (w *walk) excluded(name string) bool {
	for rest, more := filepath.ToSlash(name), true; more; _, rest, more = strings.Cut(rest, "/") {
		if slices.ContainsFunc(w.exclude, func(pattern string) bool {
			matched, _ := path.Match(path.Clean(filepath.ToSlash(pattern)), rest) // Load has checked the pattern
			return matched
		}) {
			return true
		}
	}
	return false
}

func (l *Loader) load(s source) *File {
	name := s.name
	if name == "-" {
		name = StandardInput
	}
	data, problem := l.content(s)
	if problem != nil {
		problem.File = name
		return &File{Name: name, Problems: []*Problem{problem}}
	}
	file := Read(name, data)
	if file.Objects = slices.DeleteFunc(file.Objects, forTools); len(file.Objects) == 0 && len(file.Problems) == 0 {
		file.Other = true
	}
	if file.Other {
		// What cannot be read might have been anything. Whoever names such a file should hear of it.
		file.Problems = slices.DeleteFunc(file.Problems, func(p *Problem) bool { return !s.named || p.Cause == CauseSchema })
		file.Other = len(file.Problems) == 0
	}
	return file
}

func (l *Loader) content(s source) ([]byte, *Problem) {
	unread := func(err error) *Problem {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		return problemf(0, CauseUnread, "%v", err)
	}
	if s.err != nil {
		return nil, unread(s.err)
	}
	reader := l.Stdin
	if s.name != "-" {
		file, err := os.Open(s.name)
		if err != nil {
			return nil, unread(err)
		}
		defer file.Close()
		reader = file
	}
	if file, ok := reader.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
			return nil, tooLarge()
		}
	}
	data, err := io.ReadAll(io.LimitReader(reader, MaxFileBytes+1))
	if err != nil {
		return nil, unread(err)
	}
	return data, nil
}

// forTools holds for what has a kind but is never sent to a cluster, such as a kustomization or a kubeconfig.
func forTools(object *Object) bool {
	kind := object.GroupVersionKind()
	_, local := object.Locate("metadata.annotations[config.kubernetes.io/local-config]")
	return (local && object.Unstructured().GetAnnotations()["config.kubernetes.io/local-config"] != "false") ||
		strings.HasSuffix(kind.Group, ".config.k8s.io") || object.APIVersion == "builtin" || (kind.Group == "" && kind.Kind == "Config") ||
		slices.Contains([]string{"skaffold", "kind.x-k8s.io", "kubeadm.k8s.io", "audit.k8s.io", "kpt.dev"}, kind.Group)
}
