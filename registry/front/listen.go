package front

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Certificates are what a TLS listener presents, and whose clients it believes.
type Certificates struct {
	Own tls.Certificate
	// ClientCAs is nil if client certificates are not asked for.
	ClientCAs *x509.CertPool
}

// Secure wraps a listener in TLS, with the certificates current at each handshake.
func Secure(listener net.Listener, minVersion uint16, current func() *Certificates) net.Listener {
	return tls.NewListener(listener, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		certificates := current()
		config := &tls.Config{
			MinVersion:   max(minVersion, tls.VersionTLS12),
			NextProtos:   []string{"h2", "http/1.1"},
			Certificates: []tls.Certificate{certificates.Own},
		}
		if certificates.ClientCAs != nil {
			// Never required here: probes and other replicas bring none.
			config.ClientCAs, config.ClientAuth = certificates.ClientCAs, tls.VerifyClientCertIfGiven
		}
		return config, nil
	}})
}

// Stopping says how long each step of a stop may take.
type Stopping struct {
	// Notice is how long to go on serving while not ready, so that load balancers see it.
	Notice time.Duration
	// Patience is how long to wait for the requests in flight.
	Patience time.Duration
}

// lastCall is how long an open connection may still bring a request after the
// listeners have closed. Closing it sooner would cut one that is on its way.
const lastCall = 200 * time.Millisecond

// Serve answers on the listeners until ctx ends or one of them fails. It then
// closes them, ends streams, and returns when the last request has been answered.
func (s *Server) Serve(ctx context.Context, listeners []net.Listener, stopping Stopping) error {
	var open atomic.Int64
	server := s.httpServer()
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed, http.StateHijacked:
			open.Add(-1)
		}
	}
	ended := make(chan error, len(listeners))
	var accepting sync.WaitGroup
	for _, listener := range listeners {
		accepting.Go(func() { ended <- server.Serve(listener) })
	}
	var failure error
	select {
	case failure = <-ended:
	case <-ctx.Done():
	}

	s.draining.Store(true)
	time.Sleep(stopping.Notice)
	for _, listener := range listeners {
		_ = listener.Close() // one that failed is closed already
	}
	accepting.Wait()
	s.endStreams()
	for end := time.Now().Add(lastCall); open.Load() > 0 && time.Now().Before(end); {
		time.Sleep(lastCall / 20)
	}
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopping.Patience)
	defer cancel()
	if err := server.Shutdown(patience); err != nil {
		s.config.Log.Warn("closing connections whose requests did not finish in time", "waited", stopping.Patience)
		_ = server.Close()
	}
	if failure != nil {
		return fmt.Errorf("accepting connections: %w", failure)
	}
	return nil
}

func (s *Server) httpServer() *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	limits := s.config.Limits
	return &http.Server{
		Handler: s, Protocols: &protocols, MaxHeaderBytes: limits.HeaderBytes,
		ReadHeaderTimeout: limits.HeaderTime, ReadTimeout: limits.ReadTime,
		WriteTimeout: limits.AnswerTime, IdleTimeout: limits.IdleTime,
		// Pings find the peers of streams that vanished without a word.
		HTTP2:    &http.HTTP2Config{SendPingTimeout: time.Minute, WriteByteTimeout: limits.ReadTime},
		ErrorLog: log.New(connectionLog{s}, "", 0),
	}
}

// connectionLog takes net/http's complaints, which any peer can cause, under the limit on logging.
type connectionLog struct{ server *Server }

func (l connectionLog) Write(line []byte) (int, error) {
	if l.server.logLimit.Allow() {
		l.server.config.Log.Warn("a connection failed", "detail", strings.TrimSpace(string(line)))
	}
	return len(line), nil
}
