package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
)

const issuerTimeout = 10 * time.Second

// TokenConfig says which OpenID Connect bearer tokens are accepted.
type TokenConfig struct {
	Issuer   string
	Audience string
	// KeysURL is the issuer's JSON Web Key Set. If empty, it is discovered.
	KeysURL string
	// PrincipalClaim and GroupsClaim name claims; a dotted name may reach into an object.
	PrincipalClaim, GroupsClaim string
	// RootCAs verify the issuer's own certificate; nil means the system's.
	RootCAs *x509.CertPool
}

// Tokens checks bearer tokens: signature, issuer, audience and expiry.
type Tokens struct {
	config   TokenConfig
	verifier *oidc.IDTokenVerifier
	accepted memo[acceptedToken]
}

type acceptedToken struct {
	Identity
	recheck time.Time
}

// tokenRecheck is how long a verified token skips the signature check.
const tokenRecheck = time.Minute

// Shared secrets and "none" are left out: whoever can verify those can also sign.
var signingAlgorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.EdDSA,
}

// NewTokens finds the issuer's keys and returns a checker of its tokens.
func NewTokens(ctx context.Context, config TokenConfig) (*Tokens, error) {
	if config.Issuer == "" || config.Audience == "" {
		return nil, errors.New("bearer tokens need both an issuer and an audience")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: config.RootCAs}
	ctx = oidc.ClientContext(ctx, &http.Client{Transport: protectedTransport{transport}, Timeout: issuerTimeout})
	if config.KeysURL == "" {
		var err error
		if config.KeysURL, err = discoverKeys(ctx, config.Issuer); err != nil {
			return nil, fmt.Errorf("finding the keys of token issuer %s: %w", config.Issuer, err)
		}
	}
	keysURL, err := url.Parse(config.KeysURL)
	if err == nil {
		err = requireProtected(keysURL)
	}
	if err != nil {
		return nil, fmt.Errorf("the keys of token issuer %s: %w", config.Issuer, err)
	}
	keys := oidc.NewRemoteKeySet(context.WithoutCancel(ctx), config.KeysURL)
	checks := &oidc.Config{ClientID: config.Audience, SupportedSigningAlgs: signingAlgorithms}
	return &Tokens{config: config, verifier: oidc.NewVerifier(config.Issuer, keys, checks)}, nil
}

func discoverKeys(ctx context.Context, issuer string) (string, error) {
	provider, err := oidc.NewProvider(ctx, issuer)
	if err != nil {
		return "", err
	}
	var discovered struct {
		KeysURL string `json:"jwks_uri"`
	}
	err = provider.Claims(&discovered)
	return discovered.KeysURL, err
}

// protectedTransport holds redirects, too, to requireProtected.
type protectedTransport struct{ next http.RoundTripper }

func (t protectedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := requireProtected(r.URL); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(r)
}

func requireProtected(u *url.URL) error {
	if u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()) {
		return nil
	}
	return fmt.Errorf("%q is not an https URL, so anyone on the way could put in keys of their own", u.Redacted())
}

// IsLoopback reports whether a host, without port or brackets, can only be this machine.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

func (t *Tokens) identify(ctx context.Context, token string) (Identity, error) {
	key, now := digestOf(token), time.Now()
	if known, ok := t.accepted.get(key); ok && now.Before(known.recheck) && now.Before(known.Expires) {
		return known.Identity, nil
	}
	verified, err := t.verifier.Verify(ctx, token)
	if err != nil {
		return Identity{}, t.explain(err)
	}
	var claims map[string]json.RawMessage
	if err := verified.Claims(&claims); err != nil {
		return Identity{}, errors.New("the token's claims are not a JSON object")
	}
	id := Identity{Groups: claimStrings(claims, t.config.GroupsClaim), Expires: verified.Expiry}
	names := claimStrings(claims, t.config.PrincipalClaim)
	if len(names) != 1 || names[0] == "" {
		return Identity{}, fmt.Errorf("the token has no %q claim to name its holder", t.config.PrincipalClaim)
	}
	// Many issuers let people type any address into their profile.
	if t.config.PrincipalClaim == "email" && strings.Trim(string(claims["email_verified"]), `"`) == "false" {
		return Identity{}, errors.New("the token's e-mail address is not verified")
	}
	id.Principal = names[0]
	t.accepted.put(key, acceptedToken{id, now.Add(tokenRecheck)})
	return id, nil
}

// explain words a failure anew, since the library's errors quote parts of the
// token and replies of the issuer. It gives most of them no type to test.
func (t *Tokens) explain(err error) error {
	text := err.Error()
	switch _, expired := errors.AsType[*oidc.TokenExpiredError](err); {
	case expired:
		return errors.New("the token has expired")
	case strings.HasPrefix(text, "failed to verify signature: fetching keys"):
		return ErrIssuerDown
	case strings.HasPrefix(text, "oidc: expected audience"):
		return fmt.Errorf("the token is not meant for audience %q", t.config.Audience)
	case strings.HasPrefix(text, "oidc: id token issued by a different provider"):
		return fmt.Errorf("the token is not from issuer %q", t.config.Issuer)
	}
	return errors.New("the token is malformed, not valid yet, or not signed by the issuer")
}

// ErrIssuerDown means that a token could not be checked for now.
var ErrIssuerDown = errors.New("the token issuer's keys cannot be fetched; try again shortly")

// claimStrings reads a claim that is a string or a list of them.
func claimStrings(claims map[string]json.RawMessage, name string) []string {
	value, found := claims[name]
	if outer, inner, nested := strings.Cut(name, "."); !found && nested {
		var object map[string]json.RawMessage
		if json.Unmarshal(claims[outer], &object) != nil {
			return nil
		}
		return claimStrings(object, inner)
	}
	var many []string
	if json.Unmarshal(value, &many) == nil {
		return slices.Clip(many)
	}
	var one string
	if json.Unmarshal(value, &one) == nil {
		return []string{one}
	}
	return nil
}
