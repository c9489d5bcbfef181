package main

import (
	"archive/zip"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestArchivesUnpackAndMatchTheirChecksums(t *testing.T) {
	o := options{root: "../..", out: t.TempDir(), version: "v1.2.3", platforms: "linux/arm64,windows/amd64"}
	o.compile = func(_ context.Context, system, architecture, version, dir string) error {
		return os.WriteFile(filepath.Join(dir, "bulkhead"+map[string]string{"windows": ".exe"}[system]), []byte("#!/bin/sh\necho "+system+" "+architecture+" "+version), 0o600)
	}
	if err := o.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	unpack := exec.Command("sh", "-ec", `sha256sum -c SHA256SUMS; tar -xzf bulkhead_1.2.3_linux_arm64.tar.gz; ./bulkhead
		tar -xzOf bulkhead-1.2.3.tgz bulkhead/Chart.yaml`)
	unpack.Dir = o.out
	output, err := unpack.CombinedOutput()
	for _, want := range []string{"bulkhead-1.2.3.tgz: OK", "windows_amd64.zip: OK", "linux arm64 1.2.3", "\nversion: 1.2.3\n"} {
		if err != nil || !strings.Contains(string(output), want) {
			t.Errorf("want %q, got %v:\n%s", want, err, output)
		}
	}
	archive, err := zip.OpenReader(filepath.Join(o.out, "bulkhead_1.2.3_windows_amd64.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	if content, err := fs.ReadFile(archive, "bulkhead.exe"); err != nil || !strings.Contains(string(content), "windows amd64") {
		t.Errorf("%q, %v", content, err)
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	for want, o := range map[string]options{"like 1.2.3": {version: "latest"}, "not OS/ARCH": {version: "1.0.0", platforms: "../linux"}} {
		o.out = filepath.Join(t.TempDir(), "out")
		err := o.run(t.Context())
		if _, statErr := os.Stat(o.out); err == nil || !strings.Contains(err.Error(), want) || statErr == nil {
			t.Errorf("want %q and no folder, got %v and %v", want, err, statErr)
		}
	}
}
