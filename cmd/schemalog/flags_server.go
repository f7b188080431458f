package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/storage/kafkaconf"
)

const defaultURL = "127.0.0.1:8081"

// serverFlags say how to reach a running registry.
type serverFlags struct {
	URL   []string   `name:"url" placeholder:"URL" help:"The registry, or several of its replicas (default: http://127.0.0.1:8081)."`
	Login loginFlags `embed:"" group:"Logging in to the registry"`
}

type loginFlags struct {
	User         string        `placeholder:"NAME" help:"User name for a Basic login."`
	Password     secret        `placeholder:"SECRET" help:"Its password."`
	PasswordFile string        `placeholder:"FILE" help:"The same, from a file."`
	Token        secret        `placeholder:"SECRET" help:"A bearer token."`
	TokenFile    string        `placeholder:"FILE" help:"The same, from a file."`
	Trust        trustFlags    `embed:""`
	Identity     identityFlags `embed:""`
	RetryFor     time.Duration `default:"5s" help:"How long to keep trying a registry that is unavailable."`
}

// given reports whether --url was set, for commands that can also work on a log.
func (f *serverFlags) given() bool { return len(f.URL) > 0 }

func (f *serverFlags) addresses() []string {
	if f.given() {
		return f.URL
	}
	return []string{defaultURL}
}

// dial returns a client, which the caller closes. It connects at the first call.
func (f *serverFlags) dial() (*client.Client, error) {
	options, err := f.Login.options()
	if err != nil {
		return nil, err
	}
	return client.New(f.addresses(), append(options, client.WithRetryFor(f.Login.RetryFor))...)
}

func (f *loginFlags) options() ([]client.Option, error) {
	var s secrets
	password, token := s.read("password", f.Password, f.PasswordFile), s.read("token", f.Token, f.TokenFile)
	config, err := f.tlsConfig()
	if err = errors.Join(s.err, err); err != nil {
		return nil, err
	}
	var options []client.Option
	switch {
	case token != "" && f.User != "":
		return nil, errors.New("log in with --user or with --token, not both")
	case token != "":
		options = append(options, client.WithBearerToken(strings.TrimSpace(token)))
	case (f.User == "") != (password == ""):
		return nil, errors.New("a Basic login needs both --user and --password-file (or SCHEMALOG_PASSWORD)")
	case f.User != "":
		options = append(options, client.WithBasicAuth(f.User, password))
	}
	if config != nil {
		options = append(options, client.WithTLS(config))
	}
	return options, nil
}

// tlsConfig is nil if no flag asks for more than the system's authorities.
func (f *loginFlags) tlsConfig() (*tls.Config, error) {
	var s secrets
	trust, identity := f.Trust.store(&s, "", ""), f.Identity.store(&s, "", "")
	if s.err != nil {
		return nil, s.err
	}
	return clientTLS(trust, identity)
}

func clientTLS(trust kafkaconf.Trust, identity kafkaconf.Identity) (config *tls.Config, err error) {
	if trust == (kafkaconf.Trust{}) && identity == (kafkaconf.Identity{}) {
		return nil, nil
	}
	config = new(tls.Config)
	if trust != (kafkaconf.Trust{}) {
		if config.RootCAs, err = trust.Load(); err != nil {
			return nil, fmt.Errorf("the authorities to trust: %w", err)
		}
	}
	if identity != (kafkaconf.Identity{}) {
		own, err := identity.Load()
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}
