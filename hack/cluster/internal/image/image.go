// Package image packs the probe into a container image, without a container engine.
package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Write saves an image whose only file is the executable, as /probe.
func Write(archive, reference, executable string) error {
	// Parsed plainly, "localhost/" would be taken for part of the repository's name.
	tag, err := name.NewTag(reference, name.WithDefaultRegistry(""))
	if err != nil {
		return err
	}
	layer, err := layerOf(executable)
	if err != nil {
		return err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{"/probe"}, User: "65532"},
	})
	if err != nil {
		return err
	}
	if img, err = mutate.AppendLayers(img, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(archive, tag, img)
}

func layerOf(executable string) (v1.Layer, error) {
	content, err := os.ReadFile(executable)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	if err := files.WriteHeader(&tar.Header{Name: "probe", Mode: 0o755, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err = files.Write(content)
	if err := errors.Join(err, files.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
