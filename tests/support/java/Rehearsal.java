import java.net.URI;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.RpcServiceSharing;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** {@code Rehearsal FOLDER}: loads the classes that a JobManager and a TaskManager need for a small job. */
public final class Rehearsal {
  private Rehearsal() {}

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.setString("rest.bind-address", "127.0.0.1");
    conf.setString("rest.bind-port", "0");
    conf.setString("parallelism.default", "2");
    conf.setString("state.backend.type", "rocksdb");
    conf.setString("execution.checkpointing.incremental", "true");
    conf.setString("execution.checkpointing.interval", "200 ms");
    conf.setString("execution.checkpointing.dir", "file://" + args[0]);
    conf.setString("pekko.ask.timeout", "120 s");
    MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                                              .setConfiguration(conf)
                                              .setNumTaskManagers(2)
                                              .setRpcServiceSharing(RpcServiceSharing.DEDICATED)
                                              .setCommonBindAddress("127.0.0.1")
                                              .build());
    cluster.start();
    URI rest = cluster.getRestAddress().get();
    StreamExecutionEnvironment flink =
        StreamExecutionEnvironment.createRemoteEnvironment(rest.getHost(), rest.getPort(), conf);
    flink.fromSequence(0, 99)
        .map(number -> number + 1, Types.LONG)
        .keyBy(number -> number % 8, Types.LONG)
        .reduce(Long::sum)
        .sinkTo(new DiscardingSink<>());
    flink.execute();
    // With the cluster still up, since the classes of a loader that is gone are not archived.
    System.exit(0);
  }
}
