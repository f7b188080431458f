package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// The two classes of failure, for [errors.Is].
var (
	// ErrRetriable means that the same call may succeed later. The SDK has
	// already retried for as long as it was allowed to.
	ErrRetriable = errors.New("temporary failure")
	// ErrPermanent means that the same call will fail again.
	ErrPermanent = errors.New("permanent failure")
)

// The kinds of failure, for [errors.Is]. Each also matches its class.
var (
	// ErrUnavailable means that the registry or Kafka could not answer. It is retriable.
	ErrUnavailable error = &kind{"unavailable", ErrRetriable}
	// ErrUnconfirmed means that a send's context ended before the broker
	// answered. The record may still be delivered, so sending it again may double it.
	ErrUnconfirmed error = &kind{"the broker has not confirmed the record, which may still be delivered", ErrRetriable}
	// ErrNotFound means that there is no such subject, version or schema.
	ErrNotFound error = &kind{"not found", ErrPermanent}
	// ErrIncompatible means that a schema does not fit its subject, or that a rollback withdrew it. The [*Error] has the findings.
	ErrIncompatible error = &kind{"incompatible schema", ErrPermanent}
	// ErrInvalid means that a value does not fit its schema, or that a schema or request is malformed.
	ErrInvalid error = &kind{"invalid", ErrPermanent}
	// ErrTooLarge means that a record is larger than its topic accepts.
	ErrTooLarge error = &kind{"record too large", ErrPermanent}
	// ErrUnauthenticated means that the registry did not accept the login.
	ErrUnauthenticated error = &kind{"not logged in", ErrPermanent}
	// ErrDenied means that the caller lacks a permission.
	ErrDenied error = &kind{"permission denied", ErrPermanent}
	// ErrClosed means that the producer or consumer was closed.
	ErrClosed error = &kind{"closed", ErrPermanent}
)

type kind struct {
	text  string
	class error
}

func (k *kind) Error() string { return k.text }
func (k *kind) Unwrap() error { return k.class }

// failure gives a cause its kind.
func failure(kind, cause error) error { return fmt.Errorf("%w: %w", kind, cause) }

// An Error is a refusal or failure of the registry.
type Error struct {
	// Code is the REST API's error code, such as 40401, or 0 if no replica answered.
	Code    int32
	Message string
	// Findings say why a schema is incompatible.
	Findings []*pb.Finding

	kind error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error's kind, such as [ErrNotFound].
func (e *Error) Unwrap() error { return e.kind }

const codeIncompatible = 40901
const codeHeld = 40950

// AsError turns the error of a gRPC call into an [*Error]. It returns any other error as it is.
func AsError(err error) error {
	s, ok := status.FromError(err)
	if !ok || err == nil {
		return err
	}
	if detail := detailOf(err); detail != nil {
		return registryError(detail)
	}
	e := &Error{Message: s.Message(), kind: ErrPermanent}
	switch s.Code() {
	case codes.Unavailable:
		e.Message, e.kind = "the registry is unavailable: "+s.Message(), ErrUnavailable
	case codes.DeadlineExceeded:
		e.Message, e.kind = "the registry did not answer in time", failure(ErrUnavailable, context.DeadlineExceeded)
	case codes.Canceled:
		e.kind = failure(ErrRetriable, context.Canceled)
	case codes.Unauthenticated:
		e.kind = ErrUnauthenticated
	case codes.PermissionDenied:
		e.kind = ErrDenied
	}
	return e
}

func detailOf(err error) *pb.Error {
	for _, detail := range status.Convert(err).Details() {
		if e, ok := detail.(*pb.Error); ok {
			return e
		}
	}
	return nil
}

func registryError(detail *pb.Error) *Error {
	return &Error{Code: detail.GetErrorCode(), Message: detail.GetMessage(), Findings: detail.GetFindings(), kind: kindOf(detail.GetErrorCode())}
}

func kindOf(code int32) error {
	if code == codeIncompatible || code == codeHeld {
		return ErrIncompatible
	}
	for code > 999 {
		code /= 10
	}
	switch {
	case code == http.StatusNotFound:
		return ErrNotFound
	case code == http.StatusUnauthorized:
		return ErrUnauthenticated
	case code == http.StatusForbidden:
		return ErrDenied
	case code == http.StatusBadRequest, code == http.StatusUnprocessableEntity:
		return ErrInvalid
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		return ErrUnavailable
	default:
		return ErrPermanent
	}
}

// incompatible explains findings that the registry gave without refusing anything.
func incompatible(what string, findings []*pb.Finding) *Error {
	for i, finding := range findings {
		separator := "; "
		if i == 0 {
			separator = ": "
		}
		if finding.GetPath() != "" {
			separator += finding.GetPath() + ": "
		}
		what += separator + finding.GetMessage()
	}
	return registryError(&pb.Error{ErrorCode: codeIncompatible, Message: what, Findings: findings})
}
