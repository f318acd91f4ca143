//go:build engines

package flinktest

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"countersign/internal/avro"
	"countersign/internal/enginetest"
)

// Topics is a Kafka broker that takes events in Confluent-framed Avro, and the one route of a registry that a reader needs.
type Topics struct {
	// Kafka is the broker's address, and Registry the URL that serves /schemas/ids/N.
	Kafka, Registry string

	client  *kgo.Client
	mu      sync.Mutex
	schemas []string
}

// StartTopics starts both. They end with the test.
func StartTopics(t testing.TB) *Topics {
	t.Helper()
	topics := &Topics{Kafka: enginetest.Kafka(t)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /schemas/ids/{id}", topics.serveSchema)
	registry := httptest.NewServer(routes)
	t.Cleanup(registry.Close)
	topics.Registry = registry.URL
	var err error
	topics.client, err = kgo.NewClient(kgo.SeedBrokers(topics.Kafka), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerLinger(0))
	check(t, err)
	t.Cleanup(topics.client.Close)
	return topics
}

func (k *Topics) serveSchema(w http.ResponseWriter, r *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id, _ := strconv.Atoi(r.PathValue("id"))
	if id < 1 || id > len(k.schemas) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	_ = json.NewEncoder(w).Encode(map[string]string{"schema": k.schemas[id-1]})
}

func (k *Topics) schemaID(schema *avro.Schema) uint32 {
	k.mu.Lock()
	defer k.mu.Unlock()
	text := schema.Inlined()
	if !slices.Contains(k.schemas, text) {
		k.schemas = append(k.schemas, text)
	}
	return uint32(slices.Index(k.schemas, text) + 1)
}

// Create makes sure that a topic exists, as it must before a job reads it.
func (k *Topics) Create(t testing.TB, topic string, partitions int32) {
	t.Helper()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}}
	response, err := request.RequestWith(t.Context(), k.client)
	check(t, err)
	if code := response.Topics[0].ErrorCode; code != kerr.TopicAlreadyExists.Code {
		check(t, kerr.ErrorForCode(code))
	}
}

// Send writes one event, given in plain JSON, to the next partition of a topic.
func (k *Topics) Send(t testing.TB, topic string, schema *avro.Schema, data []byte) {
	t.Helper()
	framed, err := avro.EncodeJSON(binary.BigEndian.AppendUint32([]byte{0}, k.schemaID(schema)), schema, data)
	check(t, err)
	check(t, k.client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: framed}).FirstErr())
}

// Expire removes all that a topic holds, as Kafka's retention would in time.
func (k *Topics) Expire(t testing.TB, topic string, partitions int32) {
	t.Helper()
	emptied := kmsg.DeleteRecordsRequestTopic{Topic: topic}
	for partition := range partitions {
		emptied.Partitions = append(emptied.Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: partition, Offset: -1})
	}
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = append(request.Topics, emptied)
	response, err := request.RequestWith(t.Context(), k.client)
	check(t, err)
	for _, partition := range response.Topics[0].Partitions {
		check(t, kerr.ErrorForCode(partition.ErrorCode))
	}
}
