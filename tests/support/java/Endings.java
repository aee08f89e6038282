import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** {@code Endings FOLDER PROGRAM}: programs that end in unusual ways. Their jobs append to FOLDER/effects. */
public final class Endings {
  private Endings() {}

  public static void main(String[] args) throws Exception {
    String folder = args[0];
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    switch (args[1]) {
      case "in-turn":
        add(flink, 1, number -> effect(folder, "first")).execute();
        add(flink, 1, number -> effect(folder, "second")).execute();
        break;
      case "side-by-side":
        add(flink, Integer.MAX_VALUE, number -> idle()).executeAsync();
        add(flink, Integer.MAX_VALUE, number -> number < 20 ? idle() : refuse()).executeAsync();
        break;
      case "exits":
        add(flink, 1, number -> effect(folder, "only")).execute();
        System.exit(Integer.parseInt(args[2]));
        break;
      case "bad-batch":
        flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
        add(flink, 1, number -> effect(folder, "tried") + refuse()).execute();
        break;
      default: throw new IllegalArgumentException("there is no program " + args[1]);
    }
  }

  private static StreamExecutionEnvironment add(
      StreamExecutionEnvironment flink, long records, MapFunction<Long, Long> work) {
    flink.fromSequence(1, records).map(work, Types.LONG).sinkTo(new DiscardingSink<>());
    return flink;
  }

  private static long effect(String folder, String name) throws IOException {
    Files.writeString(
        Path.of(folder, "effects"), name + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    return 0;
  }

  private static long idle() throws InterruptedException {
    Thread.sleep(50);
    return 0;
  }

  private static long refuse() {
    throw new IllegalStateException("a row is bad");
  }
}
