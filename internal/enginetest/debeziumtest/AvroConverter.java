import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.JsonProperties;
import org.apache.avro.Schema;
import org.apache.avro.Schema.Type;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;

/**
 * Writes Kafka Connect's values as Confluent-framed Avro, and registers their schemas.
 *
 * <p>It stands in for Confluent's converter, which is not on Maven Central. For the types that Debezium sends by
 * default, it makes the schemas that the other makes with ignore.default.for.nullables=true.
 */
final class AvroConverter {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int DEFAULT_PRECISION = 64;

  private final HttpClient client = HttpClient.newHttpClient();
  private final Map<String, Integer> ids = new HashMap<>();
  private final String registry;
  private final String token;

  AvroConverter(String registry, String token) {
    this.registry = registry;
    this.token = token;
  }

  /** Gives null for a tombstone. Throws if the registry does not take the schema. */
  byte[] convert(String subject, org.apache.kafka.connect.data.Schema connect, Object value)
      throws IOException, InterruptedException {
    if (value == null) {
      return null;
    }
    Schema schema = requiredSchema(connect, new HashMap<>());
    ByteArrayOutputStream framed = new ByteArrayOutputStream();
    framed.write(ByteBuffer.allocate(5).put((byte) 0).putInt(register(subject, schema)).array());
    new GenericDatumWriter<Object>(schema).write(datum(schema, value), EncoderFactory.get().directBinaryEncoder(framed, null));
    return framed.toByteArray();
  }

  private int register(String subject, Schema schema) throws IOException, InterruptedException {
    String body = JSON.writeValueAsString(Map.of("schema", schema.toString()));
    if (!ids.containsKey(subject + body)) {
      HttpRequest request = HttpRequest.newBuilder(URI.create(registry + "/subjects/" + subject + "/versions"))
          .header("Authorization", "Bearer " + token)
          .header("Content-Type", "application/vnd.schemaregistry.v1+json")
          .POST(HttpRequest.BodyPublishers.ofString(body))
          .build();
      HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
      if (response.statusCode() != 200) {
        throw new IOException("register " + subject + ": " + response.body());
      }
      ids.put(subject + body, JSON.readTree(response.body()).get("id").asInt());
    }
    return ids.get(subject + body);
  }

  /** The branch that the default belongs to comes first in a union. */
  private static Schema schema(org.apache.kafka.connect.data.Schema connect, Map<String, Schema> records) {
    Schema required = requiredSchema(connect, records);
    if (!connect.isOptional()) {
      return required;
    }
    Schema none = Schema.create(Type.NULL);
    return connect.defaultValue() == null ? Schema.createUnion(none, required) : Schema.createUnion(required, none);
  }

  private static Schema requiredSchema(org.apache.kafka.connect.data.Schema connect, Map<String, Schema> records) {
    if (records.containsKey(connect.name())) {
      return records.get(connect.name());
    }
    Schema schema = switch (connect.type()) {
      case INT8, INT16, INT32 -> Schema.create(Type.INT);
      case INT64 -> Schema.create(Type.LONG);
      case FLOAT32 -> Schema.create(Type.FLOAT);
      case FLOAT64 -> Schema.create(Type.DOUBLE);
      case BOOLEAN -> Schema.create(Type.BOOLEAN);
      case STRING -> Schema.create(Type.STRING);
      case BYTES -> Schema.create(Type.BYTES);
      case ARRAY -> Schema.createArray(schema(connect.valueSchema(), records));
      case MAP -> Schema.createMap(schema(connect.valueSchema(), records));
      case STRUCT -> recordSchema(connect, records);
    };
    addProperties(schema, connect);
    return schema;
  }

  private static Schema recordSchema(org.apache.kafka.connect.data.Schema connect, Map<String, Schema> records) {
    List<Schema.Field> fields = new ArrayList<>();
    for (Field field : connect.fields()) {
      Object fallback = field.schema().isOptional() ? JsonProperties.NULL_VALUE : null;
      if (field.schema().defaultValue() != null) {
        fallback = plain(field.schema().defaultValue());
      }
      fields.add(new Schema.Field(field.name(), schema(field.schema(), records), null, fallback));
    }
    Schema record = Schema.createRecord(connect.name(), null, null, false, fields);
    records.put(connect.name(), record);
    return record;
  }

  private static void addProperties(Schema schema, org.apache.kafka.connect.data.Schema connect) {
    boolean isDecimal = Decimal.LOGICAL_NAME.equals(connect.name());
    if (isDecimal) {
      String precision = connect.parameters().get("connect.decimal.precision");
      schema.addProp("scale", Integer.valueOf(connect.parameters().get(Decimal.SCALE_FIELD)));
      schema.addProp("precision", precision == null ? DEFAULT_PRECISION : Integer.parseInt(precision));
    }
    addIfPresent(schema, "connect.doc", connect.doc());
    addIfPresent(schema, "connect.version", connect.version());
    addIfPresent(schema, "connect.parameters", connect.parameters());
    addIfPresent(schema, "connect.default", plain(connect.defaultValue()));
    addIfPresent(schema, "connect.name", connect.name());
    switch (connect.type()) {
      case INT8, INT16 -> schema.addProp("connect.type", connect.type().getName());
      default -> { }
    }
    if (isDecimal) {
      schema.addProp("logicalType", "decimal");
    }
  }

  private static void addIfPresent(Schema schema, String name, Object value) {
    if (value != null) {
      schema.addProp(name, value);
    }
  }

  /** Turns the values that Avro has no class for into those that it has. */
  private static Object plain(Object value) {
    if (value instanceof BigDecimal decimal) {
      return decimal.unscaledValue().toByteArray();
    }
    if (value instanceof Short || value instanceof Byte) {
      return ((Number) value).intValue();
    }
    return value;
  }

  private static Object datum(Schema schema, Object value) {
    if (value == null) {
      return null;
    }
    if (schema.isUnion()) {
      List<Schema> branches = schema.getTypes();
      return datum(branches.get(branches.get(0).getType() == Type.NULL ? 1 : 0), value);
    }
    if (value instanceof Struct struct) {
      GenericData.Record record = new GenericData.Record(schema);
      for (Schema.Field field : schema.getFields()) {
        Object member = field.schema().isNullable() ? struct.getWithoutDefault(field.name()) : struct.get(field.name());
        record.put(field.pos(), datum(field.schema(), member));
      }
      return record;
    }
    if (value instanceof List<?> list) {
      return list.stream().map(element -> datum(schema.getElementType(), element)).toList();
    }
    if (value instanceof Map<?, ?> map) {
      Map<Object, Object> entries = new HashMap<>();
      map.forEach((key, element) -> entries.put(key, datum(schema.getValueType(), element)));
      return entries;
    }
    Object simple = plain(value);
    return simple instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : simple;
  }
}
