package program

import (
	"crypto/sha256"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// A recipe is all that decides what a module's programs compile to.
type recipe struct {
	pins  []string
	flags []string
}

func newRecipe(m module, goMod []byte) (recipe, error) {
	file, err := modfile.Parse(path.Join(m.dir, "go.mod"), goMod, nil)
	if err != nil {
		return recipe{}, err
	}
	var pins []string
	ldflags := []string{"-s", "-w"}
	for _, required := range file.Require {
		pins = append(pins, required.Mod.String())
		ldflags = append(ldflags, versionStamps(required.Mod)...)
	}
	for _, replaced := range file.Replace {
		pins = append(pins, replaced.Old.String()+"=>"+replaced.New.String())
	}
	slices.Sort(pins)
	return recipe{pins: pins, flags: []string{"-tags=" + m.tags, "-ldflags=" + strings.Join(ldflags, " ")}}, nil
}

// versionStamps tells programs their version, as their own release builds do.
func versionStamps(pin gomodule.Version) []string {
	switch pin.Path {
	case "k8s.io/kubernetes":
		const stamp = "-X=k8s.io/component-base/version."
		major, minor, _ := strings.Cut(semver.MajorMinor(pin.Version)[1:], ".")
		return []string{stamp + "gitVersion=" + pin.Version, stamp + "gitMajor=" + major, stamp + "gitMinor=" + minor}
	case "helm.sh/helm/v4":
		return []string{"-X=helm.sh/helm/v4/internal/version.version=" + pin.Version}
	}
	return nil
}

// key names the cache entry. ownSource is for a program that no pin covers.
func (r recipe) key(ownSource []byte) string {
	sum := sha256.Sum256(fmt.Append(nil, runtime.GOARCH, r.pins, r.flags, ownSource))
	return fmt.Sprintf("%x", sum[:8])
}

// outputName is the name that go build gives to a package's executable.
func outputName(pkg string) string {
	withoutMajorVersion, _, _ := gomodule.SplitPathVersion(pkg)
	return path.Base(withoutMajorVersion)
}
