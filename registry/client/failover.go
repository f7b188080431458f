package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
	// attemptTimeout is how long one replica gets for a prompt call; each round adds as much again.
	attemptTimeout = 4 * time.Second
)

// failover is a connection to whichever replica answers.
type failover struct {
	replicas []*grpc.ClientConn
	current  atomic.Int32
	patience time.Duration
}

// prompt marks a call that is safe to repeat and should not take long, so a
// replica that is slow to answer it is passed over.
type prompt struct{ grpc.EmptyCallOption }

// Invoke repeats a call only if that is harmless or it never left this process.
func (f *failover) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	timed := slices.ContainsFunc(opts, func(opt grpc.CallOption) bool { _, ok := opt.(prompt); return ok })
	return f.try(ctx, func(replica *grpc.ClientConn, round int) (bool, error) {
		attempt := ctx
		if timed {
			var cancel context.CancelFunc
			attempt, cancel = context.WithTimeout(ctx, attemptTimeout*time.Duration(round+1))
			defer cancel()
		}
		var reached peer.Peer
		err := replica.Invoke(attempt, method, request, reply, append(slices.Clip(opts), grpc.Peer(&reached))...)
		return passing(err) && (timed || reached.Addr == nil || idempotent(method)), err
	})
}

// NewStream opens a stream on the first replica that can be reached.
func (f *failover) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (stream grpc.ClientStream, err error) {
	err = f.try(ctx, func(replica *grpc.ClientConn, _ int) (bool, error) {
		stream, err = replica.NewStream(ctx, desc, method, opts...)
		return passing(err), err
	})
	return stream, err
}

// try goes round the replicas, pausing between rounds, until call is done or patience runs out.
func (f *failover) try(ctx context.Context, call func(replica *grpc.ClientConn, round int) (again bool, err error)) error {
	start := time.Now()
	for round := 0; ; round++ {
		var err error
		first := int(f.current.Load())
		for i := range f.replicas {
			at := (first + i) % len(f.replicas)
			var again bool
			if again, err = call(f.replicas[at], round); !again || ctx.Err() != nil {
				return err
			}
			f.leave(int32(at))
		}
		if time.Since(start) >= f.patience || !pause(ctx, round) {
			return err
		}
	}
}

// leave moves on from a replica, unless another call already has.
func (f *failover) leave(at int32) {
	f.current.CompareAndSwap(at, (at+1)%int32(len(f.replicas)))
}

func (f *failover) close() error {
	var errs []error
	for _, replica := range f.replicas {
		errs = append(errs, replica.Close())
	}
	return errors.Join(errs...)
}

// passing reports whether another replica, or a later try, may do better.
func passing(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded:
		return true
	case codes.ResourceExhausted:
		// gRPC itself uses this code for a message that is too large.
		return detailOf(err).GetErrorCode() != 0
	default:
		return false
	}
}

// idempotent reads the idempotency_level option of a method such as /schemalog.v1.RegistryService/GetMode.
func idempotent(method string) bool {
	name := protoreflect.FullName(strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", "."))
	descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
	if err != nil {
		return false
	}
	options, _ := descriptor.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}

// pause backs off after a number of failures, with jitter. It reports false if ctx ended.
func pause(ctx context.Context, failures int) bool {
	longest := min(firstPause<<min(failures, 10), longestPause)
	select {
	case <-time.After(longest/2 + rand.N(longest/2)):
		return true
	case <-ctx.Done():
		return false
	}
}
