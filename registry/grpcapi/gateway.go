package grpcapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	api "github.com/schemalog/schemalog/proto"
	"github.com/schemalog/schemalog/registry"
)

const openAPIPath = "/api/v1/openapi.json"

// Unknown fields are refused, and false and empty lists are spelled out.
var asJSON = jsonCodec{&runtime.JSONPb{EmitDefaultValues: true}}

// The gateway keeps its query parser in a global, so it is set once and not for each server.
func init() { runtime.SetQueryParameterParser(strictQuery{})(nil) }

func newGateway() *runtime.ServeMux {
	return runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, asJSON),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithIncomingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
			sendError(w, err)
		}),
		runtime.WithRoutingErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, code int) {
			sendError(w, registry.Errorf(registry.Code(code), "There is no %.20s at this path; %s lists the routes.", r.Method, openAPIPath))
		}),
	)
}

func (s *Server) serveJSON(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// A misplaced subject that went unnoticed would turn a change to it into a change to the whole registry.
	switch hasBody := r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch; {
	case hasBody && r.URL.RawQuery != "":
		sendError(w, badRequest("A %s takes its fields in the body, not in the query.", r.Method))
	case !hasBody && r.ContentLength != 0 && !isEmpty(r.Body):
		sendError(w, badRequest("A %.20s takes its fields in the query, not in a body.", r.Method))
	case r.Method == http.MethodGet && r.URL.Path == openAPIPath:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, api.OpenAPI) // fails only if the caller has gone
	default:
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		r = r.Clone(ctx)
		// Without it, the gateway would unescape a subject that holds "%" twice.
		r.URL.RawPath = r.URL.EscapedPath()
		s.gateway.ServeHTTP(w, r)
	}
}

func isEmpty(body io.Reader) bool {
	n, _ := io.ReadFull(body, make([]byte, 1))
	return n == 0
}

// sendError answers with the HTTP status that the REST API would give.
func sendError(w http.ResponseWriter, err error) {
	if wrapped, ok := errors.AsType[*runtime.HTTPStatusError](err); ok {
		err = wrapped.Err
	}
	if _, ours := errors.AsType[*registry.Error](err); !ours {
		// The gateway's own refusals, such as of a body that does not parse.
		s := statusOf(err)
		err = registry.Errorf(registry.Code(runtime.HTTPStatusFromCode(s.Code())), "%s", s.Message())
	}
	detail := errorOut(err)
	body, _ := asJSON.Marshal(statusWith(detail).Proto()) // valid text and a known type
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(registry.Code(detail.GetErrorCode()).Status())
	_, _ = w.Write(body) // fails only if the caller has gone
}

// strictQuery refuses a parameter that names no field, which the gateway would ignore.
type strictQuery struct{}

func (strictQuery) Parse(message proto.Message, values url.Values, filter *utilities.DoubleArray) error {
	for name := range values {
		path, _, _ := strings.Cut(name, "[")
		descriptor := message.ProtoReflect().Descriptor()
		for part := range strings.SplitSeq(path, ".") {
			var field protoreflect.FieldDescriptor
			if descriptor != nil {
				field = cmp.Or(descriptor.Fields().ByJSONName(part), descriptor.Fields().ByTextName(part))
			}
			if field == nil {
				return fmt.Errorf("this call has no parameter %.40q", name)
			}
			descriptor = field.Message()
		}
	}
	return new(runtime.DefaultQueryParser).Parse(message, values, filter)
}
