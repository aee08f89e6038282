import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Prints the numbers 1 to 3, which its client fetches from the cluster through the REST port. */
public final class CollectJob {
  private CollectJob() {}

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setParallelism(1);
    System.out.println("collected " + flink.fromSequence(1, 3).executeAndCollect(3));
  }
}
