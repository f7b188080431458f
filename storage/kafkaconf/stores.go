package kafkaconf

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// Trust names certificate authorities. A file's format (PEM, PKCS#12 or JKS) is
// told from its content, as Java opens a PKCS#12 file under the type JKS too.
type Trust struct {
	File string
	// PEM holds the certificates themselves, instead of File.
	PEM      string
	Password string
}

// Identity names a certificate chain and its private key.
type Identity struct {
	// File is a PKCS#12 or JKS store, or PEM holding the chain and perhaps the key.
	File string
	// KeyFile holds a PEM key that is not in File.
	KeyFile string
	// PEM holds the chain and the key themselves, instead of the files.
	PEM string
	// Password opens the store, and KeyPassword the key. Each defaults to the other.
	Password, KeyPassword string
}

var jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}

// Load reads the authorities.
func (t Trust) Load() (*x509.CertPool, error) {
	certificates, err := t.certificates()
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("trust store %s: %w", cmp.Or(t.File, "given as text"), err)
	}
	return poolOf(certificates), nil
}

func (t Trust) certificates() ([]*x509.Certificate, error) {
	data, err := content(t.PEM, t.File)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(data, jksMagic):
		return jksCertificates(data, t.Password)
	case isPEM(data):
		chain, _ := splitPEM(data)
		return x509.ParseCertificates(bytes.Join(chain, nil))
	}
	certificates, err := pkcs12.DecodeTrustStore(data, t.Password)
	if err == nil {
		return certificates, nil
	}
	// Java lets one store serve as both key store and trust store.
	if _, leaf, rest, chainErr := pkcs12.DecodeChain(data, t.Password); chainErr == nil {
		return append(rest, leaf), nil
	}
	return nil, pkcs12Error(err)
}

// Load reads the chain and its key, and checks that they belong together.
func (i Identity) Load() (tls.Certificate, error) {
	chain, key, err := i.parts()
	var pair tls.Certificate
	if err == nil {
		pair, err = keyPair(chain, key)
	}
	if err != nil {
		return pair, fmt.Errorf("key store %s: %w", cmp.Or(i.File, i.KeyFile, "given as text"), err)
	}
	return pair, nil
}

// parts returns the chain and the key in DER.
func (i Identity) parts() (chain [][]byte, key []byte, err error) {
	password, keyPassword := cmp.Or(i.Password, i.KeyPassword), cmp.Or(i.KeyPassword, i.Password)
	data, err := content(i.PEM, i.File, i.KeyFile)
	switch {
	case err != nil:
		return nil, nil, err
	case bytes.HasPrefix(data, jksMagic):
		return jksIdentity(data, password, keyPassword)
	case isPEM(data):
		return pemIdentity(data, keyPassword)
	}
	private, leaf, rest, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return nil, nil, pkcs12Error(err)
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	return orderChain(append([]*x509.Certificate{leaf}, rest...), private), key, err
}

// orderChain puts the key's own certificate first: PKCS#12 fixes no order.
func orderChain(certificates []*x509.Certificate, key crypto.PrivateKey) [][]byte {
	type comparer interface{ Equal(crypto.PublicKey) bool }
	signer, _ := key.(crypto.Signer)
	chain := make([][]byte, len(certificates))
	for n, certificate := range certificates {
		chain[n] = certificate.Raw
		if public, ok := certificate.PublicKey.(comparer); ok && signer != nil && public.Equal(signer.Public()) {
			chain[0], chain[n] = chain[n], chain[0]
		}
	}
	return chain
}

func keyPair(chain [][]byte, key []byte) (tls.Certificate, error) {
	if len(chain) == 0 {
		return tls.Certificate{}, errors.New("it holds no certificate")
	}
	var chainPEM []byte
	for _, der := range chain {
		chainPEM = append(chainPEM, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return tls.X509KeyPair(chainPEM, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func content(inline string, files ...string) ([]byte, error) {
	data := []byte(inline)
	for _, file := range files {
		if file == "" {
			continue
		}
		more, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		data = append(data, more...)
	}
	if len(data) == 0 {
		return nil, errors.New("it is empty or not named")
	}
	return data, nil
}

func pkcs12Error(err error) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return errors.New("the password is wrong or missing")
	}
	return fmt.Errorf("it is not PEM or JKS, and cannot be read as PKCS#12: %w", err)
}

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// splitPEM returns the certificates and the first private key. Kafka's
// properties hold PEM on a single line, so boundaries get lines of their own first.
func splitPEM(data []byte) (chain [][]byte, key *pem.Block) {
	data = pemBoundary.ReplaceAll(data, []byte("\n$1\n"))
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			chain = append(chain, block.Bytes)
		} else if key == nil && strings.HasSuffix(block.Type, "PRIVATE KEY") {
			key = block
		}
	}
	return chain, key
}

func pemIdentity(data []byte, password string) (chain [][]byte, key []byte, err error) {
	chain, block := splitPEM(data)
	switch {
	case block == nil:
		return nil, nil, errors.New("it holds no private key: add the key to it, or name the key's file")
	case block.Headers["DEK-Info"] != "":
		return nil, nil, errors.New("its key has OpenSSL's legacy encryption: convert it with `openssl pkcs8 -topk8`")
	case block.Type != "ENCRYPTED PRIVATE KEY":
		return chain, block.Bytes, nil
	case password == "":
		return nil, nil, errors.New("its key is encrypted and no key password is given")
	}
	private, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(password))
	if err != nil {
		return nil, nil, fmt.Errorf("decrypt its key (is the key password right?): %w", err)
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	return chain, key, err
}

// jksDigestSalt is fixed by the format, and stands between the password and the entries.
const jksDigestSalt = "Mighty Aphrodite"

func openJKS(data []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	// Java skips the final digest when no password is given, which is usual for trust stores.
	// The library cannot, so it gets the digest that the empty password would give.
	if password == "" && len(data) > sha1.Size {
		body := data[:len(data)-sha1.Size]
		digest := sha1.Sum(slices.Concat([]byte(jksDigestSalt), body))
		data = slices.Concat(body, digest[:])
	}
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return store, fmt.Errorf("the password is wrong or the JKS file is damaged: %w", err)
	}
	return store, nil
}

func jksCertificates(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(data, password)
	if err != nil {
		return nil, err
	}
	var der []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			der = append(der, entry.Certificate.Content...)
		} else if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			der = append(der, chain[0].Content...)
		}
	}
	return x509.ParseCertificates(der)
}

func jksIdentity(data []byte, password, keyPassword string) (chain [][]byte, key []byte, err error) {
	store, err := openJKS(data, password)
	if err != nil {
		return nil, nil, err
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return nil, nil, fmt.Errorf("open key %q (is the key password right?): %w", alias, err)
		}
		for _, certificate := range entry.CertificateChain {
			chain = append(chain, certificate.Content)
		}
		return chain, entry.PrivateKey, nil
	}
	return nil, nil, errors.New("it holds no private key")
}
