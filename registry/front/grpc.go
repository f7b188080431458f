package front

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/schemalog/schemalog/registry/auth"
)

func isGRPC(r *http.Request) bool {
	return r.ProtoMajor == 2 && strings.HasPrefix(header(r, "Content-Type"), "application/grpc")
}

func isGRPCProbe(r *http.Request) bool {
	return r.URL.Path == "/grpc.health.v1.Health/Check" && r.URL.RawPath == "" && isGRPC(r)
}

// streamingMethods holds the paths of the linked gRPC methods that stream their answers.
var streamingMethods = sync.OnceValue(func() map[string]bool {
	paths := map[string]bool{}
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				if method := service.Methods().Get(j); method.IsStreamingServer() {
					paths[fmt.Sprintf("/%s/%s", service.FullName(), method.Name())] = true
				}
			}
		}
		return true
	})
	return paths
})

// serveGRPC bounds every body, since grpc-go's ServeHTTP buffers all that it is sent.
func (s *Server) serveGRPC(w http.ResponseWriter, r *http.Request, caller auth.Caller, next http.Handler) {
	if !streamingMethods()[r.URL.Path] {
		s.withBody(w, r, caller, func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, withCaller(r.Context(), r, caller)) })
		return
	}
	ctx, stop := s.keepStream(w, r, caller)
	defer stop()
	request := withCaller(ctx, r, caller)
	request.Body = http.MaxBytesReader(w, r.Body, maxStreamRequestBytes)
	next.ServeHTTP(w, request)

	// grpc-go gives no status, or a vague one, to a call that was ended from outside.
	if ended, ok := errors.AsType[*refusal](context.Cause(ctx)); ok && w.Header().Get("Grpc-Status") != "0" {
		s.note(r, caller, ended)
		h := w.Header()
		h.Del("Grpc-Status")
		h.Del("Grpc-Message")
		h.Del("Grpc-Status-Details-Bin")
		h.Set("Content-Type", "application/grpc")
		setGRPCStatus(h, http.TrailerPrefix, ended)
	}
}

// maxStreamRequestBytes bounds all that a caller sends on a stream, which is only ever a query.
const maxStreamRequestBytes = 64 << 10

func (r *refusal) Error() string { return r.message }

// keepStream lifts the time limit on the answer. The context that it returns
// ends when the server stops or the caller's login is no longer good.
func (s *Server) keepStream(w http.ResponseWriter, r *http.Request, caller auth.Caller) (context.Context, context.CancelFunc) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // HTTP/2 supports it
	ctx, cancel := context.WithCancelCause(r.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if refusal := s.watchStream(ctx, r.WithContext(ctx), caller); refusal != nil {
			cancel(refusal)
			// A caller who has stopped reading must not hold the handler.
			_ = control.SetWriteDeadline(time.Now().Add(time.Second))
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}

func (s *Server) watchStream(ctx context.Context, r *http.Request, caller auth.Caller) *refusal {
	ticker := time.NewTicker(s.config.Limits.StreamRecheck)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.streams.Done():
			return &refusal{unavailable, "this replica is stopping; carry on with another"}
		case <-ticker.C:
			if _, refusal := s.identify(r, &caller); refusal != nil && refusal.reason != unavailable {
				return refusal
			}
		}
	}
}

func setGRPCStatus(h http.Header, prefix string, refusal *refusal) {
	var message strings.Builder
	for _, b := range []byte(refusal.message) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&message, "%%%02X", b)
		} else {
			message.WriteByte(b)
		}
	}
	h.Set(prefix+"Grpc-Status", strconv.Itoa(int(reasons[refusal.reason].grpc)))
	h.Set(prefix+"Grpc-Message", message.String())
	details, _ := proto.Marshal(refusal.status()) // it holds only valid text
	h.Set(prefix+"Grpc-Status-Details-Bin", base64.RawStdEncoding.EncodeToString(details))
}
