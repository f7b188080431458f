//go:build integration

package security

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	_ "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/auth/authtest"
	"github.com/schemalog/schemalog/registry/httpapi"
	"github.com/schemalog/schemalog/registry/web"
	"github.com/schemalog/schemalog/test/harness"
)

// answer is a reply of any interface. gRPC's codes are given as HTTP statuses.
type answer struct {
	status int
	text   string
}

// denied also sees the refusal of an item in a batch.
func (a answer) denied() bool {
	return a.status == http.StatusForbidden || strings.Contains(a.text, "40301")
}

func (a answer) ok() bool { return a.status/100 == 2 && !a.denied() }

// call is one way to make an entry's request. The user "" does not log in.
type call struct {
	name   string
	access access
	// sent is all that the caller has told the server.
	sent string
	as   func(r *harness.Replica, user string) answer
}

func restAs(r *harness.Replica, user string) harness.REST {
	if user == "" {
		return r.REST
	}
	return r.As(user, authtest.Password(user))
}

func httpCall(t *testing.T, name string, access access, method, path, body string) call {
	return call{name, access, path + body, func(r *harness.Replica, user string) answer {
		reply := restAs(r, user).Do(t, method, path, body)
		return answer{reply.Status, reply.Body}
	}}
}

func restCalls(t *testing.T, f fixture) (calls []call) {
	variables := strings.NewReplacer("{subject}", subject, "{version}", "1", "{id}", "1", "{guid}", f.guid, "{context}", ".orders",
		"{resourceId}", "r1", "{resourceNamespace}", "ns", "{resourceName}", "t1")
	for _, route := range httpapi.Routes() {
		name := route.Method + " " + route.Path
		e, listed := restRoutes[name]
		if !listed {
			t.Errorf("route %s has no entry in restRoutes", name)
			continue
		}
		path, body := variables.Replace(route.Path), f.fill(e.request)
		if strings.HasPrefix(body, "?") {
			path, body = path+body, ""
		}
		calls = append(calls, httpCall(t, name, e.access, route.Method, path, body))
	}
	return calls
}

// pageCalls covers the console, and the routes that are in no table.
func pageCalls(t *testing.T) (calls []call) {
	form := url.Values{"name": {subject}, "schema": {nextSchema}, "format": {"AVRO"}, "level": {"NONE"}, "to": {"1"}}.Encode()
	for _, route := range web.Routes() {
		name := route.Method + " " + route.Path
		if pages[name] == 0 {
			t.Errorf("page %s has no entry in pages", name)
			continue
		}
		calls = append(calls, httpCall(t, name, pages[name], route.Method, route.Path+"?"+form, ""))
	}
	for _, path := range []string{"/metrics", "/api/v1/openapi.json"} {
		calls = append(calls, httpCall(t, path, login, http.MethodGet, path, ""))
	}
	return calls
}

func serviceMethods() map[string]protoreflect.MethodDescriptor {
	all := map[string]protoreflect.MethodDescriptor{}
	protoregistry.GlobalFiles.RangeFilesByPackage("schemalog.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for j := range file.Services().Get(i).Methods().Len() {
				method := file.Services().Get(i).Methods().Get(j)
				if all[string(method.Name())] != nil {
					panic("two services have a method " + method.Name())
				}
				all[string(method.Name())] = method
			}
		}
		return true
	})
	return all
}

// serviceCalls covers gRPC and the JSON routes of its methods.
func serviceCalls(t *testing.T, f fixture) (calls []call) {
	routes := jsonRoutes(t)
	for name, method := range serviceMethods() {
		e, listed := methods[name]
		if !listed {
			t.Errorf("method %s has no entry in methods", method.FullName())
			continue
		}
		request := f.fill(e.request)
		calls = append(calls, call{"gRPC " + name, e.access, request, func(r *harness.Replica, user string) answer {
			return invoke(t, r, user, method, request)
		}})
		for _, route := range routes[string(method.FullName())] {
			calls = append(calls, jsonCall(t, route, e.access, request))
		}
	}
	return calls
}

var statusOfCode = map[codes.Code]int{codes.OK: 200, codes.Unauthenticated: 401, codes.PermissionDenied: 403, codes.NotFound: 404}

// invoke returns the first message of a stream, with those that follow it promptly.
func invoke(t *testing.T, r *harness.Replica, user string, method protoreflect.MethodDescriptor, request string) answer {
	conn, err := grpc.NewClient(r.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	if user != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", authtest.Basic(user, authtest.Password(user)))
	}
	in, out := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	harness.Must(t, protojson.Unmarshal([]byte(request), in))
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: method.IsStreamingServer()}, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	harness.Must(t, err)
	_, _ = stream.SendMsg(in), stream.CloseSend() // RecvMsg has the status
	if err := stream.RecvMsg(out); err != nil {
		return answer{statusOfCode[status.Code(err)], protojson.Format(status.Convert(err).Proto())}
	}
	text := protojson.Format(out)
	defer time.AfterFunc(300*time.Millisecond, cancel).Stop()
	for method.IsStreamingServer() && stream.RecvMsg(out) == nil {
		text += protojson.Format(out)
	}
	return answer{http.StatusOK, text}
}

type jsonRoute struct {
	Selector string
	Body     string
	More     []jsonRoute       `yaml:"additional_bindings"`
	Paths    map[string]string `yaml:",inline"` // by HTTP method; there is one
}

func jsonRoutes(t *testing.T) map[string][]jsonRoute {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "proto", "gateway.yaml"))
	harness.Must(t, err)
	var file struct {
		HTTP struct{ Rules []jsonRoute }
	}
	harness.Must(t, yaml.Unmarshal(text, &file))
	routes := map[string][]jsonRoute{}
	for _, rule := range file.HTTP.Rules {
		routes[rule.Selector] = append(rule.More, rule)
	}
	if len(routes) == 0 {
		t.Fatal("gateway.yaml names no route")
	}
	return routes
}

var pathVariable = regexp.MustCompile(`\{[a-z_.]+\}`)

func jsonCall(t *testing.T, route jsonRoute, access access, request string) (c call) {
	fields := url.Values{}
	flatten(t, "", []byte(request), fields)
	for method, template := range route.Paths {
		path, body := pathVariable.ReplaceAllStringFunc(template, func(variable string) string {
			name := strings.Trim(variable, "{}")
			defer fields.Del(name)
			return url.PathEscape(fields.Get(name))
		}), request
		if route.Body == "" {
			path, body = path+"?"+strings.ReplaceAll(fields.Encode(), "properties.k", "properties[k]"), ""
		}
		method = strings.ToUpper(method)
		c = httpCall(t, method+" "+template, access, method, path, body)
	}
	return c
}

// flatten turns a JSON value into query parameters with dotted names.
func flatten(t *testing.T, name string, value json.RawMessage, into url.Values) {
	switch value = bytes.TrimSpace(value); value[0] {
	case '{':
		for key, member := range harness.Decode[map[string]json.RawMessage](t, string(value)) {
			flatten(t, strings.TrimPrefix(name+"."+key, "."), member, into)
		}
	case '[':
		for _, item := range harness.Decode[[]json.RawMessage](t, string(value)) {
			flatten(t, name, item, into)
		}
	case '"':
		into.Add(name, harness.Decode[string](t, string(value)))
	default:
		into.Add(name, string(value))
	}
}
