package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"bulkhead.dev/bulkhead/internal/host"
	"bulkhead.dev/bulkhead/internal/isolation"
)

// BenchmarkVerify scans a copy of /proc with 250 pods of 4 processes, and 300 processes of the host.
func BenchmarkVerify(b *testing.B) {
	const pods, perPod, onHost = 250, 4, 300
	dir := b.TempDir()
	for i := range onHost + pods*perPod {
		cgroup, ids := "0::/system.slice/containerd.service\n", "0 0 4294967295\n"
		if pod := (i - onHost) / perPod; i >= onHost {
			cgroup = fmt.Sprintf("0::/kubepods.slice/kubepods-pod%08x_0000_4000_8000_000000000000.slice/cri-containerd-%064x.scope\n", pod, i)
			ids = fmt.Sprintf("%10d %10d %10d\n", 0, (pod+1)<<16, 1<<16)
		}
		process := filepath.Join(dir, "proc", fmt.Sprint(i+1))
		err := os.MkdirAll(process, 0o755)
		for name, content := range map[string]string{"cgroup": cgroup, "uid_map": ids, "gid_map": ids, "comm": "app\n"} {
			err = errors.Join(err, os.WriteFile(filepath.Join(process, name), []byte(content), 0o600))
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	root, err := host.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	defer root.Close()
	b.ReportAllocs()
	for b.Loop() {
		results, err := Verify(b.Context(), root, "", 1<<16, func(isolation.Scan) []isolation.Pod { return nil })
		if counts := isolation.Count(results); err != nil || counts.Isolated != pods {
			b.Fatal(counts, err)
		}
	}
}
