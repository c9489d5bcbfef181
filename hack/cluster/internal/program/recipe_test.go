package program

import (
	"strings"
	"testing"
)

const pinned = "module m\nrequire k8s.io/kubernetes v1.37.2\nrequire example.com/lib v1.0.0\n"

func mustRecipe(t *testing.T, m module, goMod string) recipe {
	t.Helper()
	r, err := newRecipe(m, []byte(goMod))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestKeyChangesOnlyWithWhatIsBuilt(t *testing.T) {
	tests := map[string]struct {
		module        module
		goMod, source string
		rebuilt       bool
	}{
		"order and comments": {module: mainModule, goMod: "module m\nrequire (\nexample.com/lib v1.0.0 // indirect\nk8s.io/kubernetes v1.37.2\n)\n"},
		"a version":          {module: mainModule, goMod: strings.Replace(pinned, "v1.0.0", "v1.0.1", 1), rebuilt: true},
		"a replacement":      {module: mainModule, goMod: pinned + "replace example.com/lib => example.com/lib v1.2.0\n", rebuilt: true},
		"build tags":         {module: module{tags: "other"}, goMod: pinned, rebuilt: true},
		"our own source":     {module: mainModule, goMod: pinned, source: "package main", rebuilt: true},
	}
	before := mustRecipe(t, mainModule, pinned).key(nil)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			after := mustRecipe(t, test.module, test.goMod).key([]byte(test.source))
			if rebuilt := after != before; rebuilt != test.rebuilt {
				t.Errorf("rebuilt = %t, want %t", rebuilt, test.rebuilt)
			}
		})
	}
}

func TestKubernetesIsStampedWithItsPin(t *testing.T) {
	flags := strings.Join(mustRecipe(t, mainModule, pinned).flags, " ")
	for _, want := range []string{"gitVersion=v1.37.2", "gitMajor=1 ", "gitMinor=37"} {
		if !strings.Contains(flags, want) {
			t.Errorf("flags %q lack %q", flags, want)
		}
	}
}

func TestOutputName(t *testing.T) {
	for pkg, want := range map[string]string{
		"go.etcd.io/etcd/server/v3": "server",
		"./probe":                   "probe",
		"github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2": "containerd-shim-runc-v2",
	} {
		if got := outputName(pkg); got != want {
			t.Errorf("outputName(%q) = %q, want %q", pkg, got, want)
		}
	}
}
