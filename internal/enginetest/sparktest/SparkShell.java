import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/**
 * Runs statements in one session, whose settings are in the properties file that the argument names.
 * Each line of input is a statement as a JSON string, and gets a line of JSON with its rows or its error.
 */
public final class SparkShell {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, String> FORMAT =
      Map.of("ignoreNullFields", "false", "timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX");

  private SparkShell() {}

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    SparkSession.Builder builder = SparkSession.builder().master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.log.level", "WARN")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", System.getProperty("java.io.tmpdir"));
    settings.stringPropertyNames().forEach(name -> builder.config(name, settings.getProperty(name)));
    BufferedReader statements = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (SparkSession spark = builder.getOrCreate()) {
      for (String line = statements.readLine(); line != null; line = statements.readLine()) {
        answers.println(JSON.writeValueAsString(answer(spark, JSON.readValue(line, String.class))));
      }
    }
  }

  private static ObjectNode answer(SparkSession spark, String statement) {
    ObjectNode answer = JSON.createObjectNode();
    try {
      Dataset<Row> result = spark.sql(statement);
      ArrayNode rows = answer.putArray("rows");
      if (result.columns().length > 0) {
        for (Row row : result.select(functions.to_json(functions.struct("*"), FORMAT)).collectAsList()) {
          rows.addRawValue(new RawValue(row.getString(0)));
        }
      }
    } catch (Exception failure) {
      failure.printStackTrace();
      answer.put("error", failure.toString());
    }
    return answer;
  }
}
