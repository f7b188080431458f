package record

// FormatVersion is the "v" in the value of each of our own records.
const FormatVersion = 1

// A Hold keeps a schema that a rollback withdrew from being registered again.
type Hold struct {
	// Digest is the SHA-256 of the schema's type and normalized text, and of what it
	// refers to if only that sets it apart from the version rolled back to.
	Digest string `json:"digest"`
	// Version and ID are those that the schema had.
	Version int32 `json:"version"`
	ID      int32 `json:"id"`
	// RolledBackTo is the version that the rollback made the latest.
	RolledBackTo int32 `json:"rolledBackTo"`
}

// Restore marks the beginning of a restore and, under the same key, its end.
type Restore struct {
	Done bool `json:"done"`
}

// SetAside keeps a schema that a log gave an ID already in use, after the
// record that said so has been overwritten.
type SetAside struct {
	Subject string   `json:"subject"`
	Version int32    `json:"version"`
	ID      int32    `json:"id"`
	Content *Content `json:"content"`
}

// privateValue is the value of every record of ours but an audit entry.
type privateValue struct {
	V         int       `json:"v"`
	HighestID int32     `json:"highestId,omitzero"`
	Holds     []Hold    `json:"holds,omitempty"`
	Restore   *Restore  `json:"restore,omitzero"`
	SetAside  *SetAside `json:"setAside,omitzero"`
}
