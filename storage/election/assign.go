package election

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// assignment is what the assignor tells every member.
type assignment struct {
	Error    int            `json:"error"`
	Leader   string         `json:"master,omitzero"`
	Identity jsontext.Value `json:"master_identity,omitzero"`
	Version  int            `json:"version"`
	// LostAt names a member that saw the log lose records, so nobody may lead.
	LostAt string `json:"schemalog_log_lost_at,omitzero"`
}

// duplicateURLs is Confluent's only assignment error.
const duplicateURLs = 1

// assign chooses the leader. Previous is the member ID of the last one known.
func assign(joined []kmsg.JoinGroupResponseMember, previous string) assignment {
	a := assignment{Version: confluentVersion}
	members := make([]Member, len(joined))
	metadata := make(map[string][]byte, len(joined))
	for i, j := range joined {
		members[i] = parseMember(j.MemberID, j.ProtocolMetadata)
		metadata[j.MemberID] = j.ProtocolMetadata
		if members[i].identity.LogLost {
			a.LostAt = members[i].URL
		}
	}
	if a.LostAt != "" {
		return a
	}
	if foreignSharesURL(members) {
		a.Error = duplicateURLs
	}
	best := slices.MinFunc(members, func(x, y Member) int {
		return cmp.Or(
			trueFirst(x.Eligible, y.Eligible),
			trueFirst(!x.identity.Reluctant, !y.identity.Reluctant),
			trueFirst(x.identity.Leading, y.identity.Leading),
			trueFirst(x.ID == previous, y.ID == previous),
			trueFirst(x.URL != "", y.URL != ""),
			cmp.Compare(x.URL, y.URL),
		)
	})
	// Karapace needs a name even when nobody is eligible; Confluent refuses one.
	karapace := slices.ContainsFunc(members, func(m Member) bool { return m.identity.Version == karapaceVersion })
	if best.Eligible || karapace {
		// Confluent recognises itself by these bytes, so they go back unchanged.
		a.Leader, a.Identity = best.ID, metadata[best.ID]
	}
	return a
}

func trueFirst(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}

// foreignSharesURL reports a clash that could make two members lead: Confluent
// tells members apart by URL, and we by member ID.
func foreignSharesURL(members []Member) bool {
	for _, m := range members {
		if _, shared := sharingURL(members, m); shared && !m.Ours() {
			return true
		}
	}
	return false
}

// sharingURL finds another member that advertises the same address as m.
func sharingURL(members []Member, m Member) (Member, bool) {
	for _, other := range members {
		if other.ID != m.ID && other.URL == m.URL && m.URL != "" {
			return other, true
		}
	}
	return Member{}, false
}

var (
	errNobodyEligible = errors.New("no member of the group is eligible to lead; start one that is")
	errDuplicateURLs  = errors.New("two members of the group advertise the same address, so none leads; give each its own with --advertise (host.name on a Confluent node)")
)

// parseAssignment returns the leader that an assignment names, or why there is none.
func parseAssignment(raw []byte) (Member, error) {
	var a assignment
	if err := json.Unmarshal(raw, &a); err != nil {
		return Member{}, fmt.Errorf("the group's assignment is not a schema registry's; check --group: %w", err)
	}
	leader := parseMember(a.Leader, a.Identity)
	switch {
	case a.LostAt != "":
		return Member{}, logLostAt(a.LostAt)
	case a.Error != 0:
		return Member{}, errDuplicateURLs
	case !leader.Eligible:
		return Member{}, errNobodyEligible
	}
	return leader, nil
}

// ErrConflict marks a group whose members hold another log than this process.
var ErrConflict = errors.New("this replica's log is not the group's")

func logLostAt(member string) error {
	return fmt.Errorf("%w: %s remembers records that the topic has lost; back that replica up with `schemalog backup --url`, stop all replicas, and restore into a new topic",
		ErrConflict, member)
}

func otherLogAt(member string) error {
	return fmt.Errorf("%w: %s follows another topic, or this topic before it was recreated; give each topic its own --group, correct --topic, or rescue that replica's memory with `schemalog backup --url`",
		ErrConflict, member)
}
