package election

import (
	"crypto/ecdh"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// A Member is one process in the group: schemalog, Confluent or Karapace.
type Member struct {
	// ID is given by Kafka, anew each time that a process enters the group.
	ID string
	// URL is the advertised address. Kafka withholds it during a rebalance.
	URL      string
	Eligible bool
	// Key is the process's public key. Only schemalog members have one.
	Key *ecdh.PublicKey

	logTag, urlTag string
	identity       identity
}

// Ours reports whether the member is a schemalog process.
func (m Member) Ours() bool { return m.Key != nil }

// identity is what a member tells the assignor. The first six fields are
// Confluent's; it and Karapace ignore the rest.
type identity struct {
	Host     string `json:"host"`
	Port     int    `json:"port"`
	Eligible bool   `json:"master_eligibility"`
	Scheme   string `json:"scheme"`
	Version  int    `json:"version"`
	Leading  bool   `json:"leader,omitzero"`
	// Reluctant members lead only if nobody else can.
	Reluctant bool `json:"schemalog_reluctant,omitzero"`
	// LogLost says that the log no longer holds what this member read from it.
	LogLost bool `json:"schemalog_log_lost,omitzero"`
}

const (
	confluentVersion = 1
	karapaceVersion  = 2
)

// parseAdvertised reads the URL at which other members reach this one.
func parseAdvertised(advertised string) (identity, error) {
	bad := fmt.Errorf("the advertised address %q must look like http://host:port or https://host:port; correct --advertise", advertised)
	u, err := url.Parse(advertised)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return identity{}, bad
	}
	port, known := map[string]uint64{"http": 80, "https": 443}[u.Scheme]
	if u.Port() != "" {
		port, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	if !known || err != nil || port == 0 {
		return identity{}, bad
	}
	return identity{Host: u.Hostname(), Port: int(port), Scheme: u.Scheme, Version: confluentVersion}, nil
}

func (i identity) url() string {
	if i.Host == "" {
		return ""
	}
	return i.Scheme + "://" + net.JoinHostPort(strings.Trim(i.Host, "[]"), strconv.Itoa(i.Port))
}

const clientPrefix = "schemalog"

// clientID spells what our members must know of each other. Kafka starts each
// member ID with it, so it survives an assignor that drops unknown fields.
func clientID(logID, url string, key *ecdh.PublicKey) string {
	return strings.Join([]string{clientPrefix, tag(logID), tag(url), base64.RawURLEncoding.EncodeToString(key.Bytes()), ""}, ".")
}

func tag(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// parseMember reads a member's ID and metadata. One whose metadata is missing
// or unreadable has no URL and is not eligible.
func parseMember(id string, metadata []byte) Member {
	m := Member{ID: id}
	var said identity
	if json.Unmarshal(metadata, &said) == nil && said.Host != "" {
		m.identity, m.URL, m.Eligible = said, said.url(), said.Eligible
	}
	parts := strings.Split(id, ".")
	if len(parts) != 5 || parts[0] != clientPrefix {
		return m
	}
	raw, err := base64.RawURLEncoding.DecodeString(parts[3])
	if err != nil {
		return m
	}
	if key, err := ecdh.X25519().NewPublicKey(raw); err == nil {
		m.Key, m.logTag, m.urlTag = key, parts[1], parts[2]
	}
	return m
}

// name is how messages speak of the member.
func (m Member) name() string {
	if m.URL != "" {
		return m.URL
	}
	return m.ID
}
