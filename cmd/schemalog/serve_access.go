package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/front"
	"github.com/schemalog/schemalog/storage/kafkaconf"
)

type accessFlags struct {
	UsersFile      string    `placeholder:"FILE" help:"An htpasswd file of bcrypt hashes, for Basic logins."`
	OIDC           oidcFlags `embed:"" prefix:"oidc-"`
	PolicyFile     string    `placeholder:"FILE" help:"Who may do what. Without one, whoever gets in may do everything."`
	AllowAnonymous bool      `help:"Let in callers who do not log in, even beyond loopback."`
	AllowedHosts   []string  `placeholder:"NAME" help:"Host names that anonymous callers may use, besides localhost and addresses."`
	CORSOrigins    []string  `name:"cors-origins" placeholder:"ORIGIN" help:"Origins of web pages that may call the registry."`
	CORSMethods    []string  `name:"cors-methods" placeholder:"METHOD" help:"Methods they may use (default: GET, POST, HEAD)."`
	CORSHeaders    []string  `name:"cors-headers" placeholder:"NAME" help:"Headers they may send (default: those the registry reads)."`
}

type oidcFlags struct {
	Issuer         string `placeholder:"URL" help:"Accept bearer tokens of this OpenID Connect issuer."`
	Audience       string `placeholder:"NAME" help:"The audience that those tokens must name."`
	KeysURL        string `placeholder:"URL" help:"The issuer's key set, if it cannot be discovered."`
	CA             string `name:"ca" placeholder:"FILE" help:"Authorities to trust for the issuer's own certificate."`
	PrincipalClaim string `default:"sub" help:"Claim that names the caller."`
	GroupsClaim    string `default:"groups" help:"Claim that lists the caller's groups."`
}

type limitFlags struct {
	RateLimit   float64       `placeholder:"N" help:"Requests a second for each caller, on each replica (default: no limit)."`
	RateBurst   int           `placeholder:"N" help:"Requests that a caller may make at once (default: two seconds' worth)."`
	MaxBodyMB   uint16        `name:"max-body-mb" default:"8" help:"Largest request body, in MiB."`
	ReadTimeout time.Duration `default:"30s" help:"Time for a whole request to arrive."`
}

type serverTLSFlags struct {
	Identity   identityFlags `embed:""`
	Clients    trustFlags    `embed:"" prefix:"client-"`
	ClientAuth string        `default:"" enum:",required,optional,none" placeholder:"MODE" help:"Client certificates: required (the default with --tls-client-ca), optional or none."`
	TLS13Only  bool          `name:"require-tls13" env:"SCHEMALOG_TLS_REQUIRE_TLS13" help:"Refuse TLS 1.2."`

	trustPEM, identityPEM string
}

// access is the flags above with their files read.
type access struct {
	front        front.Config
	policy       *auth.PolicyFile
	certificates *auth.Reloaded[front.Certificates] // nil without TLS
	peerTLS      *tls.Config                        // towards a Confluent leader
	minTLS       uint16
	// hasLogin says whether any caller can prove who they are.
	hasLogin bool
}

// openAccess reads the files, and follows their changes until ctx ends.
func (cmd *serveCommand) openAccess(ctx context.Context, log *slog.Logger) (*access, error) {
	f := &cmd.Access
	a := &access{front: front.Config{
		Log: log, Hosts: f.AllowedHosts,
		CORS: front.CORS{Origins: f.CORSOrigins, Methods: f.CORSMethods, Headers: f.CORSHeaders},
	}}
	err := errors.Join(cmd.Limits.apply(&a.front), a.openCertificates(&cmd.TLS), a.openLogin(ctx, f))
	if err != nil {
		return nil, err
	}
	if f.PolicyFile != "" {
		if a.policy, err = auth.OpenPolicy(f.PolicyFile); err != nil {
			return nil, err
		}
		go a.policy.Watch(ctx, log)
	}
	if a.certificates != nil {
		go a.certificates.Watch(ctx, log)
	}
	if users := a.front.Login.Users; users != nil {
		go users.Watch(ctx, log)
	}
	a.hasLogin = a.hasLogin || a.front.Login != auth.Login{}
	a.front.AllowAnonymous = f.AllowAnonymous || !a.hasLogin
	return a, nil
}

func (a *access) openLogin(ctx context.Context, f *accessFlags) (err error) {
	if f.UsersFile != "" {
		if a.front.Login.Users, err = auth.OpenUsers(f.UsersFile); err != nil {
			return err
		}
	}
	o := f.OIDC
	if o.Issuer+o.Audience+o.KeysURL+o.CA == "" {
		return nil
	}
	if o.Issuer == "" || o.Audience == "" {
		return errors.New("bearer tokens need both --oidc-issuer and --oidc-audience")
	}
	config := auth.TokenConfig{Issuer: o.Issuer, Audience: o.Audience, KeysURL: o.KeysURL, PrincipalClaim: o.PrincipalClaim, GroupsClaim: o.GroupsClaim}
	if o.CA != "" {
		if config.RootCAs, err = (kafkaconf.Trust{File: o.CA}).Load(); err != nil {
			return fmt.Errorf("--oidc-ca: %w", err)
		}
	}
	a.front.Login.Tokens, err = auth.NewTokens(ctx, config)
	return err
}

func (a *access) openCertificates(f *serverTLSFlags) error {
	var s secrets
	identity := f.Identity.store(&s, "tls-", f.identityPEM)
	trust := f.Clients.store(&s, "tls-client-", f.trustPEM)
	trusts := trust.File+trust.PEM != ""
	switch {
	case s.err != nil:
		return s.err
	case f.ClientAuth != "" && f.ClientAuth != "none" && !trusts:
		return errors.New("client certificates need --tls-client-ca (ssl.truststore.location), to say whose are believed")
	case identity == kafkaconf.Identity{} && !trusts:
		return nil
	case identity.File+identity.PEM == "":
		return errors.New("TLS needs the server's own certificate: give --tls-cert")
	}
	a.hasLogin = trusts && f.ClientAuth != "none"
	a.front.RequireCertificate = a.hasLogin && f.ClientAuth != "optional"
	if f.TLS13Only {
		a.minTLS = tls.VersionTLS13
	}
	asksClients := a.hasLogin
	load := func() (_ *front.Certificates, err error) {
		var c front.Certificates
		if c.Own, err = identity.Load(); err != nil {
			return nil, fmt.Errorf("--tls-cert: %w", err)
		}
		if asksClients {
			if c.ClientCAs, err = trust.Load(); err != nil {
				return nil, fmt.Errorf("--tls-client-ca: %w", err)
			}
		}
		return &c, nil
	}
	files := slices.DeleteFunc([]string{identity.File, identity.KeyFile, trust.File}, func(path string) bool { return path == "" })
	var err error
	if a.certificates, err = auth.NewReloaded(load, files...); err != nil {
		return err
	}
	// Confluent's nodes call each other with the stores of their listener.
	if a.peerTLS, err = clientTLS(trust, identity); err == nil {
		a.peerTLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &a.certificates.Current().Own, nil }
	}
	return err
}

func (f limitFlags) apply(config *front.Config) error {
	if !(f.RateLimit >= 0 && f.RateLimit <= 1e9) || f.RateBurst < 0 || f.MaxBodyMB == 0 || f.ReadTimeout <= 0 {
		return errors.New("--rate-limit, --rate-burst, --max-body-mb and --read-timeout must be positive")
	}
	config.Limits = front.Limits{BodyBytes: int64(f.MaxBodyMB) << 20, ReadTime: f.ReadTimeout}
	if f.RateLimit > 0 {
		if f.RateBurst == 0 {
			f.RateBurst = int(math.Ceil(2 * f.RateLimit))
		}
		config.Rate = auth.NewRateLimit(f.RateLimit, f.RateBurst)
	}
	return nil
}
