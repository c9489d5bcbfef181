// Command image builds Bulkhead's container image, as an archive or pushed to a registry. Run it with make image.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"bulkhead.dev/bulkhead/hack/image/oci"
)

var architectures = []string{"amd64", "arm64"}

type options struct {
	image, archive, architectures string
	push                          bool
	// compile writes the binary for an architecture to a path.
	compile func(ctx context.Context, architecture, path string) error
}

func main() {
	o := options{compile: compile}
	flag.StringVar(&o.image, "image", "localhost/bulkhead:dev", "the image's name, with its registry")
	flag.StringVar(&o.archive, "archive", "bin/bulkhead-image.tar", "where to save the image, unless it is pushed")
	flag.StringVar(&o.architectures, "arch", strings.Join(architectures, ","), "the architectures, with commas")
	flag.BoolVar(&o.push, "push", false, "push the image, with the credentials that docker login or podman login saved")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context, out io.Writer) error {
	tag, wanted, err := o.validate()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bulkhead-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var binaries []oci.Binary
	for _, architecture := range wanted {
		fmt.Fprintf(out, "Building bulkhead for linux/%s.\n", architecture)
		binary := oci.Binary{Architecture: architecture, Path: filepath.Join(dir, architecture)}
		if err := o.compile(ctx, architecture, binary.Path); err != nil {
			return fmt.Errorf("build for %s: %w", architecture, err)
		}
		binaries = append(binaries, binary)
	}
	index, err := oci.Pack(binaries, true)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if !o.push {
		if err := oci.WriteArchive(o.archive, tag.Name(), index); err != nil {
			return err
		}
		fmt.Fprintf(out, "Saved %s in %s. Load it on each node, then: bulkhead install --image %[1]s\n", tag.Name(), o.archive)
		return nil
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", tag.Name(), err)
	}
	fmt.Fprintf(out, "Pushed. Next: bulkhead install --image %s@%s\n", tag.Name(), digest)
	return nil
}

func (o options) validate() (name.Tag, []string, error) {
	// With no default, a name that lacks a registry cannot send the image to someone else's.
	tag, err := name.NewTag(o.image, name.WithDefaultRegistry(""))
	switch {
	case err != nil:
		return tag, nil, fmt.Errorf("%q is not an image's name: %w", o.image, err)
	case o.push && (tag.RegistryStr() == "" || tag.RegistryStr() == "localhost"):
		return tag, nil, fmt.Errorf("%s names no registry to push to; give IMAGE=REGISTRY/REPOSITORY:TAG", o.image)
	}
	wanted := strings.FieldsFunc(o.architectures, func(r rune) bool { return r == ',' || r == ' ' })
	if len(wanted) == 0 {
		return tag, nil, errors.New("no architecture is named")
	}
	for _, architecture := range wanted {
		if !slices.Contains(architectures, architecture) {
			return tag, nil, fmt.Errorf("the architecture %q is not one of %s", architecture, strings.Join(architectures, ", "))
		}
	}
	return tag, slices.Compact(slices.Sorted(slices.Values(wanted))), nil
}

// compile leaves out -trimpath, so as to share Go's build cache with make build. GOFLAGS can add it.
func compile(ctx context.Context, architecture, path string) error {
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", path, "bulkhead.dev/bulkhead/cmd/bulkhead")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+architecture)
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	return build.Run()
}
