// Package grpcapi serves a node over gRPC, and the same unary calls as JSON under /api/v1.
//
// It only translates. The node authorizes each call, for the caller that package
// front put in the context; front also caps bodies and ends streams at shutdown.
// A method returns the node's errors as they are, and may put any stored bytes
// in its reply: both are made fit for the wire here, once.
package grpcapi

import (
	"context"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node"
)

const (
	// callTimeout bounds a unary call whose caller allows more.
	callTimeout = time.Minute
	// maxMessageBytes also holds for a compressed message, which the cap on bodies cannot see into.
	maxMessageBytes = 2 * registry.MaxSchemaBytes
)

// Config is what the services are made of.
type Config struct {
	Node *node.Node
	// Ready answers the gRPC health service.
	Ready  func() bool
	Logger *slog.Logger

	// These are what GetServerInfo tells. ClusterID may be nil.
	Version, Commit, Group string
	ClusterID              func() string
}

// A Server holds the two faces of the API.
type Server struct {
	grpc    *grpc.Server
	gateway *runtime.ServeMux
	logger  *slog.Logger
}

// New returns a server with every service registered.
func New(config Config) *Server {
	s := &Server{gateway: newGateway(), logger: config.Logger}
	if s.logger == nil {
		s.logger = slog.New(slog.DiscardHandler)
	}
	s.grpc = grpc.NewServer(
		grpc.ForceServerCodecV2(newCodec()), grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.UnaryInterceptor(s.aroundCall), grpc.StreamInterceptor(s.aroundStream),
	)
	base := service{config}

	// One line for each service.
	register[pb.RegistryServiceServer](s, registryService{service: base}, pb.RegisterRegistryServiceServer, pb.RegisterRegistryServiceHandlerServer)
	register[pb.EvolutionServiceServer](s, evolutionService{service: base}, pb.RegisterEvolutionServiceServer, pb.RegisterEvolutionServiceHandlerServer)
	register[pb.OperationsServiceServer](s, operationsService{service: base}, pb.RegisterOperationsServiceServer, pb.RegisterOperationsServiceHandlerServer)

	grpc_health_v1.RegisterHealthServer(s.grpc, health{ready: config.Ready, server: s.grpc})
	reflection.Register(s.grpc)
	return s
}

func register[S any](s *Server, service S, asGRPC func(grpc.ServiceRegistrar, S), asJSON func(context.Context, *runtime.ServeMux, S) error) {
	asGRPC(s.grpc, service)
	if err := asJSON(context.Background(), s.gateway, service); err != nil {
		panic(err) // generated code that only adds routes
	}
}

// GRPC handles HTTP/2 requests of gRPC's content type.
func (s *Server) GRPC() http.Handler { return s.grpc }

// JSON handles the paths under /api/.
func (s *Server) JSON() http.Handler { return http.HandlerFunc(s.serveJSON) }

// service is what every service embeds.
type service struct{ config Config }

func (s service) session(ctx context.Context) *node.Session {
	return s.config.Node.As(auth.CallerFrom(ctx))
}

func (s service) write(ctx context.Context, command registry.Command) (registry.Reply, error) {
	return s.session(ctx).Write(ctx, command)
}

func (s *Server) aroundCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer s.finish(info.FullMethod, &err)
	return handle(ctx, request)
}

func (s *Server) aroundStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer s.finish(info.FullMethod, &err)
	return handle(server, stream)
}

// finish gives a call's error its status. It also stops a panic, which net/http
// cannot, as grpc-go runs a method on a goroutine of its own.
func (s *Server) finish(method string, err *error) {
	if cause := recover(); cause != nil {
		s.logger.Error("call panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
		*err = registry.Errorf(registry.CodeInternal, "The server failed on this call; its log has the cause.")
	}
	if *err != nil {
		*err = statusOf(*err).Err()
	}
}
