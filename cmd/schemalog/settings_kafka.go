package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/storage/kafkaconf"
)

func (s *settings) kafka(kafka *kafkaFlags, deployment bool) {
	if s.given["data-dir"] {
		s.ignore("kafkastore.")
		return
	}
	protocol, from := s.take("kafkastore.security.protocol")
	protocol = cmp.Or(strings.ToUpper(protocol), "PLAINTEXT")
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, protocol) {
		s.refuse(from, "%q is not PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", protocol)
	}
	s.brokers(protocol, deployment)
	s.topic()
	if milliseconds, from := s.take("kafkagroup.session.timeout.ms"); milliseconds != "" {
		s.set("session-timeout", milliseconds+"ms", from)
	}
	if strings.HasSuffix(protocol, "SSL") {
		s.set("kafka-tls", "true", from)
	}
	if kafka.Security.TLS {
		s.kafkaTLS(kafka)
	} else {
		s.ignore("kafkastore.ssl.")
	}
	if strings.HasPrefix(protocol, "SASL") {
		s.kafkaSASL(&kafka.Security)
	} else {
		s.ignore("kafkastore.sasl.")
	}
}

// brokers keeps the entries that name no protocol, or the one in use.
func (s *settings) brokers(protocol string, deployment bool) {
	list, from := s.take("kafkastore.bootstrap.servers")
	zookeeper, _ := s.take("kafkastore.connection.url")
	if s.given["brokers"] {
		return
	}
	var brokers []string
	for _, entry := range splitList(list) {
		if scheme, address, has := strings.Cut(entry, "://"); !has {
			brokers = append(brokers, entry)
		} else if strings.EqualFold(scheme, protocol) {
			brokers = append(brokers, address)
		}
	}
	switch {
	case len(brokers) > 0:
		s.set("brokers", strings.Join(brokers, ","), from)
	case list != "":
		s.refuse(from, "no entry uses %s, which is what kafkastore.security.protocol says", protocol)
	case zookeeper != "":
		s.refuse("kafkastore.connection.url", "ZooKeeper is not used; name the brokers in kafkastore.bootstrap.servers")
	case deployment || slices.ContainsFunc(s.remaining(), func(name string) bool { return strings.HasPrefix(name, "kafkastore.") }):
		// Serving an empty folder instead would give out IDs that the topic has given.
		s.refuse("kafkastore.bootstrap.servers", "it is missing; name the brokers, or give --data-dir")
	}
}

func (s *settings) topic() {
	s.copy("topic", "kafkastore.topic")
	s.copy("group", "schema.registry.group.id")
	s.copy("topic-replicas", "kafkastore.topic.replication.factor")
	s.copy("skip-topic-checks", "kafkastore.topic.skip.validation")
	var entries []string
	for _, name := range s.remaining() {
		if key, ok := strings.CutPrefix(name, "kafkastore.topic.config."); ok {
			value, _ := s.take(name)
			entries = append(entries, key+"="+value)
		}
	}
	s.set("topic-config", strings.Join(entries, ";"), "kafkastore.topic.config")
}

func (s *settings) kafkaTLS(kafka *kafkaFlags) {
	if s.values["kafkastore.ssl.truststore.location"] == "" && s.values["kafkastore.ssl.truststore.certificates"] == "" {
		s.set("kafka-ca", s.javaOption("javax.net.ssl.trustStore"), "opts")
		s.set("kafka-ca-password", s.javaOption("javax.net.ssl.trustStorePassword"), "opts")
	}
	kafka.trustPEM, kafka.identityPEM = s.stores("kafkastore.ssl.", "kafka-", "kafka-")
	const hostCheck = "kafkastore.ssl.endpoint.identification.algorithm"
	if algorithm, present := s.values[hostCheck]; present && algorithm == "" {
		s.set("kafka-skip-host-check", "true", hostCheck)
	}
	s.take(hostCheck)
}

// stores takes the ssl properties under a prefix. The two flag prefixes are
// those of the authorities and of our own certificate.
func (s *settings) stores(prefix, trust, own string) (trustPEM, identityPEM string) {
	s.copy(trust+"ca", prefix+"truststore.location")
	s.copy(trust+"ca-password", prefix+"truststore.password")
	s.copy(own+"cert", prefix+"keystore.location")
	s.copy(own+"cert-password", prefix+"keystore.password")
	s.copy(own+"key-password", prefix+"key.password")
	s.take(prefix+"truststore.type", prefix+"keystore.type") // told from the contents
	if protocols, from := s.take(prefix + "enabled.protocols"); strings.EqualFold(protocols, "TLSv1.3") {
		s.set(own+"require-tls13", "true", from)
	}
	trustPEM, _ = s.take(prefix + "truststore.certificates")
	chain, _ := s.take(prefix + "keystore.certificate.chain")
	key, _ := s.take(prefix + "keystore.key")
	return pemLines(trustPEM), pemLines(strings.TrimSpace(chain + "\n" + key))
}

var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// pemLines restores the line breaks that a properties file takes out of PEM.
func pemLines(text string) string { return pemBoundary.ReplaceAllString(text, "\n$1\n") }

func (s *settings) kafkaSASL(security *kafkaSecurity) {
	mechanism, _ := s.take("kafkastore.sasl.mechanism")
	s.set("kafka-sasl", cmp.Or(mechanism, "GSSAPI"), "kafkastore.sasl.mechanism")
	if strings.EqualFold(security.Mechanism, "GSSAPI") {
		s.refuse("kafkastore.sasl.mechanism", "Kerberos (GSSAPI, which is also the default) is not supported; "+
			"use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
		s.ignore("kafkastore.sasl.")
		return
	}
	s.ignore("kafkastore.sasl.kerberos.")
	options, from := s.jaasOptions()
	if !strings.EqualFold(security.Mechanism, kafkaconf.OAuthBearer) {
		s.set("kafka-user", options["username"], from)
		s.set("kafka-password", options["password"], from)
		if strings.EqualFold(options["tokenauth"], "true") {
			s.refuse(from, "delegation tokens (tokenauth) are not supported; log in as a SCRAM user")
		}
		return
	}
	const grant = "kafkastore.sasl.oauthbearer."
	s.copy("kafka-oauth-url", grant+"token.endpoint.url")
	for _, row := range [][3]string{
		{"kafka-oauth-client", "client.credentials.client.id", "clientId"},
		{"kafka-oauth-secret", "client.credentials.client.secret", "clientSecret"},
		{"kafka-oauth-scopes", "scope", "scope"},
	} {
		value, _ := s.take(grant + row[1])
		s.set(row[0], cmp.Or(value, options[row[2]]), from)
	}
	var extensions []string
	for name, value := range options {
		if key, ok := strings.CutPrefix(name, "extension_"); ok {
			extensions = append(extensions, key+"="+value)
		}
	}
	s.set("kafka-oauth-extensions", strings.Join(extensions, ";"), from)
	if class, from := s.take("kafkastore.sasl.login.callback.handler.class"); class != "" && !strings.HasSuffix(class, ".OAuthBearerLoginCallbackHandler") {
		s.refuse(from, "a Java class cannot be loaded; get tokens with --kafka-oauth-url or --kafka-token-file")
	}
}

// jaasOptions reads the JAAS string or, failing that, the JVM's JAAS file.
func (s *settings) jaasOptions() (options map[string]string, from string) {
	text, from := s.take("kafkastore.sasl.jaas.config")
	var err error
	if text != "" {
		options, err = parseJAAS(text, "")
	} else if path := s.javaOption("java.security.auth.login.config"); path != "" {
		from = "opts (java.security.auth.login.config)"
		if text, err = readText(path); err == nil {
			options, err = parseJAAS(text, "KafkaClient")
		}
	}
	if err != nil {
		s.refuse(from, "%v", err)
	}
	return options, from
}

// javaOption returns a -D option of SCHEMA_REGISTRY_OPTS.
func (s *settings) javaOption(name string) string {
	for option := range strings.FieldsSeq(s.values["opts"]) {
		if value, ok := strings.CutPrefix(option, "-D"+name+"="); ok {
			return value
		}
	}
	return ""
}
