package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"regexp"

	"bulkhead.dev/bulkhead/charts"
)

// file has no time or owner, so that the same files give the same archive.
type file struct {
	name       string
	content    []byte
	executable bool
}

var chartVersion = regexp.MustCompile(`(?m)^version: .*$`)

func chartFiles(version string) ([]file, error) {
	var files []file
	err := fs.WalkDir(charts.Files, "bulkhead", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := charts.Files.ReadFile(path)
		if path == "bulkhead/Chart.yaml" {
			content = chartVersion.ReplaceAllLiteral(content, []byte("version: "+version+"\nappVersion: v"+version))
		}
		files = append(files, file{name: path, content: content})
		return err
	})
	return files, err
}

func tarball(files []file) ([]byte, error) {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: 0o644, Size: int64(len(f.content))}
		if f.executable {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return buffer.Bytes(), err
}

func zipped(files []file) ([]byte, error) {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, f := range files {
		entry, err := archive.Create(f.name)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
