// Package oci packs the bulkhead binary as a container image, without a container engine.
package oci

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Binary is a static build of bulkhead for Linux.
type Binary struct{ Architecture, Path string }

// Pack returns an image for each binary, which is its only file. The same binaries give the same digest. Compressing
// takes seconds, and pays only if the image leaves the machine.
func Pack(binaries []Binary, compress bool) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, binary := range binaries {
		layer, err := layerOf(binary.Path, compress)
		if err != nil {
			return nil, err
		}
		config := &v1.ConfigFile{
			OS:           "linux",
			Architecture: binary.Architecture,
			RootFS:       v1.RootFS{Type: "layers"},
			// The user is a number, so that kubelet can tell that it is not root.
			Config: v1.Config{Entrypoint: []string{"/bulkhead"}, User: "65532:65532"},
		}
		image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
		if err != nil {
			return nil, err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return index, nil
}

func layerOf(executable string, compress bool) (v1.Layer, error) {
	content, err := os.ReadFile(executable)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	if err := files.WriteHeader(&tar.Header{Name: "bulkhead", Mode: 0o755, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err = files.Write(content)
	if err := errors.Join(err, files.Close()); err != nil {
		return nil, err
	}
	if !compress {
		return static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer), nil
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching, tarball.WithMediaType(types.OCILayer), tarball.WithCompressionLevel(6))
}

// WriteArchive saves the images under a name, as a tar of an OCI layout. The file is complete or as it was.
func WriteArchive(path, reference string, index v1.ImageIndex) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	named := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{
		Annotations: map[string]string{"io.containerd.image.name": reference, "org.opencontainers.image.ref.name": reference},
	}})
	dir, err := layout.Write(filepath.Join(scratch, "layout"), named)
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(scratch, "archive"))
	if err != nil {
		return err
	}
	files := tar.NewWriter(file)
	if err := errors.Join(files.AddFS(os.DirFS(string(dir))), files.Close(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
