package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"strings"
	"sync"
	"time"
)

// MaxAuthorizationBytes bounds an Authorization header; tokens with hundreds of groups fit.
const MaxAuthorizationBytes = 32 << 10

// Identity is what a login proved.
type Identity struct {
	Principal string
	Groups    []string
	// Expires is when the proof runs out; zero if it does not.
	Expires time.Time
}

// ErrBusy means that a login could be neither accepted nor refused for now.
var ErrBusy = errors.New("too many logins are being checked; try again shortly")

// Login checks Authorization headers. A nil field turns that method off.
type Login struct {
	Users  *UsersFile
	Tokens *Tokens
}

// Identify checks the Authorization header that came from a peer's address.
// Its errors hold no secret and may be shown to the caller.
func (l Login) Identify(ctx context.Context, authorization, address string) (Identity, error) {
	if len(authorization) > MaxAuthorizationBytes {
		return Identity{}, errors.New("the Authorization header is over the limit of 32 KiB")
	}
	scheme, credentials, _ := strings.Cut(authorization, " ")
	credentials = strings.TrimLeft(credentials, " ")
	switch {
	case l.Users != nil && strings.EqualFold(scheme, "Basic"):
		return l.Users.identify(ctx, credentials, address)
	case l.Tokens != nil && strings.EqualFold(scheme, "Bearer"):
		return l.Tokens.identify(ctx, credentials)
	}
	return Identity{}, errors.New("this registry does not take that kind of Authorization header")
}

// CertificateIdentity names the holder of a client certificate that has been
// verified: by its common name, or else its first URI, DNS or e-mail name.
func CertificateIdentity(cert *x509.Certificate) (Identity, error) {
	id := Identity{Expires: cert.NotAfter}
	switch {
	case cert.Subject.CommonName != "":
		id.Principal = cert.Subject.CommonName
	case len(cert.URIs) > 0:
		id.Principal = cert.URIs[0].String()
	case len(cert.DNSNames) > 0:
		id.Principal = cert.DNSNames[0]
	case len(cert.EmailAddresses) > 0:
		id.Principal = cert.EmailAddresses[0]
	default:
		return Identity{}, errors.New("the client certificate has neither a common name nor an alternative name")
	}
	return id, nil
}

const maxRemembered = 10_000

// digest stands for a secret in memory, salted so that a dump of the table
// cannot be matched against another process's.
type digest [sha256.Size]byte

var salt = rand.Text()[:16]

func digestOf(secret string) digest {
	var room [256]byte // passwords fit on the stack
	return sha256.Sum256(append(append(room[:0], salt...), secret...))
}

// memo remembers a bounded number of outcomes, dropping an arbitrary one when full.
type memo[V any] struct {
	mu      sync.RWMutex
	entries map[digest]V
}

func (m *memo[V]) get(key digest) (V, bool) {
	m.mu.RLock()
	value, ok := m.entries[key]
	m.mu.RUnlock()
	return value, ok
}

func (m *memo[V]) put(key digest, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[digest]V{}
	}
	if len(m.entries) >= maxRemembered {
		for old := range m.entries {
			delete(m.entries, old)
			break
		}
	}
	m.entries[key] = value
}
