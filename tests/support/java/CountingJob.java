import java.io.File;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;

/**
 * {@code CountingJob FOLDER LAST LABEL}: commits a line "NUMBER TALLY LABEL MILLIS" for each number up to
 * LAST. TALLY comes from keyed state, and equals NUMBER unless that was lost. The label "misfit" renames that
 * state, and the job fails while the folder has a file named "fail-LABEL".
 */
public final class CountingJob {
  private static final int KEYS = 8;

  private CountingJob() {}

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.fromSequence(0, Long.parseLong(args[1]))
        .setParallelism(1)
        .uid("numbers")
        .map(number -> {
          Thread.sleep(20);
          return number;
        })
        .returns(Types.LONG)
        .setParallelism(1)
        .keyBy(number -> number % KEYS, Types.LONG)
        .map(new Tally(List.of(args)))
        .uid(args[2].equals("misfit") ? "another" : "tally")
        .sinkTo(FileSink.forRowFormat(new Path(args[0], "out"), new SimpleStringEncoder<String>())
                    .withBucketAssigner(new BasePathBucketAssigner<>())
                    .withRollingPolicy(OnCheckpointRollingPolicy.build())
                    .build())
        .uid("files");
    flink.execute("counting");
  }

  private static final class Tally extends RichMapFunction<Long, String> {
    private static final long serialVersionUID = 1L;
    private final File trap;
    private final String label;
    private transient ValueState<Long> last;

    Tally(List<String> args) {
      label = args.get(2);
      trap = new File(args.get(0), "fail-" + label);
    }

    @Override
    public void open(OpenContext context) {
      last = getRuntimeContext().getState(new ValueStateDescriptor<>("last", Types.LONG));
    }

    @Override
    public String map(Long number) throws Exception {
      if (trap.exists()) {
        throw new IllegalStateException("the trap has sprung");
      }
      last.update(last.value() == null ? number % KEYS : last.value() + KEYS);
      return number + " " + last.value() + " " + label + " " + System.currentTimeMillis();
    }
  }
}
