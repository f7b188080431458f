package kafkalog

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/storage"
)

const maxBackoff = 250 * time.Millisecond

// backOff waits before the next try: not at all after one failure, which is
// usually a moved leader or a closed connection, then for longer each time.
func backOff(ctx context.Context, failures int) error {
	if failures > 1 {
		select {
		case <-time.After(min(5*time.Millisecond<<min(failures, 10), maxBackoff)):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// retry runs try until it succeeds, fails for good or has taken too long.
// Only try's own failures are worth reporting, not the timeout that ends them.
func (l *Log) retry(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last := errNoAnswer
	for failures := 1; l.life.Err() == nil; failures++ {
		err := try(limited)
		if err == nil {
			return nil
		}
		if limited.Err() == nil {
			last = err
			if !passing(err) {
				break
			}
		}
		if backOff(limited, failures) != nil {
			break
		}
	}
	switch {
	case l.life.Err() != nil:
		return context.Cause(l.life)
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", l.explain(last), context.Cause(ctx))
	default:
		return l.explain(last)
	}
}

var errNoAnswer = errors.New("no broker answered in time")

// passing reports whether the same request may succeed later.
func passing(err error) bool {
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return code.Retriable
	}
	return !errors.Is(err, storage.ErrUnusable) && advice(err) == ""
}

// advice says which setting to change, for a failure that only that mends.
func advice(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the broker's certificate is not accepted: check the trust store and the broker's name"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the broker does not speak TLS on this port: use its TLS port, or turn TLS off"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return "the broker refused the TLS handshake: check the client certificate"
	}
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "the broker refused the login: check the SASL user and password, or the token"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return "the broker does not offer this SASL mechanism on this port"
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed):
		return "Kafka denies access: a reader needs Read on the topic, a server also Write and DescribeConfigs, and Create if it is absent"
	}
	return ""
}

// explain names the topic or brokers, and marks what no retry mends.
func (l *Log) explain(err error) error {
	if errors.Is(err, storage.ErrUnusable) {
		return err
	}
	if advice := advice(err); advice != "" {
		return storage.Unusable(fmt.Errorf("topic %s: %s (%w)", l.config.Topic, advice, err))
	}
	if _, answered := errors.AsType[*kerr.Error](err); answered {
		return fmt.Errorf("topic %s: %w", l.config.Topic, err)
	}
	seeds, _ := l.client.OptValue(kgo.SeedBrokers).([]string)
	return fmt.Errorf("cannot reach topic %s through Kafka at %s: %w", l.config.Topic, strings.Join(seeds, ","), err)
}
