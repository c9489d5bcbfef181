package main

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pretendToCompile(_ context.Context, architecture, path string) error {
	return os.WriteFile(path, []byte("code for "+architecture), 0o600)
}

// describe gives each image's platform, user, entry point and files.
func describe(t *testing.T, index v1.ImageIndex) (lines []string) {
	t.Helper()
	must(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	must(t, err)
	for _, descriptor := range manifest.Manifests {
		image, err := index.Image(descriptor.Digest)
		must(t, err)
		config, err := image.ConfigFile()
		must(t, err)
		words := append([]string{descriptor.Platform.String(), config.Config.User}, config.Config.Entrypoint...)
		for files := tar.NewReader(mutate.Extract(image)); ; {
			header, err := files.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
			content, err := io.ReadAll(files)
			must(t, err)
			words = append(words, header.FileInfo().Mode().String(), header.Name, string(content))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

const (
	forAMD = "linux/amd64 65532:65532 /bulkhead -rwxr-xr-x bulkhead code for amd64"
	forARM = "linux/arm64 65532:65532 /bulkhead -rwxr-xr-x bulkhead code for arm64"
)

func TestPush(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // no one's credentials
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	o := options{image: server.Listener.Addr().String() + "/team/bulkhead:1", architectures: "arm64,amd64", push: true, compile: pretendToCompile}
	var first, second strings.Builder
	must(t, errors.Join(o.run(t.Context(), &first), o.run(t.Context(), &second)))
	if first.String() != second.String() {
		t.Errorf("the same binaries gave two images:\n%s%s", &first, &second)
	}

	_, printed, _ := strings.Cut(strings.TrimSpace(first.String()), "--image ")
	reference, err := name.NewDigest(printed)
	must(t, err)
	index, err := remote.Index(reference)
	must(t, err)
	if diff := cmp.Diff([]string{forAMD, forARM}, describe(t, index)); diff != "" {
		t.Error(diff)
	}
}

func TestArchive(t *testing.T) {
	dir := t.TempDir()
	o := options{image: "localhost/bulkhead:dev", archive: filepath.Join(dir, "new", "image.tar"), architectures: "arm64", compile: pretendToCompile}
	must(t, o.run(t.Context(), io.Discard))
	must(t, exec.Command("tar", "-xf", o.archive, "-C", dir).Run())
	outer, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	manifest, err := outer.IndexManifest()
	must(t, err)
	if got := manifest.Manifests[0].Annotations["io.containerd.image.name"]; got != o.image {
		t.Errorf("the image is named %q", got)
	}
	index, err := outer.ImageIndex(manifest.Manifests[0].Digest)
	must(t, err)
	if diff := cmp.Diff([]string{forARM}, describe(t, index)); diff != "" {
		t.Error(diff)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]options{
		"is not an image's name":                   {image: "Not A Name", architectures: "amd64"},
		"bulkhead:1 names no registry":             {image: "bulkhead:1", architectures: "amd64", push: true},
		"localhost/bulkhead:dev names no registry": {image: "localhost/bulkhead:dev", architectures: "amd64", push: true},
		`"x86_64" is not one of amd64, arm64`:      {image: "localhost/bulkhead:dev", architectures: "x86_64"},
		"no architecture":                          {image: "localhost/bulkhead:dev"},
	} {
		if _, _, err := o.validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
