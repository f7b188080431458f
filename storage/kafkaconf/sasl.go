package kafkaconf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

const (
	mechanismList = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
	tokenTimeout  = 10 * time.Second
)

// SASL says how to log in to the brokers. The zero value does not log in.
type SASL struct {
	// Mechanism is one of the constants, in any letter case.
	Mechanism string
	// User and Password serve PLAIN and SCRAM.
	User, Password string
	OAuth          OAuth
}

// OAuth holds either a fixed Token or what the client credentials grant needs.
type OAuth struct {
	Token                  string
	TokenURL               string
	ClientID, ClientSecret string
	Scopes                 []string
	// Extensions are sent to the broker with the token (KIP-342).
	Extensions map[string]string
}

func (s SASL) mechanism() (sasl.Mechanism, error) {
	name := strings.ToUpper(strings.TrimSpace(s.Mechanism))
	switch name {
	case "":
		if cmp.Or(s.User, s.Password, s.OAuth.Token, s.OAuth.TokenURL, s.OAuth.ClientID, s.OAuth.ClientSecret) != "" {
			return nil, errors.New("credentials are given but no mechanism: choose " + mechanismList)
		}
		return nil, nil
	case OAuthBearer:
		return s.OAuth.mechanism()
	case Plain, ScramSHA256, ScramSHA512:
		return s.passwordMechanism(name)
	default:
		return nil, fmt.Errorf("mechanism %q is not supported: choose %s", s.Mechanism, mechanismList)
	}
}

func (s SASL) passwordMechanism(name string) (sasl.Mechanism, error) {
	switch {
	case s.User == "" || s.Password == "":
		return nil, fmt.Errorf("%s needs a user and a password", name)
	case name == Plain:
		return plain.Auth{User: s.User, Pass: s.Password}.AsMechanism(), nil
	case name == ScramSHA256:
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha256Mechanism(), nil
	default:
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha512Mechanism(), nil
	}
}

func (o OAuth) mechanism() (sasl.Mechanism, error) {
	tokens, err := o.tokenSource()
	if err != nil {
		return nil, err
	}
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			// The library's message holds the reply's body, which may echo the secret.
			return oauth.Auth{}, fmt.Errorf("the OAuth token endpoint answered %d %q: check the client ID, secret and scopes",
				refusal.Response.StatusCode, refusal.ErrorCode)
		}
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("get an OAuth token: %w", err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: o.Extensions}, nil
	}), nil
}

func (o OAuth) tokenSource() (oauth2.TokenSource, error) {
	switch {
	case o.Token != "" && o.TokenURL != "":
		return nil, errors.New("OAUTHBEARER takes a token or a token URL, not both")
	case o.Token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: o.Token}), nil
	case o.TokenURL == "" || o.ClientID == "" || o.ClientSecret == "":
		return nil, errors.New("OAUTHBEARER needs a token, or a token URL with a client ID and secret")
	}
	if u, err := url.Parse(o.TokenURL); err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, errors.New("the OAuth token URL must start with https:// or http://")
	}
	grant := clientcredentials.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, TokenURL: o.TokenURL, Scopes: o.Scopes}
	return grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout})), nil
}
