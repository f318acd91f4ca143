import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** Prints the rows of queries as JSON, each after its query's number. Arguments: a properties file, then the queries. */
public final class SparkRead {
  private SparkRead() {}

  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    SparkSession.Builder builder = SparkSession.builder().master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", System.getProperty("java.io.tmpdir"));
    settings.stringPropertyNames().forEach(name -> builder.config(name, settings.getProperty(name)));
    Map<String, String> format = Map.of("ignoreNullFields", "false", "timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX");
    try (SparkSession spark = builder.getOrCreate()) {
      for (int i = 1; i < arguments.length; i++) {
        Dataset<Row> rows = spark.sql(arguments[i]).select(functions.to_json(functions.struct("*"), format));
        for (Row row : rows.collectAsList()) {
          System.out.println((i - 1) + " " + row.getString(0));
        }
      }
    }
  }
}
