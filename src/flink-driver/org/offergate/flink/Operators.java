package org.offergate.flink;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SimpleUdfStreamOperatorFactory;
import org.apache.flink.util.StringUtils;
import org.offergate.flink.Route.Body;

/** A job's operators, by the ids under which Flink files their state, and how they fit a snapshot. */
final class Operators {
  private static final class Operator {
    String id;
    /** Set by code to take over another operator's state, or null. */
    String formerId;
    String name;
    boolean isKeyed;
    boolean mayHaveState;
  }

  private static final int MOST_REPORTED = 1000;
  private static final int LONGEST_NAME = 200;
  /** These have no state but that of their function. */
  private static final Set<String> PLAIN = Set.of("StreamMap", "StreamFlatMap", "StreamFilter", "StreamSink",
      "ProcessOperator", "CoProcessOperator", "CoStreamMap", "CoStreamFlatMap");

  private final List<Operator> all = new ArrayList<>();
  private final Set<String> withState = ConcurrentHashMap.newKeySet();

  Operators() {}

  Operators(StreamGraph graph) {
    Map<Integer, byte[]> hashes = new StreamGraphHasherV2().traverseStreamGraphAndGenerateHashes(graph);
    List<StreamNode> nodes = new ArrayList<>(graph.getStreamNodes());
    nodes.sort(Comparator.comparingInt(StreamNode::getId));
    for (StreamNode node : nodes) {
      Operator operator = new Operator();
      operator.id = StringUtils.byteToHexString(hashes.get(node.getId()));
      operator.formerId = node.getUserHash() == null
          ? null
          : StringUtils.byteToHexString(StringUtils.hexStringToByte(node.getUserHash()));
      operator.name = nameOf(node.getOperatorName(), node.getTransformationUID());
      operator.isKeyed = node.getStateKeySerializer() != null;
      operator.mayHaveState = operator.isKeyed || !isPlain(node);
      all.add(operator);
    }
  }

  void learnFrom(Collection<OperatorState> snapshot) {
    snapshot.stream().filter(Operators::hasState).forEach(state -> withState.add(idOf(state)));
  }

  /** Those that are known to have state come first, in case the list is cut. */
  List<Body> describe() {
    return all.stream()
        .sorted(Comparator.comparing(operator -> !isStateful(operator)))
        .limit(MOST_REPORTED)
        .map(operator
            -> new Body()
                   .with("id", operator.id)
                   .with("name", operator.name)
                   .with("stateful", isStateful(operator)))
        .collect(Collectors.toList());
  }

  /**
   * Without a uid, an operator gets another id when its chain changes. That is no news for one without
   * state.
   */
  List<String> newIn(Collection<OperatorState> origin) {
    return absentFrom(origin, operator -> operator.mayHaveState);
  }

  /** Those that would start empty although they are keyed, or are known to have had state. */
  List<String> emptiedBy(Collection<OperatorState> origin, Collection<String> stateful) {
    return absentFrom(origin, operator -> operator.isKeyed || stateful.contains(operator.id));
  }

  /** State that has no operator here. */
  List<String> droppedFrom(Collection<OperatorState> origin) {
    Set<String> ids = new HashSet<>();
    for (Operator operator : all) {
      ids.add(operator.id);
      ids.add(operator.formerId);
    }
    return origin.stream()
        .filter(state -> hasState(state) && !ids.contains(idOf(state)))
        .map(Operators::nameOf)
        .limit(MOST_REPORTED)
        .collect(Collectors.toList());
  }

  private List<String> absentFrom(Collection<OperatorState> origin, Predicate<Operator> matters) {
    Set<String> ids = origin.stream().map(Operators::idOf).collect(Collectors.toCollection(HashSet::new));
    return all.stream()
        .filter(operator
            -> matters.test(operator) && !ids.contains(operator.id) && !ids.contains(operator.formerId))
        .map(operator -> operator.name)
        .limit(MOST_REPORTED)
        .collect(Collectors.toList());
  }

  private boolean isStateful(Operator operator) {
    return operator.isKeyed || withState.contains(operator.id);
  }

  private static boolean isPlain(StreamNode node) {
    if (!(node.getOperatorFactory() instanceof SimpleUdfStreamOperatorFactory)) {
      return false;
    }
    SimpleUdfStreamOperatorFactory<?> factory = (SimpleUdfStreamOperatorFactory<?>) node.getOperatorFactory();
    Class<?> type = factory.getOperator().getClass();
    return type.getName().startsWith("org.apache.flink.") && PLAIN.contains(type.getSimpleName())
        && !hasOperatorState(factory.getUserFunction());
  }

  @SuppressWarnings("deprecation") // Programs still use it.
  private static boolean hasOperatorState(Object function) {
    return function instanceof CheckpointedFunction
        || function instanceof org.apache.flink.streaming.api.checkpoint.ListCheckpointed;
  }

  private static boolean hasState(OperatorState state) {
    return state.getCoordinatorState() != null
        || state.getStates().stream().anyMatch(OperatorSubtaskState::hasState);
  }

  private static String idOf(OperatorState state) {
    return StringUtils.byteToHexString(state.getOperatorID().getBytes());
  }

  /** Only Flink 2 writes names into a snapshot. */
  private static String nameOf(OperatorState state) {
    String name = textOf(state, "getOperatorName");
    return name == null ? idOf(state) : nameOf(name, textOf(state, "getOperatorUid"));
  }

  private static String textOf(OperatorState state, String getter) {
    try {
      return (String) ((Optional<?>) OperatorState.class.getMethod(getter).invoke(state)).orElse(null);
    } catch (ReflectiveOperationException e) {
      return null;
    }
  }

  /** Many operators are called "Map", so the uid is added. */
  private static String nameOf(String name, String uid) {
    return (uid == null || uid.equals(name) ? name : name + " (" + uid + ")")
        .codePoints()
        .limit(LONGEST_NAME)
        .map(letter -> Character.isISOControl(letter) ? ' ' : letter)
        .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
        .toString();
  }
}
