package org.offergate.flink;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.ResourceManagerOptions;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessSpec;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.apache.flink.util.NetUtils;
import org.offergate.flink.Route.Body;
import org.slf4j.LoggerFactory;

/** This cluster's pool, worked out from the JobManager's configuration. */
final class Declaration {
  /** Who declares the pool and deletes it. */
  enum Keeper {
    DRIVER,
    GATEWAY_OF_SESSION,
    /**
       Before maintenance it moves the whole job or blocks the drain, so no single TaskManager is given up.
     */
    GATEWAY_OF_JOB
  }

  static final String LEADER_LABEL = "flink-leader";

  /** Longer than the five or six minutes for which a TaskManager looks for a new JobManager by default. */
  private static final Duration DEFAULT_LEASE = Duration.ofMinutes(10);
  /** Leaves room for the rest of a worker's id. */
  private static final int LONGEST_ID = 100;
  /** The beginnings of keys that stay out of the TaskManagers' file. */
  private static final List<String> NOT_FOR_TASKMANAGERS = List.of(
      // These travel in the pool's fields.
      "offergate.", "mesos.", "containerized.", "jobmanager.rpc.",
      // These concern the JobManager alone.
      "$internal.", "internal.", "rest.", "web.", "historyserver.", "security.ssl.rest.",
      "jobmanager.bind-host", "jobmanager.resource-id", "process.jobmanager.",
      // These come from the offer.
      "taskmanager.host", "taskmanager.bind-host", "taskmanager.resource-id", "taskmanager.rpc.",
      "taskmanager.data.port", "taskmanager.data.bind-port",
      // These are paths on the JobManager's host.
      "io.tmp.dirs", "taskmanager.tmp.dirs", "taskmanager.log.path", "blob.storage.directory",
      "process.working-dir", "env.log.dir", "env.pid.");

  final String id;
  /** Tells this term as leader from every other. */
  final String leader = UUID.randomUUID().toString().substring(0, 8);
  final Duration lease;
  final TaskExecutorProcessSpec spec;
  private final Keeper keeper;
  private final String jobManager;
  private final boolean highlyAvailable;
  private final Body body;

  Declaration(Configuration conf, TaskExecutorProcessSpec spec, Keeper keeper) {
    this.keeper = keeper;
    this.spec = spec;
    jobManager = NetUtils.unresolvedHostAndPortToNormalizedString(
        conf.get(JobManagerOptions.ADDRESS), conf.get(JobManagerOptions.PORT));
    highlyAvailable = HighAvailabilityMode.isHighAvailabilityModeActivated(conf);
    id = poolId(conf);
    lease = conf.get(ConfigOptions.key(Options.LEASE).durationType().defaultValue(DEFAULT_LEASE));
    Body flink = new Body()
                     .with("jobmanager", jobManager)
                     .with("home", Options.text(conf, Options.FLINK_HOME))
                     .with("java_home", Options.text(conf, Options.JAVA_HOME))
                     .with("conf", sizesAndLegacyKeys(conf))
                     .with("file_conf", fileConf(conf));
    Body placement = new Body()
                         .with("strategy", Options.text(conf, Options.STRATEGY))
                         .with("constraints", Options.value(conf, Options.CONSTRAINTS));
    body = new Body()
               .with("id", id)
               .with("managed_by", "owner")
               .with("lease", lease.toMillis() + "ms")
               .with("labels", Map.of(LEADER_LABEL, leader))
               .with("role", Options.text(conf, Options.ROLE))
               .with("priority", Options.wholeNumber(conf, Options.PRIORITY))
               .with("preemptible", Options.flag(conf, Options.PREEMPTIBLE))
               .with("disk", Options.text(conf, Options.DISK))
               .with("files", list(conf, Options.FILES))
               .with("env", env(conf))
               .with("container", container(conf))
               .with("placement", placement)
               .with("flink", flink);
  }

  /** Without a count, which belongs to the workers that have been requested. */
  Body body() {
    Body copy = new Body();
    copy.putAll(body);
    return copy;
  }

  boolean isOwn() {
    return keeper == Keeper.DRIVER;
  }

  /** Why Flink should do without this worker, or null. Of an unreachable one, its heartbeats decide. */
  String troubleOf(Replies.Worker worker) {
    boolean mustLeave = worker.draining && keeper != Keeper.GATEWAY_OF_JOB;
    return mustLeave ? "its agent " + worker.hostname + " is about to go down for maintenance" : null;
  }

  /** Its workers must have today's size, and without high availability they know just one address. */
  boolean canAdoptFrom(Replies.Pool earlier) {
    return earlier.flink.conf.entrySet().containsAll(sizes().entrySet())
        && (highlyAvailable || jobManager.equals(earlier.flink.jobmanager));
  }

  private String poolId(Configuration conf) {
    String given = Options.text(conf, Options.CLUSTER_ID);
    if (given != null) {
      if (given.length() > LONGEST_ID || !given.matches("[A-Za-z0-9][\\w.-]*")) {
        throw Options.fault(Options.CLUSTER_ID,
            "use up to " + LONGEST_ID
                + " letters, digits, '-', '_' or '.', beginning with a letter or digit");
      }
      return given;
    }
    String name = highlyAvailable ? conf.get(HighAvailabilityOptions.HA_CLUSTER_ID) : jobManager;
    // Many clusters keep Flink's id "/default", and differ in where they store their state.
    String identity = highlyAvailable ? conf.get(HighAvailabilityOptions.HA_STORAGE_PATH) + name : name;
    String digest = UUID.nameUUIDFromBytes(identity.getBytes(StandardCharsets.UTF_8)).toString();
    String readable = ("flink-" + name + "-").replaceAll("[^\\w.]+", "-");
    return readable.substring(0, Math.min(readable.length(), LONGEST_ID - 8)) + digest.substring(0, 8);
  }

  private Map<String, String> sizes() {
    Map<String, String> keys = new TreeMap<>();
    for (String word : TaskExecutorProcessUtils.generateDynamicConfigsStr(spec).split(" ")) {
      String[] pair = word.replace("\"", "").split("=", 2);
      if (pair.length == 2) {
        keys.put(pair[0], pair[1]);
      }
    }
    return keys;
  }

  /** All of this is public: it shows in API replies and in the TaskManager's arguments. */
  private Map<String, String> sizesAndLegacyKeys(Configuration conf) {
    Map<String, String> keys = sizes();
    for (String key : conf.keySet()) {
      if (Options.isLegacyTaskKey(key)) {
        keys.computeIfAbsent(key, absent -> Options.text(conf, key));
      }
    }
    return keys;
  }

  private static Map<String, String> fileConf(Configuration conf) {
    Map<String, String> keys = new TreeMap<>(conf.toMap());
    keys.keySet().removeIf(key -> NOT_FOR_TASKMANAGERS.stream().anyMatch(key::startsWith));
    keys.putAll(ConfigurationUtils.getPrefixedKeyValuePairs(Options.TASKMANAGER_PREFIX, conf));
    return keys;
  }

  private static Map<String, String> env(Configuration conf) {
    String prefix = ResourceManagerOptions.CONTAINERIZED_TASK_MANAGER_ENV_PREFIX;
    Map<String, String> env = ConfigurationUtils.getPrefixedKeyValuePairs(prefix, conf);
    for (String name : env.keySet()) {
      if (GlobalConfiguration.isSensitive(name)) {
        LoggerFactory.getLogger(Declaration.class)
            .warn("{}{} will show in Mesos's state; put a secret into a Flink key instead", prefix, name);
      }
    }
    return env;
  }

  private static Body container(Configuration conf) {
    Body container = new Body()
                         .with("type", Options.text(conf, Options.CONTAINER_TYPE))
                         .with("image", Options.text(conf, Options.CONTAINER_IMAGE))
                         .with("volumes", list(conf, Options.CONTAINER_VOLUMES));
    return container.values().stream().allMatch(value -> value == null) ? null : container;
  }

  private static List<String> list(Configuration conf, String key) {
    String text = Options.text(conf, key);
    return text == null || text.isEmpty() ? null : List.of(text.split("\\s*[,;]\\s*"));
  }
}
