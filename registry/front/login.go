package front

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/schemalog/schemalog/registry/auth"
)

// admit fills in who the caller is, or says why the request goes no further.
func (s *Server) admit(r *http.Request, caller *auth.Caller, probe bool) *refusal {
	if !probe {
		id, refusal := s.identify(r, caller)
		if refusal != nil {
			return refusal
		}
		caller.Principal, caller.Groups = id.Principal, id.Groups
	}
	if caller.Anonymous() && s.config.CheckHost && !s.knownHost(r.Host) {
		return &refusal{foreignHost, fmt.Sprintf(
			"this registry does not answer to the name %.100q; call it by its address, or start it with --allowed-hosts", hostOf(r.Host))}
	}
	if !probe && !s.config.Rate.Allow(*caller) {
		return &refusal{overRate, fmt.Sprintf("over the rate limit of %g requests a second for one caller", s.config.Rate.PerSecond())}
	}
	return nil
}

// identify prefers a password or token to a certificate, which may be a proxy's.
func (s *Server) identify(r *http.Request, caller *auth.Caller) (auth.Identity, *refusal) {
	certified := r.TLS != nil && len(r.TLS.VerifiedChains) > 0
	if certified && time.Now().After(r.TLS.VerifiedChains[0][0].NotAfter) {
		return auth.Identity{}, &refusal{wrongLogin, "the client certificate has expired since this connection was made"}
	}
	var id auth.Identity
	var err error
	switch {
	case s.config.RequireCertificate && !certified:
		return id, &refusal{noLogin, "this registry needs a client certificate from an authority that it trusts"}
	case caller.Authorization != "" && s.config.Login != auth.Login{}:
		id, err = s.config.Login.Identify(r.Context(), caller.Authorization, caller.Address)
	case certified:
		id, err = auth.CertificateIdentity(r.TLS.VerifiedChains[0][0])
	case !s.config.AllowAnonymous:
		return id, &refusal{noLogin, "this registry needs a login: " + s.loginMethods()}
	}
	switch {
	case err == nil:
		return id, nil
	case errors.Is(err, auth.ErrBusy), errors.Is(err, auth.ErrIssuerDown):
		return id, &refusal{unavailable, err.Error()}
	}
	return id, &refusal{wrongLogin, err.Error()}
}

func (s *Server) loginMethods() string {
	var methods []string
	if s.config.Login.Users != nil {
		methods = append(methods, "a user name and password")
	}
	if s.config.Login.Tokens != nil {
		methods = append(methods, "a bearer token")
	}
	if len(methods) == 0 {
		return "a client certificate"
	}
	return strings.Join(methods, " or ")
}

func (s *Server) challenge(h http.Header) {
	if s.config.Login.Users != nil {
		h.Add("WWW-Authenticate", `Basic realm="schemalog", charset="UTF-8"`)
	}
	if s.config.Login.Tokens != nil {
		h.Add("WWW-Authenticate", `Bearer realm="schemalog"`)
	}
}
