package kafkaconf

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

const secret = "s3cret-word"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A party is a self-signed certificate for the name localhost, and its key.
type party struct {
	key  *ecdsa.PrivateKey
	cert *x509.Certificate
}

func newParty() party {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	return party{key, must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))}
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (p party) certPEM() string { return pemOf("CERTIFICATE", p.cert.Raw) }
func (p party) keyPEM() string  { return pemOf("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(p.key))) }

func (p party) jks(t *testing.T, withKey bool) []byte {
	store, cert := keystore.New(), keystore.Certificate{Type: "X509", Content: p.cert.Raw}
	err := store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: cert})
	if withKey {
		entry := keystore.PrivateKeyEntry{PrivateKey: must(x509.MarshalPKCS8PrivateKey(p.key)), CertificateChain: []keystore.Certificate{cert}}
		err = store.SetPrivateKeyEntry("me", entry, []byte("key "+secret))
	}
	var out bytes.Buffer
	if err != nil || store.Store(&out, []byte(secret)) != nil {
		t.Fatal("cannot write a JKS store", err)
	}
	return out.Bytes()
}

func file[T string | []byte](t *testing.T, content T) string {
	path := filepath.Join(t.TempDir(), "store")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func ping(t *testing.T, c Config) error {
	opts, err := c.Options()
	if err != nil {
		return err
	}
	client := must(kgo.NewClient(append(opts, kgo.RequestRetries(0))...))
	defer client.Close()
	return client.Ping(t.Context())
}

func expectRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
		t.Errorf("got error %v, want one with %q and no secret", err, text)
	}
}

func TestMutualTLS(t *testing.T) {
	server, me := newParty(), newParty()
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{server.cert.Raw}, PrivateKey: server.key}},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    poolOf([]*x509.Certificate{me.cert}),
	})))
	defer cluster.Close()
	encrypted := pemOf("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(me.key, []byte(secret), nil)))
	oneLine := strings.NewReplacer("\n", " ").Replace
	notepad := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	good := TLS{Trust: Trust{PEM: server.certPEM()}, Identity: Identity{PEM: me.keyPEM() + me.certPEM()}, SkipHostCheck: true}
	for name, c := range map[string]TLS{
		"PEM files":        {Trust: Trust{File: file(t, server.certPEM())}, Identity: Identity{File: file(t, me.certPEM()), KeyFile: file(t, me.keyPEM())}},
		"PEM from Windows": {Trust: Trust{File: file(t, notepad(server.certPEM()))}, Identity: Identity{File: file(t, notepad(me.certPEM())), KeyFile: file(t, notepad(me.keyPEM()))}},
		"PEM on one line":  {Trust: Trust{PEM: oneLine(server.certPEM())}, Identity: Identity{PEM: oneLine(encrypted + me.certPEM()), KeyPassword: secret}},
		"JKS":              {Trust: Trust{File: file(t, server.jks(t, false))}, Identity: Identity{File: file(t, me.jks(t, true)), Password: secret, KeyPassword: "key " + secret}},
		"PKCS#12": {
			Trust:    Trust{File: file(t, must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{server.cert}, secret))), Password: secret},
			Identity: Identity{File: file(t, must(pkcs12.Modern.Encode(me.key, me.cert, nil, secret))), Password: secret},
		},
	} {
		c.SkipHostCheck = true
		if err := ping(t, Config{Brokers: cluster.ListenAddrs(), TLS: c}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for text, change := range map[string]func(*TLS){
		"IP SANs":              func(c *TLS) { c.SkipHostCheck = false },
		"unknown authority":    func(c *TLS) { c.Trust.PEM = me.certPEM() },
		"does not match":       func(c *TLS) { c.Identity.PEM = server.keyPEM() + me.certPEM() },
		"holds no private key": func(c *TLS) { c.Identity.PEM = me.certPEM() },
		"no key password":      func(c *TLS) { c.Identity.PEM = encrypted + me.certPEM() },
		"password is wrong":    func(c *TLS) { c.Trust = Trust{File: file(t, server.jks(t, false)), Password: "not " + secret} },
		"not PEM or JKS":       func(c *TLS) { c.Trust = Trust{File: file(t, "hello")} },
	} {
		bad := good
		change(&bad)
		expectRefusal(t, ping(t, Config{Brokers: cluster.ListenAddrs(), TLS: bad}), text)
	}
}

func TestPasswordLogin(t *testing.T) {
	for _, mechanism := range []string{Plain, ScramSHA256, ScramSHA512} {
		cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser(mechanism, "me", secret)))
		defer cluster.Close()
		c := Config{Brokers: cluster.ListenAddrs(), SASL: SASL{Mechanism: strings.ToLower(mechanism), User: "me", Password: secret}}
		if err := ping(t, c); err != nil {
			t.Errorf("%s: %v", mechanism, err)
		}
	}
}

func TestOAuthClientCredentials(t *testing.T) {
	issued := 0
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, password, _ := r.BasicAuth(); id != "me" || password != secret || r.FormValue("scope") != "kafka" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret)
			return
		}
		issued++
		fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":3600}`, issued)
	}))
	defer issuer.Close()
	grant := OAuth{TokenURL: issuer.URL, ClientID: "me", ClientSecret: secret, Scopes: []string{"kafka"}, Extensions: map[string]string{"pool": "p"}}
	mechanism := must(grant.mechanism())
	for range 2 {
		if _, message, err := mechanism.Authenticate(t.Context(), ""); string(message) != "n,,\x01auth=Bearer token-1\x01pool=p\x01\x01" {
			t.Errorf("sent %q, %v", message, err)
		}
	}
	grant.ClientID = "other"
	_, _, err := must(grant.mechanism()).Authenticate(t.Context(), "")
	expectRefusal(t, err, "invalid_client")
}

func TestBadSettings(t *testing.T) {
	local := []string{"localhost:9092"}
	for text, c := range map[string]Config{
		"no broker":        {Brokers: []string{" "}},
		"is a URL":         {Brokers: []string{"kafka://me:" + secret + "@localhost:9092"}},
		"is not HOST:PORT": {Brokers: []string{"localhost:port"}},
		"no mechanism":     {Brokers: local, SASL: SASL{Password: secret}},
		"not supported":    {Brokers: local, SASL: SASL{Mechanism: "GSSAPI"}},
		"needs a user":     {Brokers: local, SASL: SASL{Mechanism: Plain, Password: secret}},
		"needs a token":    {Brokers: local, SASL: SASL{Mechanism: OAuthBearer}},
	} {
		_, err := c.Options()
		expectRefusal(t, err, text)
	}
}
