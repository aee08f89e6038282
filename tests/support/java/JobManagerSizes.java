package org.apache.flink.runtime.jobmanager;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;

/**
 * For each argument of KEY=VALUE,KEY=VALUE, prints a JobManager's total MiB and its JVM options, or
 * "refused". It is in Flink's package, to which 1.20 keeps the method.
 */
public final class JobManagerSizes {
  private JobManagerSizes() {}

  public static void main(String[] args) {
    for (String keys : args) {
      Configuration conf = new Configuration();
      for (String pair : keys.split(",")) {
        conf.setString(pair.split("=")[0], pair.split("=")[1]);
      }
      try {
        JobManagerProcessSpec spec = JobManagerProcessUtils.processSpecFromConfig(conf);
        long mebibytes = (spec.getTotalProcessMemorySize().getBytes() + (1 << 20) - 1) >> 20;
        System.out.println(mebibytes + " " + JobManagerProcessUtils.generateJvmParametersStr(spec, conf));
      } catch (IllegalConfigurationException e) {
        System.out.println("refused");
      }
    }
  }
}
