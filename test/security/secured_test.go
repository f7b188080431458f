//go:build integration

package security

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/registry/auth/authtest"
	"github.com/schemalog/schemalog/test/harness"
)

const kafkaPassword = "kafka-pw-7c1"

func securityPage(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "security.md"))
	harness.Must(t, err)
	return string(text)
}

// startSecuredKafka starts a broker that asks for SCRAM over TLS, and gives the
// user "schemalog" the ACLs that the manual lists and no others.
func startSecuredKafka(t *testing.T, authority *authtest.Certificate) (topic *harness.Topic, securedAddress string) {
	own := authority.Issue("kafka")
	broker := harness.StartBroker(t, harness.BrokerConfig{
		Listeners:  []string{"SASL_SSL"},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-512=[name=schemalog,password=" + kafkaPassword + "]"},
		Properties: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
			"sasl.enabled.mechanisms=SCRAM-SHA-512",
			"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + authtest.File(t, own.KeyPEM+own.CertPEM),
		},
	})
	topic = harness.NewTopic(t, broker.Addr)
	rows := regexp.MustCompile("(?m)^\\| (Topic|Group) `([^`]+)` \\| ([A-Za-z, ]+) \\|").FindAllStringSubmatch(securityPage(t), -1)
	if len(rows) == 0 {
		t.Fatal("docs/security.md has no table of ACLs")
	}
	for _, row := range rows {
		acls := kadm.NewACLs().Allow("User:schemalog").AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral)
		if row[1] == "Topic" {
			acls.Topics(strings.Replace(row[2], "_schemas", topic.Name, 1))
		} else {
			acls.Groups(topic.Name)
		}
		var operations []kadm.ACLOperation
		for name := range strings.SplitSeq(row[3], ", ") {
			operation, err := kmsg.ParseACLOperation(name)
			harness.Must(t, err)
			operations = append(operations, operation)
		}
		created, err := topic.Admin.CreateACLs(t.Context(), acls.Operations(operations...))
		harness.Must(t, err)
		for _, result := range created {
			harness.Must(t, result.Err)
		}
	}
	return topic, broker.Listeners["SASL_SSL"]
}

type pythonSettings map[string]string

func python(t *testing.T, subject string, settings ...pythonSettings) string {
	interpreter := os.Getenv("SCHEMALOG_TEST_PYTHON")
	if interpreter == "" {
		t.Fatal("set SCHEMALOG_TEST_PYTHON to a Python that has confluent-kafka")
	}
	all := pythonSettings{}
	for _, some := range settings {
		maps.Copy(all, some)
	}
	text, err := json.Marshal(all)
	harness.Must(t, err)
	var errors bytes.Buffer
	command := exec.CommandContext(t.Context(), interpreter, "testdata/login.py", subject, string(text))
	command.Stderr = &errors
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &errors)
	}
	return strings.TrimSpace(string(out))
}

// The policy is the manual's own example.
func TestSecuredCluster(t *testing.T) {
	t.Parallel()
	authority, issuer := authtest.NewAuthority(), authtest.NewIssuer(t)
	topic, securedBroker := startSecuredKafka(t, authority)
	_, example, _ := strings.Cut(securityPage(t), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	ca, server := authtest.File(t, authority.CertPEM), authority.Issue("registry")
	certFile, keyFile := authtest.File(t, server.CertPEM), authtest.File(t, server.KeyPEM)
	viaSecuredListener := *topic
	viaSecuredListener.Brokers = securedBroker
	cluster := harness.StartCluster(t, harness.ReplicaConfig{Topic: &viaSecuredListener, HTTPS: authority.Client(nil), Args: []string{
		"--kafka-ca", ca, "--kafka-sasl", "SCRAM-SHA-512", "--kafka-user", "schemalog", "--kafka-password-file", authtest.File(t, kafkaPassword+"\n"),
		"--tls-cert", certFile, "--tls-key", keyFile, "--tls-client-ca", ca, "--tls-client-auth", "optional",
		"--users-file", authtest.File(t, authtest.Users("alice", "olga")), "--policy-file", authtest.File(t, example),
		"--oidc-issuer", issuer.URL, "--oidc-audience", authtest.Audience, "--log-level", "debug",
	}})
	follower := cluster.Followers(t)[0]
	base := pythonSettings{"url": follower.URL, "ssl.ca.location": ca}
	token, service := issuer.Token(authtest.Claims{"sub": "pipeline", "groups": []string{"orders"}}), authority.Issue("orders-service")
	logins := map[string]pythonSettings{
		"olga": {"basic.auth.user.info": "olga:" + authtest.Password("olga")},
		"pipeline": {"bearer.auth.credentials.source": "STATIC_TOKEN", "bearer.auth.token": token,
			"bearer.auth.logical.cluster": "-", "bearer.auth.identity.pool.id": "-"},
		"orders-service": {"ssl.certificate.location": authtest.File(t, service.CertPEM), "ssl.key.location": authtest.File(t, service.KeyPEM)},
	}
	for principal, login := range logins {
		if own, foreign := python(t, "orders-"+principal, base, login), python(t, "billing-value", base, login); own != `"string"` || foreign != "403" {
			t.Errorf("%s got %s on its own subject, and %s on another's", principal, own, foreign)
		}
	}
	if got := python(t, "orders-value", base); got != "401" {
		t.Errorf("with no login: %s", got)
	}

	var written string
	for _, record := range topic.Records(t) {
		written += string(record.Value)
	}
	for principal := range logins {
		if !strings.Contains(written, fmt.Sprintf(`"principal":%q`, principal)) {
			t.Errorf("the forwarded write of %s is not theirs in the audit trail", principal)
		}
	}
	for _, r := range cluster.Replicas {
		if written += r.Log(); strings.Contains(r.Log(), "AUTHORIZATION_FAILED") {
			t.Errorf("%s needs more than the documented ACLs", r.Addr)
		}
	}
	for _, secret := range []string{kafkaPassword, token, authtest.Password("olga"), authtest.Basic("olga", authtest.Password("olga"))[len("Basic "):]} {
		if strings.Contains(written, secret) {
			t.Errorf("%q is in a log or in the topic", secret)
		}
	}

	t.Run("Confluent's properties", func(t *testing.T) {
		properties := authtest.File(t, strings.Join([]string{
			"kafkastore.security.protocol=SASL_SSL", "kafkastore.sasl.mechanism=SCRAM-SHA-512", "kafkastore.ssl.truststore.location=" + ca,
			`kafkastore.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="schemalog" password="` + kafkaPassword + `";`,
			"leader.eligibility=false",
		}, "\n"))
		joined := harness.StartReplica(t, harness.ReplicaConfig{Topic: &viaSecuredListener, Args: []string{"--config", properties}})
		if subjects := harness.Decode[[]string](t, joined.Get(t, "/subjects")); !slices.Contains(subjects, "orders-olga") {
			t.Error(subjects)
		}
		refused := harness.Run(t, slices.Concat([]string{"serve", "--listen", harness.FreeAddr(t), "--config", properties, "--kafka-password", "wrong-pw-7c1"},
			viaSecuredListener.Flags())...).Expect(t, 2)
		if !strings.Contains(refused.Stderr, "SASL") || strings.Contains(refused.Stderr, "pw-7c1") {
			t.Errorf("with a wrong password: %s", refused.Stderr)
		}
	})

	t.Run("renewed certificate", func(t *testing.T) {
		renewing := authtest.NewAuthority()
		renewed := renewing.Issue("registry")
		authtest.Replace(t, certFile, renewed.CertPEM)
		authtest.Replace(t, keyFile, renewed.KeyPEM)
		harness.Eventually(t, func() error {
			_, err := harness.REST{URL: follower.URL, Client: renewing.Client(nil)}.Try("GET", "/healthz", "")
			return err
		})
	})
}
