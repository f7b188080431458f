package ops

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// ChangeText puts a change on one line.
func ChangeText(change record.Change) string {
	what := cmp.Or(change.Subject, "top-level")
	switch change.Target {
	case "":
		return "nothing"
	case record.TargetSubject:
		if len(change.Versions) == 0 {
			return what
		}
		return what + " versions " + VersionsText(change) + ": live -> soft-deleted"
	case record.TargetVersion:
		what += " version " + VersionsText(change)
	default:
		what += " " + string(change.Target)
	}
	if change.Before == nil && change.After == nil {
		return what
	}
	return what + ": " + cmp.Or(SideText(change.Target, change.Before), "none") + " -> " + cmp.Or(SideText(change.Target, change.After), "none")
}

// VersionsText lists the versions that a change is about.
func VersionsText(change record.Change) string {
	if change.Version != 0 {
		return strconv.Itoa(int(change.Version))
	}
	numbers := make([]string, len(change.Versions))
	for i, number := range change.Versions {
		numbers[i] = strconv.Itoa(int(number))
	}
	return strings.Join(numbers, " ")
}

// SideText puts one side of a change in a few words. It is empty for what does not exist.
func SideText(target record.Target, side *record.Side) string {
	switch {
	case side == nil:
		return ""
	case target == record.TargetVersion && side.Deleted:
		return "ID " + strconv.Itoa(int(side.ID)) + " (soft-deleted)"
	case target == record.TargetVersion:
		return "ID " + strconv.Itoa(int(side.ID))
	case side.Config != nil && side.Config.Level != "" && *side.Config == record.Config{Level: side.Config.Level}:
		return string(side.Config.Level)
	case side.Config != nil:
		text, _ := json.Marshal(side.Config) // it was read from JSON
		return string(text)
	case side.Association != nil:
		a := side.Association
		text := fmt.Sprintf("%s %s of %s %s/%s", a.Lifecycle, a.AssociationType, a.Type, a.Namespace, a.Name)
		if a.Frozen {
			text += " (frozen)"
		}
		return text
	case target == record.TargetHold:
		ids := make([]string, len(side.Holds))
		for i, hold := range side.Holds {
			ids[i] = strconv.Itoa(int(hold.ID))
		}
		return "held: ID " + strings.Join(ids, ", ")
	default:
		return cmp.Or(string(side.Mode), "listed")
	}
}
