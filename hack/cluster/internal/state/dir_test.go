package state

import (
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSomeoneElsesDirectoryIsLeftAlone(t *testing.T) {
	for name, operation := range map[string]func(Dir) error{"Init": Dir.Init, "Remove": Dir.Remove} {
		t.Run(name, func(t *testing.T) {
			dir := Dir(t.TempDir())
			must(t, os.WriteFile(dir.Path("cluster.json"), []byte("{}"), 0o600))
			if operation(dir) == nil {
				t.Error("it succeeded")
			}
			if entries, _ := os.ReadDir(string(dir)); len(entries) != 1 {
				t.Errorf("the directory now holds %v", entries)
			}
		})
	}
}

func TestInitForgetsAnEarlierCluster(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, dir.Init())
	must(t, Spec{Dir: dir}.Announce())
	must(t, dir.Init())
	if dir.Announced() {
		t.Error("cluster.json survived")
	}
}

func TestEverySpellingOfAPathIsOneCluster(t *testing.T) {
	base := t.TempDir()
	must(t, os.Mkdir(filepath.Join(base, "real"), 0o700))
	must(t, os.Symlink("real", filepath.Join(base, "link")))
	t.Chdir(base)
	want, err := NewDir(filepath.Join(base, "real/not/yet"))
	must(t, err)
	for _, path := range []string{"real/not/yet/", "./link/not/yet", "real/../real/not/yet"} {
		if got, err := NewDir(path); err != nil || got != want {
			t.Errorf("NewDir(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
}
