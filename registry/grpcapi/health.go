package grpcapi

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

const healthPoll = 250 * time.Millisecond

// health says of the server, and of each of its services, what /readyz says.
type health struct {
	healthpb.UnimplementedHealthServer
	ready  func() bool
	server *grpc.Server
}

func (h health) status(service string) healthpb.HealthCheckResponse_ServingStatus {
	if service != "" {
		if _, known := h.server.GetServiceInfo()[service]; !known {
			return healthpb.HealthCheckResponse_SERVICE_UNKNOWN
		}
	}
	if h.ready() {
		return healthpb.HealthCheckResponse_SERVING
	}
	return healthpb.HealthCheckResponse_NOT_SERVING
}

func (h health) Check(_ context.Context, r *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	now := h.status(r.GetService())
	if now == healthpb.HealthCheckResponse_SERVICE_UNKNOWN {
		return nil, status.Error(codes.NotFound, "there is no such service")
	}
	return &healthpb.HealthCheckResponse{Status: now}, nil
}

func (h health) Watch(r *healthpb.HealthCheckRequest, stream grpc.ServerStreamingServer[healthpb.HealthCheckResponse]) error {
	var told healthpb.HealthCheckResponse_ServingStatus
	for poll := time.Tick(healthPoll); ; {
		if now := h.status(r.GetService()); now != told {
			if err := stream.Send(&healthpb.HealthCheckResponse{Status: now}); err != nil {
				return err
			}
			told = now
		}
		select {
		case <-poll:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}
