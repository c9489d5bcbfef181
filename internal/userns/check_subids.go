package userns

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/internal/userns/subid"
)

// InstallGetsubids gets the program.
const InstallGetsubids = "apt-get install uidmap   # or: dnf install /usr/bin/getsubids"

// userDoubt says why it is not known whether there is a kubelet user.
func (n *Node) userDoubt() error {
	if n.Passwd.Absent {
		return errors.New(PasswdPath + " is not visible from here")
	}
	return n.Passwd.Err
}

func checkUser(n *Node) []Item {
	if err := n.userDoubt(); err != nil {
		return one(unknown(err))
	}
	if user, found := FindAccount(n.Users(), User); found {
		return one(passf("exists, with UID %d", user.ID))
	}
	if n.Probes.RemoteUser {
		return one(warnf("move the user into "+PasswdPath, "it comes from a name service, which a statically linked kubelet before 1.38 does not ask"))
	}
	for _, f := range []File{n.SubUID, n.SubGID} {
		if ours, _ := n.Lines(f); len(ours) > 0 {
			return one(warnf(runPrepare, "there is none, so kubelet ignores %s line %d and uses its default range", f.Path, ours[0].Number))
		}
	}
	return one(passf("there is none, so kubelet uses its default range"))
}

func checkGetsubids(n *Node) []Item {
	switch {
	case n.Getsubids != "":
		return one(passf("%s", n.Getsubids))
	case n.userDoubt() != nil:
		return one(unknown(n.userDoubt()))
	case !n.hasUser():
		return one(passf("not needed without a kubelet user"))
	case n.GetsubidsErr != nil:
		return one(unknown(n.GetsubidsErr))
	case n.Kubelet.surelyMended():
		return one(warnf(InstallGetsubids, "it is not on kubelet's PATH, so kubelet ignores %s and uses its default range; installing it changes the range, so drain the node first", SubUIDPath))
	}
	return one(fatalf(InstallGetsubids, "there is a kubelet user, but no getsubids on kubelet's PATH"))
}

// checkSubIDFiles tells where shadow reads something other than what was probably meant.
func checkSubIDFiles(n *Node) []Item {
	var items []Item
	if n.SubIDSource != "" {
		items = append(items, warnf("give kubelet its range there, or set subid: files",
			"/etc/nsswitch.conf has shadow ask %s, not the files", n.SubIDSource))
	}
	for _, f := range []File{n.SubUID, n.SubGID} {
		items = append(items, n.surprises(f)...)
	}
	return append(items, passf("shadow reads %s and %s as they look", SubUIDPath, SubGIDPath))
}

func (n *Node) surprises(f File) []Item {
	if err := cmp.Or(f.Err, n.userDoubt()); err != nil {
		return one(unknown(err))
	}
	var items []Item
	if f.Link {
		items = append(items, warnf(Unlink(f), "%s is a symlink, which shadow does not follow", f.Path))
	}
	if _, err := subid.Parse(f.Content); err != nil {
		items = append(items, warnf("correct "+f.Path, "%s: %v", f.Path, err))
	}
	ours, others := n.Lines(f)
	for _, line := range ours {
		if line.Surprise == "" && line.Owner != User {
			line.Surprise = "names its owner by number, which in " + SubGIDPath + " is the group's ID before shadow 4.20 and the user's since"
		}
		if line.Surprise != "" {
			items = append(items, warnf(runPrepare, "%s line %d %s", f.Path, line.Number, line.Surprise))
		}
	}
	for _, line := range others {
		if line.Surprise != "" {
			items = append(items, warnf("correct "+f.Path, "%s line %d %s", f.Path, line.Number, line.Surprise))
		}
	}
	if len(f.Content) > 0 && !strings.HasSuffix(string(f.Content), "\n") {
		items = append(items, warnf("echo >> "+f.Path,
			"%s has no final newline: a line appended to it is lost, and shadow 4.20 reads none of the file", f.Path))
	}
	return items
}

// Unlink returns the command that replaces a symlink with a copy of its target.
func Unlink(f File) string {
	return fmt.Sprintf(`cp --remove-destination "$(readlink -f %s)" %s`, f.Path, f.Path)
}

// UsesDefaultRange reports whether kubelet does without subordinate IDs.
func (n *Node) UsesDefaultRange() bool {
	return !n.hasUser() || n.Getsubids == "" && n.GetsubidsErr == nil && n.Kubelet.surelyMended()
}

// pool returns the range that kubelet takes its pods' IDs from, or why there is none.
func (n *Node) pool() (*subid.Range, []Item) {
	if err := n.userDoubt(); err != nil {
		return nil, one(unknown(err))
	}
	if n.UsesDefaultRange() {
		if !n.Kubelet.settled() {
			return nil, one(unknown(errUnsettled))
		}
		size := uint64(n.Kubelet.idsPerPod())
		pool := subid.Range{First: size, Count: 1<<32 - size}
		if n.Kubelet.maybeMended() {
			pool.Count -= min(size, pool.Count)
		}
		return &pool, nil
	}

	answer := n.Probes.Getsubids
	if answer == nil {
		if err := errors.Join(n.SubUID.Err, n.SubGID.Err); err != nil {
			return nil, one(unknown(err))
		}
		if n.SubIDSource != "" {
			return nil, one(unknown(fmt.Errorf("it comes from %s, which only the live node can ask", n.SubIDSource)))
		}
		answer = &GetsubidsAnswer{UIDs: ranges(n.Granted(n.SubUID)), GIDs: ranges(n.Granted(n.SubGID))}
	}
	if faults := slices.Concat(n.notOneLine(n.SubUID, answer.UIDs), n.notOneLine(n.SubGID, answer.GIDs)); len(faults) > 0 {
		return nil, faults
	}
	if answer.UIDs[0] != answer.GIDs[0] {
		return nil, one(fatalf(runPrepare, "kubelet has %s in %s but %s in %s, and they must be equal", answer.UIDs[0], SubUIDPath, answer.GIDs[0], SubGIDPath))
	}
	return &answer.UIDs[0], nil
}

var errUnsettled = errors.New("it can't be judged until kubelet's settings are known and valid")

func ranges(lines []subid.Line) []subid.Range {
	var found []subid.Range
	for _, line := range lines {
		found = append(found, line.Range)
	}
	return found
}

func (n *Node) notOneLine(f File, granted []subid.Range) []Item {
	ours, _ := n.Lines(f)
	switch {
	case len(granted) == 1:
		return nil
	case len(granted) > 1:
		return one(fatalf(runPrepare, "kubelet has %d lines in %s, and takes only one", len(granted), f.Path))
	case n.SubIDSource != "":
		return one(fatalf("give the user kubelet a range there", "%s has no range for kubelet in place of %s", n.SubIDSource, f.Path))
	case f.Link:
		return one(fatalf(Unlink(f), "shadow finds no range for kubelet, since %s is a symlink", f.Path))
	case len(ours) > 0 && ours[0].Surprise != "":
		return one(fatalf(runPrepare, "shadow finds no range for kubelet in %s: line %d %s", f.Path, ours[0].Number, ours[0].Surprise))
	}
	return one(fatalf(runPrepare, "there is a kubelet user, but shadow finds no range for it in %s", f.Path))
}
