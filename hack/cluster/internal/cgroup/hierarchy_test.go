package cgroup

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/sys/mountinfo"
)

func TestHierarchies(t *testing.T) {
	v1 := func(dir, root, options string) *mountinfo.Info {
		return &mountinfo.Info{Mountpoint: dir, Root: root, FSType: "cgroup", VFSOptions: options}
	}
	tests := map[string]struct {
		mounts     []*mountinfo.Info
		membership string
		want       []Hierarchy
	}{
		"v2 goes beside the machine's slices": {
			mounts:     []*mountinfo.Info{{Mountpoint: Root, Root: "/", FSType: "cgroup2"}},
			membership: "0::/user.slice/session-1.scope\n",
			want:       []Hierarchy{{mountpoint: Root, parent: Root}},
		},
		"v1 goes beneath our own cgroup, and leaves a hybrid's v2 tree alone": {
			mounts: []*mountinfo.Info{
				v1(Root+"/cpuset", "/", "rw,cpuset"),
				v1(Root+"/cpu,cpuacct", "/", "rw,cpu,cpuacct"),
				v1(Root+"/systemd", "/", "rw,xattr,name=systemd"),
				{Mountpoint: Root + "/unified", Root: "/", FSType: "cgroup2", VFSOptions: "rw"},
			},
			membership: "3:cpu,cpuacct:/jobs/7\n2:cpuset:/\n1:name=systemd:/a:b\n0::/\n",
			want: []Hierarchy{
				{Root + "/cpu,cpuacct", "cpu,cpuacct", Root + "/cpu,cpuacct/jobs/7"},
				{Root + "/cpuset", "cpuset", Root + "/cpuset"},
				{Root + "/systemd", "name=systemd", Root + "/systemd/a:b"},
			},
		},
		"a container sees only part of a v1 tree": {
			mounts:     []*mountinfo.Info{v1(Root+"/pids", "/docker/abc", "rw,pids")},
			membership: "1:pids:/docker/abc/job\n",
			want:       []Hierarchy{{Root + "/pids", "pids", Root + "/pids/job"}},
		},
		"a tree mounted elsewhere is not used": {
			mounts:     []*mountinfo.Info{v1("/mnt/pids", "/", "rw,pids")},
			membership: "1:pids:/\n",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, hierarchies(test.mounts, test.membership), cmp.AllowUnexported(Hierarchy{})); diff != "" {
				t.Errorf("hierarchies (-want +got):\n%s", diff)
			}
		})
	}
}
