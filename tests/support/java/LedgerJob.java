import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * {@code LedgerJob FOLDER LABEL [FLAG | KEY=VALUE]...}: commits "NUMBER TALLY LABEL PARALLELISM" for each
 * number. TALLY comes from keyed state, and equals NUMBER unless that was lost. The pairs are Flink's keys,
 * which the program's own code then sets. It compiles against Flink 2.2, and without "async" runs on 1.20
 * too.
 *
 * <p>Flags: "async" uses Flink's asynchronous state; "misfit" gives the tally another uid; "no-tally" leaves
 * it out; "main-throws", "fails", "bad-snapshot" and
 * "dies-after-checkpoint" fail at those points.
 *
 * <p>A test steers it with files in FOLDER:
 *
 * <ul>
 *   <li>"trip": one task throws, once.
 *   <li>"broken": main throws.
 *   <li>"hold", with a number: from that start of the program on, no checkpoint or savepoint completes.
 *   <li>"hold-after-savepoint": becomes a "hold" of the checkpoint that follows the next savepoint.
 *   <li>"linger": tasks are slow to hear of a checkpoint and to close.
 * </ul>
 */
public final class LedgerJob {
  private static final int KEYS = 8;

  private LedgerJob() {}

  public static void main(String[] args) throws Exception {
    Setup setup = new Setup(args);
    if (setup.has("main-throws") || setup.isCued("broken")) {
      throw new IllegalStateException("main is broken");
    }
    Configuration own = new Configuration();
    setup.flags.stream()
        .map(flag -> flag.split("=", 2))
        .filter(pair -> pair.length == 2)
        .forEach(pair -> own.setString(pair[0], pair[1]));
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment(own);
    DataStream<Long> numbers = flink.fromSequence(0, Integer.MAX_VALUE)
                                   .setParallelism(1)
                                   .uid("numbers")
                                   .map(new Pace(setup))
                                   .setParallelism(1)
                                   .uid("pace");
    tally(numbers, setup)
        .map(new Faults(setup))
        .name("faults")
        .uid("faults")
        .map(new TwoPhaseSink(setup))
        .name("ledger")
        .uid("ledger")
        .sinkTo(new DiscardingSink<>())
        .uid("end");
    flink.execute();
  }

  private static DataStream<String> tally(DataStream<Long> numbers, Setup setup) {
    if (setup.has("no-tally")) {
      return numbers.rebalance().map(number -> number + " " + number).returns(Types.STRING).uid("plain");
    }
    KeyedStream<Long, Long> keyed = numbers.keyBy(number -> number % KEYS, Types.LONG);
    SingleOutputStreamOperator<String> lines =
        setup.has("async") ? AsyncTally.of(keyed) : keyed.map(new Tally());
    String name = setup.has("misfit") ? "another" : "tally";
    return lines.name(name).uid(name);
  }

  /** The arguments, and which start of the program this is. */
  private static final class Setup implements Serializable {
    private static final long serialVersionUID = 1L;
    final String folder;
    final String label;
    final ArrayList<String> flags;
    final int start;

    Setup(String[] args) throws IOException {
      folder = args[0];
      label = args[1];
      flags = new ArrayList<>(List.of(args).subList(2, args.length));
      start = claimStart(Files.createDirectories(path("starts")));
    }

    private static int claimStart(Path starts) throws IOException {
      for (int number = 1;; number++) {
        try {
          Files.createFile(starts.resolve(Integer.toString(number)));
          return number;
        } catch (FileAlreadyExistsException taken) {
          continue;
        }
      }
    }

    Path path(String name) {
      return Path.of(folder, name);
    }

    boolean has(String flag) {
      return flags.contains(flag);
    }

    boolean isCued(String name) {
      return path(name).toFile().exists();
    }

    void note(String what) throws IOException {
      Files.writeString(
          path("notes"), start + " " + what + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    void linger() throws InterruptedException {
      if (isCued("linger")) {
        Thread.sleep(2000);
      }
    }
  }

  private static final class Pace implements MapFunction<Long, Long>, CheckpointListener {
    private static final long serialVersionUID = 1L;
    private final Setup setup;

    Pace(Setup setup) {
      this.setup = setup;
    }

    @Override
    public Long map(Long number) throws InterruptedException {
      Thread.sleep(40);
      return number;
    }

    @Override
    public void notifyCheckpointComplete(long id) throws InterruptedException {
      setup.linger();
    }
  }

  /** "first" is written once, so that incremental checkpoints go on needing a file of the first run. */
  private static final class Tally extends RichMapFunction<Long, String> {
    private static final long serialVersionUID = 1L;
    private transient ValueState<Long> first;
    private transient ValueState<Long> seen;

    @Override
    public void open(OpenContext context) {
      first = getRuntimeContext().getState(new ValueStateDescriptor<>("first", Types.LONG));
      seen = getRuntimeContext().getState(new ValueStateDescriptor<>("seen", Types.LONG));
    }

    @Override
    public String map(Long number) throws IOException {
      long before = seen.value() == null ? 0 : seen.value();
      if (before == 0) {
        first.update(number % KEYS);
      }
      seen.update(before + 1);
      return number + " " + (first.value() + before * KEYS);
    }
  }

  private static final class AsyncTally extends RichFlatMapFunction<Long, String> {
    private static final long serialVersionUID = 1L;
    private transient org.apache.flink.api.common.state.v2.ValueState<Long> first;
    private transient org.apache.flink.api.common.state.v2.ValueState<Long> seen;

    static SingleOutputStreamOperator<String> of(KeyedStream<Long, Long> numbers) {
      return numbers.enableAsyncState().flatMap(new AsyncTally());
    }

    @Override
    public void open(OpenContext context) {
      first = state("first");
      seen = state("seen");
    }

    private org.apache.flink.api.common.state.v2.ValueState<Long> state(String name) {
      return getRuntimeContext().getState(
          new org.apache.flink.api.common.state.v2.ValueStateDescriptor<>(name, Types.LONG));
    }

    @Override
    public void flatMap(Long number, Collector<String> out) {
      seen.asyncValue().thenAccept(stored -> {
        if (stored == null) {
          first.asyncUpdate(number % KEYS);
          seen.asyncUpdate(1L);
          out.collect(number + " " + number % KEYS);
        } else {
          seen.asyncUpdate(stored + 1);
          first.asyncValue().thenAccept(base -> out.collect(number + " " + (base + stored * KEYS)));
        }
      });
    }
  }

  /**
   * Commits as Kafka's sink does: at a start it commits the transactions in its state, aborts all others and
   * fences older producers.
   *
   * <p>The subtasks of one attempt are one producer, with the folder open/PRODUCER. A transaction is a file
   * there, and is committed by a rename to committed/. Renaming the folder to aborted/ aborts the rest and
   * fences the producer. So each step is atomic, wherever a signal falls. A producer's rank is fixed before
   * its task is deployed, so one that wakes from a pause cannot abort its successor's transactions.
   */
  private static final class TwoPhaseSink
      extends RichMapFunction<String, String> implements CheckpointedFunction, CheckpointListener {
    private static final long serialVersionUID = 1L;
    private final Setup setup;
    private final ArrayList<String> lines = new ArrayList<>();
    private final TreeMap<Long, String> prepared = new TreeMap<>();
    private transient ListState<String> state;
    private transient String producer;

    TwoPhaseSink(Setup setup) {
      this.setup = setup;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
      producer =
          String.format("%06d.%06d", setup.start, getRuntimeContext().getTaskInfo().getAttemptNumber());
      for (String name : List.of("committed", "aborted", "open/" + producer)) {
        Files.createDirectories(setup.path(name));
      }
      File[] producers = setup.path("open").toFile().listFiles();
      for (File other : producers) {
        if (other.getName().compareTo(producer) > 0) {
          throw new IOException("the producer " + producer + " is fenced by " + other.getName());
        }
      }
      // Each subtask commits them all, since at another parallelism none knows which are another's.
      state = context.getOperatorStateStore().getUnionListState(
          new ListStateDescriptor<>("prepared", Types.STRING));
      for (String transaction : state.get()) {
        commit(transaction);
      }
      for (File other : producers) {
        if (!other.getName().equals(producer)) {
          move(other.toPath(), setup.path("aborted/" + other.getName() + "-" + UUID.randomUUID()));
        }
      }
      setup.note("opened " + producer);
      System.out.println("the ledger is open for " + setup.label);
    }

    @Override
    public String map(String line) {
      int parallelism = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
      lines.add(line + " " + setup.label + " " + parallelism);
      return line;
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      if (!lines.isEmpty()) {
        int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        String transaction = producer + "/" + context.getCheckpointId() + "-" + subtask;
        Files.write(setup.path("open/" + transaction), lines);
        lines.clear();
        prepared.put(context.getCheckpointId(), transaction);
      }
      state.update(new ArrayList<>(prepared.values()));
    }

    @Override
    public void notifyCheckpointComplete(long id) throws IOException {
      while (!prepared.isEmpty() && prepared.firstKey() <= id) {
        commit(prepared.pollFirstEntry().getValue());
      }
    }

    /** One that is gone is committed already, or else was aborted, and then its records are lost. */
    private void commit(String transaction) throws IOException {
      move(setup.path("open/" + transaction), setup.path("committed/" + transaction.replace('/', '-')));
    }

    private static void move(Path from, Path to) throws IOException {
      try {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
      } catch (NoSuchFileException movedAlready) {
        return;
      }
    }
  }

  /** Flink snapshots a chain from its end, so a checkpoint that this holds has its transactions prepared. */
  private static final class Faults
      extends RichMapFunction<String, String> implements CheckpointedFunction, CheckpointListener {
    private static final long serialVersionUID = 1L;
    private final Setup setup;
    private boolean followsSavepoint;
    private boolean hasCheckpoint;

    Faults(Setup setup) {
      this.setup = setup;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) {}

    @Override
    public String map(String line) {
      if (setup.has("fails") || setup.has("dies-after-checkpoint") && hasCheckpoint) {
        throw new IllegalStateException("this version is bad");
      }
      trip();
      return line;
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      if (setup.has("bad-snapshot")) {
        throw new IllegalStateException("this version cannot write its state");
      }
      if (followsSavepoint && setup.isCued("hold-after-savepoint")) {
        Files.writeString(setup.path("hold"), Integer.toString(setup.start));
      }
      followsSavepoint = isSavepoint(context);
      if (setup.isCued("linger")) {
        setup.note("snapshot " + context.getCheckpointId());
      }
      if (isHeld()) {
        setup.note("held " + context.getCheckpointId());
      }
      while (isHeld()) {
        trip();
        Thread.sleep(25);
      }
    }

    @Override
    public void notifyCheckpointComplete(long id) {
      hasCheckpoint = true;
    }

    /** Flink tells a function that only by the folder that the snapshot goes to. */
    private static boolean isSavepoint(FunctionSnapshotContext context) throws ReflectiveOperationException {
      Field target = context.getClass().getDeclaredField("streamFactory");
      target.setAccessible(true);
      return target.get(context).toString().contains("/savepoint-");
    }

    @Override
    public void close() throws InterruptedException {
      setup.linger();
    }

    private void trip() {
      if (setup.path("trip").toFile().delete()) {
        throw new IllegalStateException("the task was tripped");
      }
    }

    private boolean isHeld() throws IOException {
      try {
        String from = Files.readString(setup.path("hold"));
        // It is empty while it is being written.
        return from.isEmpty() || setup.start >= Integer.parseInt(from);
      } catch (NoSuchFileException released) {
        return false;
      }
    }
  }
}
