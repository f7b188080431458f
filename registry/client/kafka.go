package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// defaultBatchBytes is what a broker accepts unless it was told otherwise.
	defaultBatchBytes = 1_000_012
	// metadataMinAge lets a client find a new topic or a moved leader sooner than franz-go's 5 seconds.
	metadataMinAge = 250 * time.Millisecond
)

var errForKey = failure(ErrInvalid, errors.New("ForKey is for a serializer or deserializer; a producer or consumer takes keys as bytes"))

func connect(ctx context.Context, own []kgo.Opt, settings topicSettings) (*kgo.Client, error) {
	if len(settings.kafka) == 0 {
		return nil, failure(ErrInvalid, errors.New("no Kafka brokers; name them with the Brokers option"))
	}
	kafka, err := kgo.NewClient(append(own, settings.kafka...)...)
	if err != nil {
		return nil, failure(ErrInvalid, err)
	}
	if err := kafka.Ping(ctx); err != nil {
		kafka.Close()
		return nil, fmt.Errorf("connecting to Kafka: %w", kafkaError(err))
	}
	return kafka, nil
}

// topicLimit returns max.message.bytes, or the default for a topic that is new or may not be described.
func topicLimit(ctx context.Context, kafka *kgo.Client, topic string) int32 {
	const setting, least = "max.message.bytes", 512
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{setting}},
	}
	reply, err := request.RequestWith(ctx, kafka)
	if err != nil {
		return defaultBatchBytes
	}
	for _, resource := range reply.Resources {
		for _, config := range resource.Configs {
			if config.Name != setting || config.Value == nil {
				continue
			}
			if limit, err := strconv.Atoi(*config.Value); err == nil {
				return int32(min(max(limit, least), bufferBytes))
			}
		}
	}
	return defaultBatchBytes
}

// endOffsets returns the committed end of each partition that is not empty.
func endOffsets(ctx context.Context, kafka *kgo.Client, topic string) (map[int32]int64, error) {
	admin := kadm.NewClient(kafka)
	starts, startErr := admin.ListStartOffsets(ctx, topic)
	listed, endErr := admin.ListCommittedOffsets(ctx, topic)
	if err := cmp.Or(startErr, endErr, starts.Error(), listed.Error()); err != nil {
		return nil, err
	}
	ends := map[int32]int64{}
	for partition, end := range listed[topic] {
		if end.Offset > starts[topic][partition].Offset {
			ends[partition] = end.Offset
		}
	}
	return ends, nil
}

// kafkaError gives an error of franz-go its kind.
func kafkaError(err error) error {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	_, refused := errors.AsType[*kerr.Error](err)
	switch {
	case is(kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return failure(ErrTooLarge, err)
	case is(kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidTopicException):
		return failure(ErrInvalid, err)
	case is(kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.SaslAuthenticationFailed):
		return failure(ErrDenied, err)
	case is(kerr.UnknownTopicOrPartition):
		return failure(ErrNotFound, err)
	case is(kgo.ErrClientClosed):
		return failure(ErrUnconfirmed, err)
	case refused && !kerr.IsRetriable(err):
		return failure(ErrPermanent, err)
	default:
		return failure(ErrUnavailable, err)
	}
}
