import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.util.HexFormat;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;

/** Says what Avro Java makes of each pair of schemas in a JSON file, and of data written with the writer. */
public final class Reference {
  private Reference() {}

  public static void main(String[] args) throws IOException {
    ObjectMapper json = new ObjectMapper();
    ArrayNode answers = json.createArrayNode();
    for (JsonNode pair : json.readTree(new File(args[0]))) {
      answer(pair, answers.addObject());
    }
    json.writeValue(System.out, answers);
  }

  private static void answer(JsonNode pair, ObjectNode answer) {
    Schema reader = parse(pair.get("Reader").asText());
    Schema writer = parse(pair.get("Writer").asText());
    answer.put("Reader", reader == null ? "" : reader.toString());
    answer.put("Writer", writer == null ? "" : writer.toString());
    if (reader == null || writer == null) {
      return;
    }
    answer.put("Compatible", compatible(reader, writer));
    ArrayNode read = answer.putArray("Data");
    for (JsonNode datum : pair.get("Data")) {
      read.add(read(reader, writer, datum.asText()));
    }
  }

  /** Parses as a schema registry does for a new schema. Null means that the text is refused. */
  private static Schema parse(String text) {
    try {
      return new Schema.Parser(NameValidator.STRICT_VALIDATOR).setValidateDefaults(true).parse(text);
    } catch (RuntimeException refused) {
      return null;
    }
  }

  private static boolean compatible(Schema reader, Schema writer) {
    try {
      return SchemaCompatibility.checkReaderWriterCompatibility(reader, writer).getType()
          == SchemaCompatibility.SchemaCompatibilityType.COMPATIBLE;
    } catch (RuntimeException refused) {
      return false;
    }
  }

  /** Gives what the reader gets, encoded with the reader, or "!" and the failure. */
  private static String read(Schema reader, Schema writer, String hex) {
    try {
      byte[] written = HexFormat.of().parseHex(hex);
      Object value = new GenericDatumReader<>(writer, reader).read(null, DecoderFactory.get().binaryDecoder(written, null));
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      Encoder encoder = EncoderFactory.get().directBinaryEncoder(out, null);
      new GenericDatumWriter<>(reader).write(value, encoder);
      return HexFormat.of().formatHex(out.toByteArray());
    } catch (IOException | RuntimeException | StackOverflowError failure) {
      return "!" + failure;
    }
  }
}
