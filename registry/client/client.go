// Package client is schemalog's Go SDK.
//
// A [Client] resolves schemas and caches them. A [Producer] and a [Consumer]
// move typed values through Kafka, in a [Format] from one of the subpackages
// avro, protobuf, jsonschema and dynamic. A [Serializer] and a [Deserializer]
// do the same for keys, or for a Kafka client of your own. All of them read and
// write Confluent's wire formats.
//
// Errors are told apart with [errors.Is]: see [ErrRetriable] and [ErrPermanent].
package client

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"sync"
	"time"

	"google.golang.org/grpc"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// A Client talks to the replicas of one registry. It is safe for concurrent
// use; a process needs only one.
type Client struct {
	conn        *failover
	api         pb.RegistryServiceClient
	application string
	cache       *cache
	misses      misses

	// life ends at Close, and with it the work in the background.
	life       context.Context
	end        context.CancelFunc
	followOnce sync.Once
}

type settings struct {
	tls           *tls.Config
	authorization func(context.Context) (string, error)
	application   string
	patience      time.Duration
	cacheBytes    int
	dial          []grpc.DialOption
}

// An Option configures a [Client].
type Option func(*settings)

// WithTLS sets the authorities to trust and, for mutual TLS, the certificates
// to present. An https address needs neither if the system trusts the server.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.tls = config }
}

// WithBasicAuth logs in with a user name and password.
func WithBasicAuth(user, password string) Option {
	header := "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	return func(s *settings) {
		s.authorization = func(context.Context) (string, error) { return header, nil }
	}
}

// WithBearerToken logs in with a fixed token.
func WithBearerToken(token string) Option {
	return WithTokenSource(func(context.Context) (string, error) { return token, nil })
}

// WithTokenSource logs in with a token that may change. Source is called for
// every request, perhaps concurrently, so it should cache.
func WithTokenSource(source func(context.Context) (string, error)) Option {
	return func(s *settings) {
		s.authorization = func(ctx context.Context) (string, error) {
			token, err := source(ctx)
			return "Bearer " + token, err
		}
	}
}

// WithApplication names this program to the registry, which shows it among a
// schema's users. The default is the executable's name.
func WithApplication(name string) Option {
	return func(s *settings) { s.application = name }
}

// WithRetryFor sets how long a call keeps going round the replicas while none
// can answer. The default is 15 seconds; with 0, each is tried once.
func WithRetryFor(d time.Duration) Option {
	return func(s *settings) { s.patience = d }
}

// WithCacheBytes bounds the schemas that are kept by ID and GUID. The default is 256 MiB.
func WithCacheBytes(n int) Option {
	return func(s *settings) { s.cacheBytes = n }
}

// WithDialOptions passes options, such as interceptors, to gRPC.
func WithDialOptions(opts ...grpc.DialOption) Option {
	return func(s *settings) { s.dial = append(s.dial, opts...) }
}

// New returns a client for the replicas at these addresses, which are URLs
// such as https://registry:8081, or HOST:PORT. It connects at first use, stays
// with one replica, and moves to the next when that one cannot answer.
func New(addresses []string, opts ...Option) (*Client, error) {
	s := settings{application: executableName(), patience: 15 * time.Second, cacheBytes: 256 << 20}
	for _, opt := range opts {
		opt(&s)
	}
	conn, err := dial(addresses, s)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, api: pb.NewRegistryServiceClient(conn), application: s.application, cache: newCache(s.cacheBytes)}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// API returns the whole gRPC API, with this client's login and failover and
// without its cache. Pass its errors to [AsError].
func (c *Client) API() pb.RegistryServiceClient { return c.api }

// Conn returns the connection behind [Client.API], for the server's other services.
func (c *Client) Conn() grpc.ClientConnInterface { return c.conn }

// Close ends the client's connections. Close its producers and consumers first.
func (c *Client) Close() error {
	c.end()
	return c.conn.close()
}
