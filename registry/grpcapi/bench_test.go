package grpcapi_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

// BenchmarkResolve has client and server in one process, for profiling. Each schema has 1 KB.
func BenchmarkResolve(b *testing.B) {
	f := start(b, nodetest.Options{})
	request := &pb.ResolveRequest{}
	var registering sync.WaitGroup
	for i := range 1000 {
		request.Ids = append(request.Ids, int32(i+1))
		registering.Go(func() {
			schema := fmt.Sprintf(`{"type":"fixed","name":"F%d","size":1,"doc":%q}`, i, strings.Repeat("x", 950))
			if _, err := f.api.Register(b.Context(), &pb.RegisterRequest{Subject: fmt.Sprint("s", i), Schema: schema}); err != nil {
				b.Error(err)
			}
		})
	}
	registering.Wait()
	b.ReportAllocs()
	for b.Loop() {
		must(f.api.Resolve(b.Context(), request))(b)
	}
}
