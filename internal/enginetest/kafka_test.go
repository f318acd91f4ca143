//go:build engines

package enginetest

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestKafkaServesAConsumerGroup(t *testing.T) {
	client, err := kgo.NewClient(kgo.SeedBrokers(Kafka(t)), kgo.AllowAutoTopicCreation(),
		kgo.ConsumerGroup("readers"), kgo.ConsumeTopics("parts"))
	check(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), startWait)
	defer cancel()

	check(t, client.ProduceSync(ctx, &kgo.Record{Topic: "parts", Value: []byte("bolt")}).FirstErr())
	fetches := client.PollRecords(ctx, 1)
	check(t, fetches.Err())
	if got := string(fetches.Records()[0].Value); got != "bolt" {
		t.Errorf("read %q", got)
	}
}
