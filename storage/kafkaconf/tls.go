package kafkaconf

import (
	"crypto/tls"
	"crypto/x509"
)

// TLS says how to secure connections to the brokers. Any field turns it on.
type TLS struct {
	Enabled bool
	// Trust holds the authorities to trust instead of the system's.
	Trust Trust
	// Identity is this client's certificate, for mutual TLS.
	Identity Identity
	// SkipHostCheck accepts a trusted certificate made out to any name, as an
	// empty ssl.endpoint.identification.algorithm does in Java.
	SkipHostCheck bool
	// MinVersion is a crypto/tls version. Nothing below TLS 1.2 is ever used.
	MinVersion uint16
}

func (t TLS) inUse() bool { return t != TLS{} }

func (t TLS) clientConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: max(t.MinVersion, tls.VersionTLS12)}
	if t.Trust != (Trust{}) {
		roots, err := t.Trust.Load()
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	if t.Identity != (Identity{}) {
		first, err := t.Identity.Load()
		if err != nil {
			return nil, err
		}
		// Each connection reads the files again, so a renewed certificate needs
		// no restart. Halfway through a renewal they may not match.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if current, err := t.Identity.Load(); err == nil {
				return &current, nil
			}
			return &first, nil
		}
	}
	if t.SkipHostCheck {
		config.InsecureSkipVerify = true // verifyChain takes over
		config.VerifyConnection = verifyChain(config.RootCAs)
	}
	return config, nil
}

// verifyChain checks all that crypto/tls would, except the host name.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: poolOf(state.PeerCertificates[1:])}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
