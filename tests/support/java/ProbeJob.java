import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Collectors;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * {@code ProbeJob PARALLELISM FOLDER}: each subtask writes what it sees into the folder, and the
 * job runs until a file named {@code release} appears there.
 */
public final class ProbeJob {
  private ProbeJob() {}

  public static void main(String[] args) throws Exception {
    int parallelism = Integer.parseInt(args[0]);
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setParallelism(parallelism);
    flink.fromSequence(1, parallelism).map(new Probe(args[1])).sinkTo(new DiscardingSink<>());
    flink.execute("probe");
  }

  private static final class Probe extends RichMapFunction<Long, Long> {
    private static final long serialVersionUID = 1L;
    private final String folder;

    Probe(String folder) {
      this.folder = folder;
    }

    @Override
    public void open(OpenContext context) throws IOException {
      TaskInfo task = getRuntimeContext().getTaskInfo();
      String gpus = getRuntimeContext()
                        .getExternalResourceInfos("gpu")
                        .stream()
                        .map(gpu -> gpu.getProperty("index").orElse("?"))
                        .sorted()
                        .collect(Collectors.joining(","));
      String report = String.join("\n", System.getenv().getOrDefault("OFFERGATE_WORKER_ID", ""), gpus,
          System.getenv().getOrDefault("CUDA_VISIBLE_DEVICES", ""));
      String name = task.getIndexOfThisSubtask() + "-" + task.getAttemptNumber();
      Path draft = Files.writeString(Path.of(folder, name + ".draft"), report);
      Files.move(draft, Path.of(folder, name + ".report"), StandardCopyOption.ATOMIC_MOVE);
    }

    @Override
    public Long map(Long number) throws InterruptedException {
      while (!Files.exists(Path.of(folder, "release"))) {
        Thread.sleep(100);
      }
      return number;
    }
  }
}
