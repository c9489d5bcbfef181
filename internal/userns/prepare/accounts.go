package prepare

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bulkhead.dev/bulkhead/internal/userns"
	"bulkhead.dev/bulkhead/internal/userns/subid"
)

// hiddenUser is the kubelet user's name while its range changes. Renamed rather than removed, it keeps its ID and its
// files, and a run that was killed meanwhile leaves all that the next one needs.
const hiddenUser = "kubelet-being-prepared"

// The IDs that distributions leave to system accounts, which they hand out from the top.
const (
	firstSystemID = 201
	lastSystemID  = 999
)

// writeRanges leaves one line that every release of shadow reads alike, and every other owner's as it is.
func writeRanges(j *journey, g goal) error {
	// A line may name the user by number, also while it is hidden.
	owners := j.Node
	owners.Passwd.Content = []byte(renamed(j.Passwd, hiddenUser, userns.User))
	entry := userns.User + ":" + g.ids.String()
	for _, f := range []*userns.File{&j.SubUID, &j.SubGID} {
		ours, _ := owners.Lines(*f)
		lines, _ := subid.Parse(f.Content)
		var content strings.Builder
		for _, line := range lines {
			at, found := slices.BinarySearchFunc(ours, line.Number, func(l subid.Line, number int) int { return l.Number - number })
			switch {
			case strings.Contains(line.Text, "\x00"):
				return fmt.Errorf("%s line %d %s", f.Path, line.Number, line.Surprise)
			case found && line.Fused():
				return fmt.Errorf("%s line %d %s, and to rewrite it would lose the second", f.Path, line.Number, line.Surprise)
			case !found:
				content.WriteString(terminated(line.Text))
			case at == 0:
				content.WriteString(entry + "\n")
			}
		}
		if len(ours) == 0 {
			content.WriteString(entry + "\n")
		}
		j.write(f, content.String(), "set %s", entry)
	}
	return nil
}

func hideUser(j *journey, _ goal) error {
	if !j.Kubelet.NonRoot { // or systemd could not start it
		j.write(&j.Passwd, renamed(j.Passwd, userns.User, hiddenUser), "rename the user %s to %s while its range changes", userns.User, hiddenUser)
	}
	return nil
}

// addUser writes /etc/passwd last, since that is the step that kubelet notices.
func addUser(j *journey, _ goal) error {
	users := j.Users()
	if _, found := userns.FindAccount(users, userns.User); found || j.Probes.RemoteUser {
		return nil
	}
	if _, found := userns.FindAccount(users, hiddenUser); found {
		j.write(&j.Passwd, renamed(j.Passwd, hiddenUser, userns.User), "give the user %s its name back", userns.User)
		return nil
	}
	if err := errors.Join(j.shadow.Err, j.gshadow.Err); err != nil {
		return err
	}
	group, hasGroup := userns.FindAccount(j.Groups(), userns.User)
	uid, err := j.freeID(group.ID)
	if err != nil {
		return err
	}
	if !hasGroup {
		group.ID = uid
	}
	j.addEntry(&j.Group, fmt.Sprintf("x:%d:", group.ID), "add the group %s, with GID %d", userns.User, group.ID)
	j.addEntry(&j.gshadow, "!::", "add the group %s, with no password", userns.User)
	j.addEntry(&j.shadow, "!:::::::", "add the user %s, with no password", userns.User)
	j.addEntry(&j.Passwd, fmt.Sprintf("x:%d:%d:Owner of the IDs of pods:/nonexistent:/usr/sbin/nologin", uid, group.ID),
		"add the user %s, with UID %d", userns.User, uid)
	return nil
}

// addEntry leaves alone a file that has kubelet's, and one that the node does without.
func (j *journey) addEntry(f *userns.File, fields string, format string, args ...any) {
	content := terminated(string(f.Content))
	if !f.Absent && !strings.Contains("\n"+content, "\n"+userns.User+":") {
		j.write(f, content+userns.User+":"+fields+"\n", format, args...)
	}
}

// freeID returns one that is no user's or other group's, and that would not inherit the ranges of a numeric owner.
func (j *journey) freeID(ownGroup uint64) (uint64, error) {
	taken := map[string]bool{}
	for _, account := range slices.Concat(j.Users(), slices.DeleteFunc(j.Groups(), func(g userns.Account) bool { return g.Name == userns.User })) {
		taken[strconv.FormatUint(account.ID, 10)] = true
	}
	for _, f := range []userns.File{j.SubUID, j.SubGID} {
		lines, _ := subid.Parse(f.Content)
		for _, line := range lines {
			taken[line.Owner] = true
		}
	}
	free := func(id uint64) bool {
		return id >= firstSystemID && id <= lastSystemID && !taken[strconv.FormatUint(id, 10)]
	}
	if free(ownGroup) {
		return ownGroup, nil
	}
	for id := uint64(lastSystemID); id >= firstSystemID; id-- {
		if free(id) {
			return id, nil
		}
	}
	return 0, fmt.Errorf("no ID from %d to %d is free for the user %s", firstSystemID, lastSystemID, userns.User)
}

func renamed(passwd userns.File, from, to string) string {
	var content strings.Builder
	for line := range strings.Lines(string(passwd.Content)) {
		if strings.HasPrefix(strings.TrimSpace(line), from+":") {
			line = strings.Replace(line, from, to, 1)
		}
		content.WriteString(line)
	}
	return content.String()
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
