import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.io.FileReader;
import java.io.IOException;
import java.io.Reader;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Runs one Debezium connector in the embedded engine, and sends its records to Kafka. It is started and stopped
 * over HTTP. Arguments: a port, the connector's properties file, Kafka's address, the registry's URL and a token.
 */
public final class ConnectorServer {
  private final Properties settings = new Properties();
  private final KafkaProducer<byte[], byte[]> producer;
  private final AvroConverter converter;

  private DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine;
  private Thread running;
  private volatile String failure = "";

  private ConnectorServer(String file, String kafka, AvroConverter converter) throws IOException {
    try (Reader reader = new FileReader(file, StandardCharsets.UTF_8)) {
      settings.load(reader);
    }
    this.producer = new KafkaProducer<>(Map.of("bootstrap.servers", kafka, "linger.ms", "0"),
        new ByteArraySerializer(), new ByteArraySerializer());
    this.converter = converter;
  }

  public static void main(String[] arguments) throws IOException {
    ConnectorServer connector = new ConnectorServer(arguments[1], arguments[2], new AvroConverter(arguments[3], arguments[4]));
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
    server.createContext("/", connector::answer);
    server.start();
  }

  /** Every answer is why the connector has failed, and empty if it has not. */
  private void answer(HttpExchange exchange) throws IOException {
    try {
      switch (exchange.getRequestURI().getPath()) {
        case "/start" -> start(true);
        case "/start-without-commits" -> start(false);
        case "/stop" -> stop();
        default -> { }
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      failure = causes(e);
    }
    byte[] body = failure.getBytes(StandardCharsets.UTF_8);
    exchange.sendResponseHeaders(200, 0);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private void start(boolean commits) throws InterruptedException {
    if (running != null) {
      running.join();
    }
    failure = "";
    engine = DebeziumEngine.create(Connect.class)
        .using(settings)
        .using((success, message, error) -> failure = success ? "" : message + causes(error))
        .notifying((changes, committer) -> send(changes, committer, commits))
        .build();
    running = new Thread(engine);
    running.start();
  }

  private void stop() throws IOException, InterruptedException {
    engine.close();
    running.join();
  }

  private void send(List<ChangeEvent<SourceRecord, SourceRecord>> changes,
      DebeziumEngine.RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer, boolean commits)
      throws InterruptedException {
    for (ChangeEvent<SourceRecord, SourceRecord> change : changes) {
      SourceRecord record = change.value();
      try {
        byte[] key = converter.convert(record.topic() + "-key", record.keySchema(), record.key());
        byte[] value = converter.convert(record.topic() + "-value", record.valueSchema(), record.value());
        producer.send(new ProducerRecord<>(record.topic(), key, value)).get();
      } catch (IOException | ExecutionException e) {
        throw new IllegalStateException("send a change to " + record.topic(), e);
      }
      if (commits) {
        committer.markProcessed(change);
      }
    }
    if (commits) {
      committer.markBatchFinished();
    }
  }

  private static String causes(Throwable error) {
    return error == null ? "" : "\n" + error + causes(error.getCause());
  }
}
