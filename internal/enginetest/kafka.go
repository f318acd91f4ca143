//go:build engines

package enginetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const brokerSettings = `
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
controller.quorum.voters=1@%[2]s
controller.listener.names=CONTROLLER
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
log.retention.ms=-1
log.cleaner.dedupe.buffer.size=8388608
`

// Kafka starts a single Apache Kafka broker for the test and returns its
// address. It creates a topic, with one partition, when a client asks it to.
func Kafka(t testing.TB) string {
	t.Helper()
	classpath := Classpath(t, "org.apache.kafka:kafka_2.13:4.1.2", "org.slf4j:slf4j-simple:1.7.36")
	folder := t.TempDir()
	address := fmt.Sprintf("127.0.0.1:%d", FreePort(t))
	controller := address
	for controller == address {
		controller = fmt.Sprintf("127.0.0.1:%d", FreePort(t))
	}
	settings := filepath.Join(folder, "server.properties")
	check(t, os.WriteFile(settings, fmt.Appendf(nil, brokerSettings, address, controller, filepath.Join(folder, "logs")), 0o644))

	const clusterID = "Y291bnRlcnNpZ24tdGVzdA" // any 16 bytes, in base64
	Output(t, Java(t, classpath, "kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", settings))
	Serve(t, Java(t, classpath, "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "kafka.Kafka", settings), address)
	awaitBroker(t, address)
	return address
}

// awaitBroker waits for an answer: the port opens before the broker serves.
func awaitBroker(t testing.TB, address string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	check(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), startWait)
	defer cancel()
	for err := client.Ping(ctx); err != nil; err = client.Ping(ctx) {
		if ctx.Err() != nil {
			t.Fatalf("Kafka does not answer: %v", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
