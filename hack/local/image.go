package local

import (
	"context"
	"os"
	"path/filepath"
	"runtime"

	"bulkhead.dev/bulkhead/hack/image/oci"
)

// LoadImage packs bin/bulkhead as an image, loads it on the real nodes, and returns its name. The tag is a digest, so
// installing a changed binary replaces the pods.
func (c *Cluster) LoadImage(ctx context.Context) (string, error) {
	index, err := oci.Pack([]oci.Binary{{Architecture: runtime.GOARCH, Path: filepath.Join(c.Root, "bin", "bulkhead")}}, false)
	if err != nil {
		return "", err
	}
	digest, err := index.Digest()
	if err != nil {
		return "", err
	}
	reference, archive := "localhost/bulkhead:"+digest.Hex[:12], filepath.Join(c.Dir, "bulkhead.tar")
	if err := oci.WriteArchive(archive, reference, index); err != nil {
		return "", err
	}
	defer os.Remove(archive)
	return reference, c.Manage(ctx, "load", archive).Err
}

// Install runs bulkhead install: with the image, and so with the controller and the agent, where the nodes are real.
func (c *Cluster) Install(ctx context.Context) error {
	args := []string{"install"}
	if c.RealNodes {
		image, err := c.LoadImage(ctx)
		if err != nil {
			return err
		}
		args, c.inPods = append(args, "--image", image), true
	}
	return c.Run(ctx, "", "bulkhead", args...).Err
}
