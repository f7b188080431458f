// Package usage finds out who uses a schema.
//
// A [Tracker] notes which callers touch which versions, and shares that with
// the other replicas through a topic of its own. [Rollout] and [Groups] ask
// Kafka instead. All of it is evidence of use, and none of it proof of the
// opposite: clients cache.
package usage

import (
	"fmt"
	"time"

	"github.com/schemalog/schemalog/compat"
)

// A Caller is a principal or, for one who did not log in, an address and a client's name.
type Caller struct {
	Principal string `json:"principal,omitempty"`
	Address   string `json:"address,omitempty"`
	Client    string `json:"client,omitempty"`
}

// Identify keeps what tells a caller apart from the others.
func Identify(principal, address, client string) Caller {
	if principal != "" {
		return Caller{Principal: principal}
	}
	return Caller{Address: address, Client: client}
}

// String names the caller. The zero Caller is one whose name is withheld.
func (c Caller) String() string {
	switch {
	case c == Caller{}:
		return "(withheld)"
	case c.Client != "":
		return c.Address + " (" + c.Client + ")"
	default:
		return c.Principal + c.Address
	}
}

// A Kind is a way of using a version.
type Kind string

// The kinds. All but the last suggest a producer.
const (
	Registered     Kind = "registered"
	LookedUp       Kind = "looked-up"
	FetchedVersion Kind = "fetched-version"
	FetchedByID    Kind = "fetched-by-id"

	declared Kind = "declared"
	// overflowed marks a caller who has used more versions than are kept.
	overflowed Kind = "overflowed"
)

// A Sighting is one caller's use of one version.
type Sighting struct {
	Caller      Caller
	Version, ID int32
	// Kinds has each way in which the caller used it, the latest first.
	Kinds []Kind
	// IDOnly means that the caller named no subject, and so may use another that has the same ID.
	IDOnly   bool
	LastSeen time.Time
}

// A Declaration is what an application says that it reads a subject into.
type Declaration struct {
	Application, Group string
	Type               compat.Type
	// Source is empty if it was too large to keep.
	Source compat.Source
}

// A Reader is a declaration with its verdict.
type Reader struct {
	Declaration
	Caller   Caller
	LastSeen time.Time
	// Superseded means that the application has since declared another schema for the same group.
	Superseded bool
	// Checked means that the reader was tried against a proposed schema. It breaks if there are Findings.
	Checked  bool
	Findings []compat.Finding
}

// A Report is what is known of the use of one subject.
type Report struct {
	Subject string
	// Producers registered a version or asked for it by subject, and Consumers fetched
	// it by ID or are declared readers. Both are guesses, and list the newest version first.
	Producers, Consumers []Sighting
	Readers              []Reader
	// Omitted counts the sightings and readers left out of a long report.
	Omitted int
	// Topics are those whose consumer Groups were looked for.
	Topics []string
	Groups []Group
	// GroupsProblem says why Groups may be incomplete.
	GroupsProblem string
	// Withheld means that the names of other callers and of groups were left out.
	Withheld bool
	Coverage
}

// Coverage says what the sightings can and cannot show.
type Coverage struct {
	// Since is the earliest time that anything is known of.
	Since time.Time
	// Shared means that the other replicas' sightings are included. If it is false on Kafka, Problem says why.
	Shared  bool
	Problem string
	// Overflowing are the callers who have used more versions than are kept for one.
	Overflowing []Caller
	// Forgot means that sightings have been dropped to make room.
	Forgot bool
}

// Notes puts the limits of a report in sentences, to be shown with it.
func (r *Report) Notes() []string {
	since := r.Since.UTC().Format("2006-01-02 15:04 MST")
	notes := []string{"Clients cache schemas, so one that is not listed may still use this subject."}
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(r.Shared, "This covers calls to all schemalog replicas since %s.", since)
	add(!r.Shared && r.Problem == "", "This covers calls since %s, when the registry started.", since)
	add(r.Problem != "", "This covers calls since %s, and may lack those to other replicas: %s.", since, r.Problem)
	for _, caller := range r.Overflowing {
		add(true, "%s uses more versions than are kept for one caller, and may use this subject too.", caller)
	}
	add(r.Forgot && len(r.Overflowing) == 0, "Older sightings of the busiest callers were dropped to make room.")
	add(r.Omitted > 0, "%d more were seen than are listed.", r.Omitted)
	add(r.GroupsProblem != "", "Consumer groups may be missing: %s.", r.GroupsProblem)
	add(r.GroupsProblem == "" && len(r.Topics) > 0, "Only consumer groups that the registry's Kafka login may describe are listed.")
	add(r.GroupsProblem == "" && len(r.Topics) == 0, "No topic is known for this subject, by its name or by an association.")
	add(r.Withheld, "Other callers' names are shown only to those who may write to this subject.")
	return notes
}

// Observer is the name that `schemalog rollout` gives the SDK. It fetches schemas only
// to report on their use, so its calls are not sightings.
const Observer = "schemalog-rollout"
