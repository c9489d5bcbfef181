package machine

import (
	"strconv"
	"strings"
)

// UserID looks up a user, given by name or ID, in the machine's own /etc/passwd.
func (m Machine) UserID(user string) (uint32, bool) { return m.lookUp("/etc/passwd", user) }

// GroupID looks up a group, given by name or ID, in the machine's own /etc/group.
func (m Machine) GroupID(group string) (uint32, bool) { return m.lookUp("/etc/group", group) }

func (m Machine) lookUp(database, name string) (uint32, bool) {
	if name == "root" {
		return 0, true // also in a copy that lacks the database
	}
	text, _ := m.ReadText(database) // without it, no name is known
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) > 2 && fields[0] == name {
			name = fields[2]
			break
		}
	}
	id, err := strconv.ParseUint(name, 10, 32)
	return uint32(id), err == nil
}
