package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

func executableName() string { return filepath.Base(os.Args[0]) }

func dial(addresses []string, s settings) (*failover, error) {
	if len(addresses) == 0 {
		return nil, errors.New("no registry address; give one such as http://localhost:8081")
	}
	f := &failover{patience: s.patience}
	for i, address := range addresses {
		conn, err := dialReplica(strings.TrimSpace(address), s)
		if err != nil {
			// The address may hold a password, so it is named by its place.
			return nil, errors.Join(fmt.Errorf("registry address %d: %w", i+1, err), f.close())
		}
		f.replicas = append(f.replicas, conn)
	}
	return f, nil
}

func dialReplica(address string, s settings) (*grpc.ClientConn, error) {
	u, err := parseAddress(address, s.tls != nil)
	if err != nil {
		return nil, err
	}
	transport, port := insecure.NewCredentials(), "80"
	if u.Scheme == "https" {
		transport, port = credentials.NewTLS(s.tls), "443"
	}
	opts := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithUserAgent("schemalog-go (" + url.PathEscape(s.application) + ")"),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// A preload should not wait for the windows to grow from 64 KiB.
		grpc.WithStaticStreamWindowSize(4 << 20), grpc.WithStaticConnWindowSize(8 << 20), grpc.WithReadBufferSize(256 << 10),
		// A replica that hangs must not hold up a connection or a watch for long.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 2, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: 3 * time.Second,
		}),
	}
	if password, ok := u.User.Password(); ok && s.authorization == nil {
		WithBasicAuth(u.User.Username(), password)(&s)
	}
	if s.authorization != nil {
		opts = append(opts, grpc.WithPerRPCCredentials(login(s.authorization)))
	}
	target := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return grpc.NewClient("passthrough:///"+target, append(opts, s.dial...)...)
}

func parseAddress(address string, secured bool) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		scheme := "http://"
		if secured {
			scheme = "https://"
		}
		address = scheme + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("write it as http://HOST:PORT or https://HOST:PORT")
	case strings.Trim(u.Path, "/") != "":
		return nil, errors.New("gRPC cannot use a path; leave it out, and name a context in the subject, as in :.dev:orders")
	case secured && u.Scheme == "http":
		return nil, errors.New("TLS is configured but the address starts with http://; write https://")
	}
	return u, nil
}

// login gives the Authorization header of each call.
type login func(context.Context) (string, error)

func (l login) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	header, err := l(ctx)
	return map[string]string{"authorization": header}, err
}

// RequireTransportSecurity leaves that choice to the address, as HTTP clients do.
func (login) RequireTransportSecurity() bool { return false }
