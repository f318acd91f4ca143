import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.avro.Protocol;
import org.apache.avro.Schema;
import org.apache.avro.idl.IdlFile;
import org.apache.avro.idl.IdlReader;

/** Prints, for each .avdl or .avpr file, the schemas that Avro Java compiles it to, or why it refuses the file. */
public final class IdlReference {
  private IdlReference() {}

  public static void main(String[] files) throws IOException {
    ObjectMapper json = new ObjectMapper();
    ObjectNode answers = json.createObjectNode();
    for (String file : files) {
      ObjectNode answer = answers.putObject(file);
      try {
        compile(Path.of(file), answer.putObject("Schemas"));
      } catch (IOException | RuntimeException refused) {
        answer.put("Refused", refused.toString());
      }
    }
    json.writeValue(System.out, answers);
  }

  /** The main schema is kept under the empty name. */
  private static void compile(Path file, ObjectNode schemas) throws IOException {
    Iterable<Schema> types;
    if (file.toString().endsWith(".avpr")) {
      types = Protocol.parse(file.toFile()).getTypes();
    } else {
      IdlFile idl = new IdlReader().parse(file);
      if (idl.getMainSchema() != null) {
        schemas.put("", idl.getMainSchema().toString());
      }
      types = idl.getNamedSchemas().values();
    }
    for (Schema type : types) {
      schemas.put(type.getFullName(), type.toString());
    }
  }
}
