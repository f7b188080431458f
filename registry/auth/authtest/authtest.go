// Package authtest makes credentials for tests: certificates, tokens with their
// issuer, and users files.
package authtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/crypto/bcrypt"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// File writes text to a new file and returns its path.
func File(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	Replace(t, path, text)
	return path
}

// Replace gives a file new contents.
func Replace(t testing.TB, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Password is the password that [Users] gives a user.
func Password(user string) string { return "pw-of-" + user }

// Users returns the text of a users file.
func Users(names ...string) (text string) {
	for _, name := range names {
		text += name + ":" + string(must(bcrypt.GenerateFromPassword([]byte(Password(name)), bcrypt.MinCost))) + "\n"
	}
	return text
}

// Basic returns an Authorization header.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Certificate is a certificate with its key, also as PEM.
type Certificate struct {
	tls.Certificate
	CertPEM, KeyPEM string
}

// NewAuthority returns a self-signed certificate that can issue others.
func NewAuthority() *Certificate {
	return sign(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns a certificate that is good for a client of that name, and for a server on loopback.
func (c *Certificate) Issue(name string) *Certificate {
	return sign(c, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
}

func sign(authority *Certificate, template *x509.Certificate) *Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if authority == nil {
		authority = &Certificate{Leaf: template, PrivateKey: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey))
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	return &Certificate{must(tls.X509KeyPair(certPEM, keyPEM)), string(certPEM), string(keyPEM)}
}

// Pool returns a pool that trusts this authority alone.
func (c *Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return pool
}

// Client returns an HTTP client that trusts this authority and shows own, which may be nil.
func (c *Certificate) Client(own *Certificate) *http.Client {
	config := &tls.Config{RootCAs: c.Pool()}
	if own != nil {
		// Unlike Certificates, this shows it even to a server that trusts another authority.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own.Certificate, nil }
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
}

// Audience is the audience of an [Issuer]'s tokens.
const Audience = "schemalog"

// Issuer is an OpenID Connect issuer on loopback. Its /token endpoint gives any
// client whose secret is its [Password] a token in its own name.
type Issuer struct {
	*httptest.Server
	key *ecdsa.PrivateKey
}

// NewIssuer starts an issuer, which stops with the test.
func NewIssuer(t testing.TB) *Issuer {
	issuer := &Issuer{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: issuer.key.Public(), KeyID: "k", Algorithm: oidc.ES256}}}
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("POST /token", issuer.grant)
	issuer.Server = httptest.NewServer(mux)
	discovery.SetIssuer(issuer.URL)
	t.Cleanup(issuer.Close)
	return issuer
}

func (i *Issuer) grant(w http.ResponseWriter, r *http.Request) {
	client, secret, ok := r.BasicAuth()
	if !ok {
		client, secret = r.FormValue("client_id"), r.FormValue("client_secret")
	}
	if secret != Password(client) {
		http.Error(w, "wrong secret", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(must(json.Marshal(Claims{"access_token": i.Token(Claims{"sub": client}), "token_type": "Bearer", "expires_in": 3600})))
}

// Claims are the members of a token.
type Claims map[string]any

// Token signs a token that is good for an hour, unless the claims say otherwise.
func (i *Issuer) Token(claims Claims) string {
	all := Claims{"iss": i.URL, "aud": Audience, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	return oidctest.SignIDToken(i.key, "k", oidc.ES256, string(must(json.Marshal(all))))
}
