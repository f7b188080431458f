package grpcapi

import (
	"context"
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
)

// A status's details travel in a header, of which some clients take no more than 8 KiB, in base64.
const (
	maxMessageInStatus = 1000
	maxDetailBytes     = 3000
)

// statusOf gives an error its gRPC status, with the REST error code and the findings as details.
func statusOf(err error) *status.Status {
	if _, ours := errors.AsType[*registry.Error](err); !ours {
		if s, ok := status.FromError(err); ok {
			return s
		}
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return status.FromContextError(err)
		}
	}
	return statusWith(fitted(errorOut(err)))
}

func statusWith(detail *pb.Error) *status.Status {
	detail = validated(detail)
	s := status.New(codeOf(registry.Code(detail.GetErrorCode())), detail.GetMessage())
	if detailed, err := s.WithDetails(detail); err == nil {
		return detailed
	}
	return s
}

// fitted shortens an error for a header. Check has every finding in full.
func fitted(detail *pb.Error) *pb.Error {
	if len(detail.GetMessage()) > maxMessageInStatus {
		detail.Message = detail.GetMessage()[:maxMessageInStatus] + "…"
	}
	for len(detail.GetFindings()) > 0 && proto.Size(detail) > maxDetailBytes {
		if first := detail.GetFindings()[0]; len(detail.GetFindings()) == 1 && first.GetExample() != nil {
			first.Example = nil
		} else {
			detail.Findings = detail.GetFindings()[:len(detail.GetFindings())*3/4]
		}
	}
	return detail
}

func errorOut(err error) *pb.Error {
	refusal := registry.AsError(err)
	return &pb.Error{ErrorCode: int32(refusal.Code), Message: refusal.Message, Findings: each(refusal.Findings, findingOut)}
}

func codeOf(code registry.Code) codes.Code {
	switch code {
	case registry.CodeSubjectNotSoftDeleted, registry.CodeVersionNotSoftDeleted,
		registry.CodeNotPermitted, registry.CodeReferenced, registry.CodeContextNotEmpty:
		return codes.FailedPrecondition
	case registry.CodeResourceAssociated:
		return codes.AlreadyExists
	case registry.CodeChangedMeanwhile, registry.CodeOutdated:
		return codes.Aborted
	}
	switch code.Status() {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return codes.InvalidArgument
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	case http.StatusNotFound:
		return codes.NotFound
	case http.StatusConflict:
		return codes.FailedPrecondition
	case http.StatusTooManyRequests:
		return codes.ResourceExhausted
	case http.StatusServiceUnavailable:
		return codes.Unavailable
	default:
		return codes.Internal
	}
}

func badRequest(format string, args ...any) error {
	return registry.Errorf(registry.CodeBadRequest, format, args...)
}
