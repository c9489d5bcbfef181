package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"bulkhead.dev/bulkhead/internal/host"
	"bulkhead.dev/bulkhead/internal/userns"
)

// savedProbes is how the init container, which has capabilities, hands its results to the agent, which has none.
type savedProbes struct {
	KubeletDir savedProbe `json:"kubeletDir"`
	Tmpfs      savedProbe `json:"tmpfs"`
	Snapshots  savedProbe `json:"snapshots"`
}

type savedProbe struct {
	Path       string `json:"path,omitempty"`
	Filesystem string `json:"filesystem,omitempty"`
	Refused    bool   `json:"refused,omitempty"`
	Error      string `json:"error,omitempty"`
}

// Probe tries ID-mapped mounts, and saves how that went in a file, which must be in an emptyDir on the node's disk. A
// probe that fails is a result, not an error: the agent must start all the same.
func Probe(root *host.Root, file string) error {
	save := func(probe *userns.MountProbe) savedProbe {
		saved := savedProbe{Path: probe.Path, Filesystem: probe.Filesystem, Refused: probe.Refused}
		if probe.Err != nil {
			saved.Error = probe.Err.Error()
		}
		return saved
	}
	probes := root.ProbeFromPod(filepath.Dir(file))
	data, err := json.Marshal(savedProbes{save(probes.KubeletDir), save(probes.Tmpfs), save(probes.Snapshots)})
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}

// loadProbes returns none without a file.
func loadProbes(file string) (userns.Probes, error) {
	if file == "" {
		return userns.Probes{}, nil
	}
	var saved savedProbes
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return userns.Probes{}, fmt.Errorf("--probe-result %s: %w", file, err)
	}
	load := func(saved savedProbe) *userns.MountProbe {
		if saved == (savedProbe{}) {
			return nil
		}
		probe := &userns.MountProbe{Path: saved.Path, Filesystem: saved.Filesystem, Refused: saved.Refused}
		if saved.Error != "" {
			probe.Err = errors.New(saved.Error)
		}
		return probe
	}
	return userns.Probes{KubeletDir: load(saved.KubeletDir), Tmpfs: load(saved.Tmpfs), Snapshots: load(saved.Snapshots)}, nil
}
