package registry

import (
	"errors"
	"fmt"

	"github.com/schemalog/schemalog/compat"
)

// A Code is the error_code of the REST API. Its first three digits are the HTTP status.
type Code int

// Confluent's codes.
const (
	CodeSubjectNotFound       Code = 40401
	CodeVersionNotFound       Code = 40402
	CodeSchemaNotFound        Code = 40403
	CodeSubjectSoftDeleted    Code = 40404
	CodeSubjectNotSoftDeleted Code = 40405
	CodeVersionSoftDeleted    Code = 40406
	CodeVersionNotSoftDeleted Code = 40407
	CodeConfigNotSet          Code = 40408
	CodeModeNotSet            Code = 40409
	CodeAssociationNotFound   Code = 40410
	CodeIncompatible          Code = 40901
	CodeResourceAssociated    Code = 40903
	CodeSubjectAssociated     Code = 40904
	CodeSubjectOwned          Code = 40905
	CodeNoLiveVersion         Code = 40907
	CodeAssociationFrozen     Code = 40908
	CodeInvalidSchema         Code = 42201
	CodeInvalidVersion        Code = 42202
	CodeInvalidLevel          Code = 42203
	CodeInvalidMode           Code = 42204
	CodeNotPermitted          Code = 42205
	CodeReferenced            Code = 42206
	CodeInvalidSubject        Code = 42208
	CodeTooLarge              Code = 42209
	CodeInvalidRuleSet        Code = 42210
	CodeContextNotEmpty       Code = 42211
	CodeInvalidAssociation    Code = 42212
)

// Our own codes.
const (
	CodeBadRequest Code = 400
	CodeDenied     Code = 40301
	// CodeHeld refuses a schema that a rollback withdrew.
	CodeHeld Code = 40950
	// CodeChangedMeanwhile refuses a command that was confirmed against an older state.
	CodeChangedMeanwhile Code = 40951
	// CodeOutdated asks the replica that sent a command to catch up and resolve it again.
	CodeOutdated    Code = 40952
	CodeBusy        Code = 42901
	CodeInternal    Code = 500
	CodeUnavailable Code = 50301
)

// Status is the code's HTTP status.
func (c Code) Status() int {
	for c >= 1000 {
		c /= 10
	}
	return int(c)
}

// An Error is a refusal, or a failure that a client is told of.
type Error struct {
	Code    Code   `json:"error_code"`
	Message string `json:"message"`
	// Findings are the reasons for CodeIncompatible.
	Findings []compat.Finding `json:"findings,omitempty"`
	// Referrers are some of the versions behind CodeReferenced. The message
	// leaves them out, since the caller may not be allowed to see them.
	Referrers []SubjectVersion `json:"referrers,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error] with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the [*Error] in err, or else one with [CodeInternal].
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Code: CodeInternal, Message: err.Error()}
}

// CodeOf is the code of err, and 0 for nil.
func CodeOf(err error) Code {
	if err == nil {
		return 0
	}
	return AsError(err).Code
}

func subjectNotFound(subject string) *Error {
	return Errorf(CodeSubjectNotFound, "There is no subject %q.", subject)
}

func versionNotFound(subject string, number int32) *Error {
	if number == Latest {
		return Errorf(CodeVersionNotFound, "Subject %q has no live version.", subject)
	}
	return Errorf(CodeVersionNotFound, "Subject %q has no version %d.", subject, number)
}

func invalidSchema(schemaType string, cause error) error {
	if _, ok := errors.AsType[*Error](cause); ok {
		return cause
	}
	return Errorf(CodeInvalidSchema, "The %s schema cannot be used: %v", schemaType, cause)
}

// DescribeScope names a subject or scope in a sentence.
func DescribeScope(scope string) string {
	if scope == "" {
		return "the top level"
	}
	if IsContext(scope) {
		return fmt.Sprintf("context %q", scope)
	}
	return fmt.Sprintf("subject %q", scope)
}
