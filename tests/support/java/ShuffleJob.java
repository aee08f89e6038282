import java.nio.ByteBuffer;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * {@code ShuffleJob RECORDS}: two subtasks send each other that many records of 1,000 bytes in all. It fails
 * if a record stays in its process.
 */
public final class ShuffleJob {
  private static final long PROCESS = ProcessHandle.current().pid();

  private ShuffleJob() {}

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setParallelism(2);
    flink.getConfig().enableObjectReuse();
    flink.fromSequence(1, Long.parseLong(args[0]))
        .map(new Send())
        .partitionCustom(new Route(), new Route())
        .filter(ShuffleJob::check)
        .sinkTo(new DiscardingSink<>());
    flink.execute("shuffle");
  }

  private static boolean check(byte[] record) {
    if (ByteBuffer.wrap(record).getLong(Integer.BYTES) == PROCESS) {
      throw new IllegalStateException("a record has not crossed the network");
    }
    return false;
  }

  private static final class Send extends RichMapFunction<Long, byte[]> {
    private static final long serialVersionUID = 1L;

    @Override
    public byte[] map(Long number) {
      int other = 1 - getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
      return ByteBuffer.allocate(1000).putInt(other).putLong(PROCESS).array();
    }
  }

  private static final class Route implements KeySelector<byte[], Integer>, Partitioner<Integer> {
    private static final long serialVersionUID = 1L;

    @Override
    public Integer getKey(byte[] record) {
      return ByteBuffer.wrap(record).getInt();
    }

    @Override
    public int partition(Integer target, int count) {
      return target;
    }
  }
}
