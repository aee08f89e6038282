package org.offergate.flink;

import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.configuration.YamlParserUtils;
import org.slf4j.LoggerFactory;

/** The driver's keys in the JobManager's configuration. */
final class Options {
  static final String URL = "offergate.url";
  static final String TOKEN_FILE = "offergate.token-file";
  static final String CA_FILE = "offergate.ca-file";
  static final String CLUSTER_ID = "offergate.cluster-id";
  static final String LEASE = "offergate.lease";
  static final String ROLE = "offergate.role";
  static final String CONSTRAINTS = "offergate.constraints";
  static final String STRATEGY = "offergate.strategy";
  static final String PRIORITY = "offergate.priority";
  static final String PREEMPTIBLE = "offergate.preemptible";
  static final String DISK = "offergate.disk";
  static final String FILES = "offergate.files";
  static final String FLINK_HOME = "offergate.flink-home";
  static final String JAVA_HOME = "offergate.java-home";
  static final String CONTAINER_TYPE = "offergate.container.type";
  static final String CONTAINER_IMAGE = "offergate.container.image";
  static final String CONTAINER_VOLUMES = "offergate.container.volumes";
  static final String TASKMANAGER_PREFIX = "offergate.taskmanager-conf.";
  /** Only the gateway sets it, and only SupervisedEntrypoint takes it. */
  static final String GUARD_REST = "offergate.guard-rest";

  static final String LEGACY_TASKS = "mesos.resourcemanager.tasks.";

  private static final List<String> KEYS =
      List.of(URL, TOKEN_FILE, CA_FILE, CLUSTER_ID, LEASE, ROLE, CONSTRAINTS, STRATEGY, PRIORITY, PREEMPTIBLE,
          DISK, FILES, FLINK_HOME, JAVA_HOME, CONTAINER_TYPE, CONTAINER_IMAGE, CONTAINER_VOLUMES);

  private Options() {}

  /** Flink ignores keys that it does not know, which would hide a misspelt one. */
  static void check(Configuration conf) {
    for (String key : conf.keySet()) {
      if (key.startsWith("offergate.") && !key.startsWith(TASKMANAGER_PREFIX) && !KEYS.contains(key)) {
        throw fault(key, "there is no such key; use one of " + String.join(", ", KEYS));
      }
      if (key.startsWith("mesos.") && !isLegacyTaskKey(key)) {
        LoggerFactory.getLogger(Options.class)
            .warn("{} is ignored here; `offergate import` moves it to the gateway's settings", key);
      }
    }
  }

  /** Whether this flink-mesos key describes a TaskManager, as opposed to the framework. */
  static boolean isLegacyTaskKey(String key) {
    return key.startsWith(LEGACY_TASKS) || key.startsWith("mesos.constraints.")
        || key.equals("mesos.resourcemanager.network.resource.name");
  }

  /** Text or a list, or null when the key is absent or blank. Flink keeps a list as its YAML text. */
  static Object value(Configuration conf, String key) {
    String text = conf.getString(key, "").strip();
    if (!text.startsWith("[")) {
      return text.isEmpty() ? null : text;
    }
    try {
      return YamlParserUtils.convertToObject(text, List.class);
    } catch (RuntimeException e) {
      throw fault(key, "it begins like a list but is none; write it like [a, b]");
    }
  }

  /** The same, with the items of a list joined by commas. */
  static String text(Configuration conf, String key) {
    Object value = value(conf, key);
    if (value instanceof List) {
      return ((List<?>) value).stream().map(String::valueOf).collect(Collectors.joining(","));
    }
    return (String) value;
  }

  static Long wholeNumber(Configuration conf, String key) {
    String text = text(conf, key);
    try {
      return text == null ? null : Long.valueOf(text);
    } catch (NumberFormatException e) {
      throw fault(key, "'" + text + "' is not a whole number");
    }
  }

  static Boolean flag(Configuration conf, String key) {
    String text = text(conf, key);
    if (text != null && !text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
      throw fault(key, "'" + text + "' is neither true nor false");
    }
    return text == null ? null : Boolean.valueOf(text);
  }

  static IllegalConfigurationException fault(String key, String causeAndCure) {
    return new IllegalConfigurationException(key + ": " + causeAndCure);
  }
}
