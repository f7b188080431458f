package main

import (
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/schemalog/schemalog/registry/auth/authtest"
)

// configured applies a properties file and "NAME=value" variables to serve's
// flags. It returns each flag's value as text.
func configured(t *testing.T, file string, words ...string) (cmd *serveCommand, flags map[string]string, ignored []string, err error) {
	t.Helper()
	var args []string
	if file != "" {
		args = []string{"--config", authtest.File(t, file)}
	}
	for _, word := range words {
		if name, value, _ := strings.Cut(word, "="); !strings.HasPrefix(word, "--") {
			t.Setenv(name, value)
		} else {
			args = append(args, word)
		}
	}
	cmd = new(serveCommand)
	parsed, err := kong.Must(cmd, kong.DefaultEnvars("SCHEMALOG"), kong.Vars{"listen": defaultListen}).Parse(args)
	if err != nil {
		t.Fatal(err)
	}
	ignored, err = cmd.applyConfluentSettings(parsed)
	flags = map[string]string{}
	for _, flag := range parsed.Flags() {
		flags[flag.Name] = fmt.Sprint(flag.Target.Interface())
		if hidden, ok := flag.Target.Interface().(secret); ok {
			flags[flag.Name] = string(hidden)
		}
	}
	return cmd, flags, ignored, err
}

const (
	brokersLine = "kafkastore.bootstrap.servers=k:9092\n"
	saslLines   = brokersLine + "kafkastore.security.protocol=sasl_plaintext\n"
	secured     = `# From production
listeners = http://0.0.0.0:8081, INTERNAL://0.0.0.0:8082
listener.protocol.map=internal:https
inter.instance.listener.name=internal
listener.name.internal.ssl.keystore.location=/own.jks
ssl.keystore.password=store
ssl.truststore.location=/trust.jks
ssl.client.authentication=requested
ssl.enabled.protocols=TLSv1.3
host.name=sr1
kafkastore.bootstrap.servers=SASL_SSL://a:9093, PLAINTEXT://b:9092,c:9093
kafkastore.security.protocol=SASL_SSL
kafkastore.sasl.mechanism=SCRAM-SHA-512
kafkastore.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="sr" \
    password="p;w=\\"x\\" //y";
kafkastore.ssl.endpoint.identification.algorithm=
kafkastore.topic.config.min.insync.replicas=2
master.eligibility=FALSE
leader.eligibility=true
schema.compatibility.level=full
access.control.allow.origin=https://a, https://b
`
)

var securedFlags = map[string]string{
	"listen": "[http://0.0.0.0:8081 https://0.0.0.0:8082]", "advertise": "https://sr1:8082",
	"tls-cert": "/own.jks", "tls-cert-password": "store", "tls-client-ca": "/trust.jks", "tls-client-auth": "optional", "tls-require-tls13": "true",
	"brokers": "[a:9093 c:9093]", "kafka-tls": "true", "kafka-skip-host-check": "true",
	"kafka-sasl": "SCRAM-SHA-512", "kafka-user": "sr", "kafka-password": `p;w="x" //y`,
	"topic-config": "map[min.insync.replicas:2]", "leader-eligible": "false", "default-level": "full", "cors-origins": "[https://a https://b]",
}

func TestSettingsBecomeFlags(t *testing.T) {
	jaasFile := authtest.File(t, "/* KafkaClient */ Other { a.B required; };\nKafkaClient {\n a.PlainLoginModule required\n username=sr // us\n password='p w';\n};")
	for name, c := range map[string]struct {
		file  string
		words []string
		want  map[string]string
	}{
		"secured":             {file: secured, want: securedFlags},
		"as Notepad saves it": {file: "\ufeff" + strings.ReplaceAll(secured, "\n", "\r\n"), want: securedFlags},
		"container": {
			words: []string{"SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS=PLAINTEXT://k:9092", "SCHEMA_REGISTRY_HOST_NAME=sr",
				"SCHEMA_REGISTRY_SCHEMA_REGISTRY_GROUP_ID=g", "SCHEMA_REGISTRY_KAFKASTORE_GROUP_ID=reader", "SCHEMA_REGISTRY_PORT=tcp://10.0.0.1:80"},
			want: map[string]string{"brokers": "[k:9092]", "listen": "[http://0.0.0.0:8081]", "advertise": "http://sr:8081", "group": "g"},
		},
		"a client's shell": {
			words: []string{"SCHEMA_REGISTRY_URL=http://x", "SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO=a:b", "SCHEMA_REGISTRY_SSL_TRUSTSTORE_LOCATION=/t", "SCHEMA_REGISTRY_PORT=1"},
			want:  map[string]string{"listen": "[127.0.0.1:8081]", "brokers": "[]", "tls-client-ca": ""},
		},
		"flags win, then our variables, then Confluent's": {
			file: secured + "kafkastore.topic=file\nschema.registry.group.id=file",
			words: []string{"--leader-eligible", "--kafka-password-file=/p", "SCHEMALOG_TOPIC=ours", "SCHEMA_REGISTRY_KAFKASTORE_TOPIC=theirs",
				"SCHEMA_REGISTRY_SCHEMA_REGISTRY_GROUP_ID=theirs"},
			want: map[string]string{"leader-eligible": "true", "kafka-password": "", "topic": "ours", "group": "theirs"},
		},
		"a folder wins over brokers": {file: secured, words: []string{"--data-dir=d"}, want: map[string]string{"brokers": "[]"}},
		"moving the listener keeps its protection": {
			file: secured, words: []string{"--listen=127.0.0.1:1"}, want: map[string]string{"tls-cert": "/own.jks", "advertise": ""},
		},
		"a trust store alone asks no client for a certificate": {
			file: brokersLine + "listeners=https://:1\nssl.truststore.location=/t", want: map[string]string{"tls-client-auth": "none"},
		},
		"JAAS file": {
			file: saslLines + "kafkastore.sasl.mechanism=PLAIN", words: []string{"SCHEMA_REGISTRY_OPTS=-Xmx1g -Djava.security.auth.login.config=" + jaasFile},
			want: map[string]string{"kafka-user": "sr", "kafka-password": "p w"},
		},
		"OAuth with a provided secret": {
			file: saslLines + "kafkastore.sasl.mechanism=OAUTHBEARER\nkafkastore.sasl.oauthbearer.token.endpoint.url=https://t\n" +
				"config.providers=file\nconfig.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider\n" +
				`kafkastore.sasl.jaas.config=a.OAuthBearerLoginModule required clientId=c extension_logicalCluster="l" ` +
				`clientSecret="${file:` + authtest.File(t, "Key=s") + `:Key}";`,
			want: map[string]string{"kafka-oauth-url": "https://t", "kafka-oauth-client": "c", "kafka-oauth-secret": "s", "kafka-oauth-extensions": "map[logicalCluster:l]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, flags, _, err := configured(t, c.file, c.words...)
			if err != nil {
				t.Fatal(err)
			}
			for flag, want := range c.want {
				if got, ok := flags[flag]; !ok || got != want {
					t.Errorf("--%s is %q, want %q", flag, got, want)
				}
			}
		})
	}
}

func TestOnlyJVMSettingsAreReported(t *testing.T) {
	_, _, ignored, err := configured(t, brokersLine+"debug=true\nmetadata.encoder.secret=\ndos.filter.enabled=false", "SCHEMA_REGISTRY_HEAP_OPTS=-Xmx1g",
		"SCHEMA_REGISTRY_SERVICE_HOST=10.0.0.1", "SCHEMA_REGISTRY_SERVICE_PORT_HTTP=80", "SCHEMA_REGISTRY_PORT_80_TCP_ADDR=10.0.0.1",
		"SCHEMA_REGISTRY_SSL_PORT=tcp://10.0.0.2:443", "SCHEMA_REGISTRY_SSL_SERVICE_PORT=443")
	if want := []string{"debug", "dos.filter.enabled", "heap.opts", "metadata.encoder.secret"}; err != nil || !slices.Equal(ignored, want) {
		t.Errorf("%v, %v", ignored, err)
	}
}

func TestWeightySettingsStopTheStart(t *testing.T) {
	plain := saslLines + "kafkastore.sasl.mechanism=PLAIN\nkafkastore.sasl.jaas.config="
	for file, want := range map[string]string{
		"metadata.encoder.secret=hunter2":                     "metadata.encoder.secret",
		"resource.extension.class=a.Security":                 "Java extensions",
		"confluent.schema.registry.authorizer.class=a":        "bears on security",
		"authentication.method=basic":                         "--users-file",
		"authentication.method=BASIC\nauthentication.roles=a": "--policy-file",
		"listeners=https://:1\nssl.cipher.suites=A":           "cipher suites",
		"listeners=https://:1\nssl.client.authentication=yes": "ssl.client.authentication",
		"listeners=8081":                         "setting listeners",
		"leader.eligibility=maybe":               "setting leader.eligibility",
		"kafkastore.topic=t":                     "kafkastore.bootstrap.servers",
		"kafkastore.connection.url=z:2181":       "ZooKeeper",
		"kafkastore.bootstrap.servers=SSL://k:1": "no entry uses PLAINTEXT",
		"debug=true":                             "kafkastore.bootstrap.servers",
		"SCHEMA_REGISTRY_HOST_NAME=a":            "not in the form",
		saslLines:                                "Kerberos",
		plain + `a.PlainLoginModule required password="hunter2`: "not of the form",
		plain + `a.IAMLoginModule required password="hunter2";`: "login module",
	} {
		if _, _, _, err := configured(t, file); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestPEMInsideProperties(t *testing.T) {
	authority := authtest.NewAuthority()
	for _, joint := range []string{" \\\n  ", "\\\n", `\n`} {
		cmd, _, _, err := configured(t, brokersLine+"kafkastore.security.protocol=SSL\nkafkastore.ssl.truststore.certificates="+
			strings.ReplaceAll(strings.TrimSpace(authority.CertPEM), "\n", joint))
		block, _ := pem.Decode([]byte(cmd.Log.Kafka.trustPEM))
		if err != nil || block == nil || !slices.Equal(block.Bytes, authority.Leaf.Raw) {
			t.Errorf("lines joined by %q: %v", joint, err)
		}
	}
}
