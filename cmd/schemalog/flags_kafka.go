package main

import (
	"crypto/tls"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/storage/kafkaconf"
)

// kafkaFlags say how to reach a Kafka cluster.
type kafkaFlags struct {
	Brokers  []string      `placeholder:"HOST:PORT" help:"Kafka brokers to start from."`
	Security kafkaSecurity `embed:"" prefix:"kafka-" group:"Secured Kafka"`

	// Confluent's properties can hold certificates themselves; no flag does.
	trustPEM, identityPEM string
}

type kafkaSecurity struct {
	TLS            bool          `help:"Use TLS. Any other TLS flag implies it."`
	Trust          trustFlags    `embed:""`
	Identity       identityFlags `embed:""`
	SkipHostCheck  bool          `help:"Accept a trusted certificate that is made out to another name."`
	TLS13Only      bool          `name:"require-tls13" env:"SCHEMALOG_KAFKA_REQUIRE_TLS13" help:"Refuse TLS 1.2."`
	Mechanism      string        `name:"sasl" placeholder:"MECHANISM" help:"PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."`
	User           string        `placeholder:"NAME" help:"SASL user."`
	Password       secret        `placeholder:"SECRET" help:"SASL password."`
	PasswordFile   string        `placeholder:"FILE" help:"The same, from a file."`
	Token          secret        `placeholder:"SECRET" help:"A fixed OAUTHBEARER token."`
	TokenFile      string        `placeholder:"FILE" help:"The same, from a file."`
	TokenURL       string        `name:"oauth-url" placeholder:"URL" help:"Token endpoint for the client credentials grant."`
	ClientID       string        `name:"oauth-client" placeholder:"ID" help:"OAuth client ID."`
	ClientSecret   secret        `name:"oauth-secret" placeholder:"SECRET" help:"OAuth client secret."`
	ClientSecretIn string        `name:"oauth-secret-file" placeholder:"FILE" help:"The same, from a file."`
	Scopes         []string      `name:"oauth-scopes" placeholder:"SCOPE" help:"OAuth scopes to ask for."`

	Extensions map[string]string `name:"oauth-extensions" placeholder:"KEY=VALUE" help:"SASL extensions to send with the token."`
}

// options returns the flags as options for a franz-go client.
func (f *kafkaFlags) options() ([]kgo.Opt, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	return config.Options()
}

func (f *kafkaFlags) config() (kafkaconf.Config, error) {
	var s secrets
	k := &f.Security
	config := kafkaconf.Config{
		Brokers: f.Brokers,
		TLS: kafkaconf.TLS{
			Enabled: k.TLS, SkipHostCheck: k.SkipHostCheck,
			Trust:    k.Trust.store(&s, "kafka-", f.trustPEM),
			Identity: k.Identity.store(&s, "kafka-", f.identityPEM),
		},
		SASL: kafkaconf.SASL{
			Mechanism: k.Mechanism, User: k.User, Password: s.read("kafka-password", k.Password, k.PasswordFile),
			OAuth: kafkaconf.OAuth{
				Token:    s.read("kafka-token", k.Token, k.TokenFile),
				TokenURL: k.TokenURL, Scopes: k.Scopes, Extensions: k.Extensions,
				ClientID: k.ClientID, ClientSecret: s.read("kafka-oauth-secret", k.ClientSecret, k.ClientSecretIn),
			},
		},
	}
	if k.TLS13Only {
		config.TLS.MinVersion = tls.VersionTLS13
	}
	return config, s.err
}

// trustFlags name certificate authorities.
type trustFlags struct {
	CA             string `name:"ca" placeholder:"FILE" help:"Authorities to trust: PEM, PKCS#12 or JKS."`
	CAPassword     secret `name:"ca-password" placeholder:"SECRET" help:"Password of that store."`
	CAPasswordFile string `name:"ca-password-file" placeholder:"FILE" help:"The same, from a file."`
}

// store falls back on pem if no file is named. prefix is that of the flags.
func (f trustFlags) store(s *secrets, prefix, pem string) kafkaconf.Trust {
	if f.CA != "" {
		pem = ""
	}
	return kafkaconf.Trust{File: f.CA, PEM: pem, Password: s.read(prefix+"ca-password", f.CAPassword, f.CAPasswordFile)}
}

// identityFlags name a certificate and its key.
type identityFlags struct {
	Cert             string `placeholder:"FILE" help:"Our certificate: a PEM chain, or a PKCS#12 or JKS store."`
	Key              string `placeholder:"FILE" help:"Its PEM key, if that is in a file of its own."`
	CertPassword     secret `placeholder:"SECRET" help:"Password of that store."`
	CertPasswordFile string `placeholder:"FILE" help:"The same, from a file."`
	KeyPassword      secret `placeholder:"SECRET" help:"Password of the key, if it has another."`
	KeyPasswordFile  string `placeholder:"FILE" help:"The same, from a file."`
}

func (f identityFlags) store(s *secrets, prefix, pem string) kafkaconf.Identity {
	if f.Cert != "" {
		pem = ""
	}
	return kafkaconf.Identity{
		File: f.Cert, KeyFile: f.Key, PEM: pem,
		Password:    s.read(prefix+"cert-password", f.CertPassword, f.CertPasswordFile),
		KeyPassword: s.read(prefix+"key-password", f.KeyPassword, f.KeyPasswordFile),
	}
}
