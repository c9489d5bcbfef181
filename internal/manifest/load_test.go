package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"app/a.yaml":             pod,
		"app/b.YML":              pod + "---\nstray: document\n",
		"app/sub/c.json":         configMapJSON,
		"app/sub/broken.yaml":    pod + "\tspec: {}\n",
		"app/sub/typo.yaml":      "apiversion: v1\nkind: Pod\n",
		"app/Chart.yaml":         "apiVersion: v2\nname: app\n",
		"app/values.yaml":        "kind: Deployment\nimage: a\nimage: b\n",
		"app/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
		"app/local.yaml":         pod + "metadata: {annotations: {config.kubernetes.io/local-config: 'true'}}\n",
		"app/patch.yaml":         "- {op: remove, path: /a}\n",
		"app/tsconfig.json":      "{\n// note\n\"a\": 1 2 : }",
		"app/empty.yaml":         "",
		"app/README.md":          pod,
		"app/.git/d.yaml":        pod,
		"app/vendor/e.yaml":      pod,
		"app/sub/f-patch.yaml":   pod,
		"no-extension":           pod,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"app/sub/loop": "..", "app/z.yaml": "a.yaml", "app/dangling.yaml": "nowhere"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}

	loader := &Loader{Stdin: strings.NewReader(clean), Exclude: []string{"vendor/", "sub/*-patch.yaml"}}
	files, err := loader.Load("app", "./app/a.yaml", "no-extension", "-", "missing")
	if err != nil {
		t.Fatal(err)
	}
	var got, others []string
	for _, file := range files {
		if file.Other {
			others = append(others, filepath.Base(file.Name))
		} else {
			got = append(got, fmt.Sprint(filepath.ToSlash(file.Name), " ", len(file.Objects), " ", len(file.Problems)))
		}
	}
	if diff := cmp.Diff([]string{
		"app/a.yaml 1 0", "app/b.YML 1 1", "app/dangling.yaml 0 1", "app/sub/broken.yaml 0 1", "app/sub/c.json 1 0", "app/sub/typo.yaml 0 1",
		"no-extension 1 0", "(standard input) 2 0", "missing 0 1",
	}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"Chart.yaml", "empty.yaml", "kustomization.yaml", "local.yaml", "patch.yaml", "tsconfig.json", "values.yaml"}, others); diff != "" {
		t.Error(diff)
	}

	if again, _ := loader.Load("-"); len(again[0].Objects) != 2 {
		t.Error("standard input was read twice")
	}
	if named, _ := (&Loader{}).Load("app/tsconfig.json"); len(named[0].Problems) != 1 {
		t.Error("a file that is named and cannot be parsed was passed over")
	}
}
