package org.offergate.flink;

import java.io.IOException;
import java.io.InputStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.highavailability.FileSystemJobResultStore;
import org.apache.flink.runtime.highavailability.JobResultStoreOptions;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.apache.flink.runtime.rest.util.RestMapperUtils;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonProcessingException;
import org.offergate.flink.state.Storage;
import org.slf4j.LoggerFactory;

/**
 * The files in which Flink's high availability notes a job that has ended and is not yet cleaned up. Flink
 * writes them in place, and no JobManager starts again while one is cut short.
 */
final class JobResults {
  private JobResults() {}

  /** Deletes those that are cut short, or all if the last run's jobs are not to be taken up again. */
  static void discard(Configuration conf, boolean all) throws IOException {
    if (!HighAvailabilityMode.isHighAvailabilityModeActivated(conf)) {
      return;
    }
    for (String name : Storage.names(folder(conf))) {
      Path file = Storage.child(folder(conf), name);
      if (FileSystemJobResultStore.hasValidDirtyJobResultStoreEntryExtension(name)
          && (all || isCutShort(file))) {
        LoggerFactory.getLogger(JobResults.class).info("Discarding the job result {}", file);
        file.getFileSystem().delete(file, false);
      }
    }
  }

  private static Path folder(Configuration conf) {
    String own = conf.getOptional(JobResultStoreOptions.STORAGE_PATH).orElse("");
    if (!own.isBlank()) {
      return new Path(own);
    }
    return new Path(FileSystemJobResultStore.createDefaultJobResultStorePath(
        conf.get(HighAvailabilityOptions.HA_STORAGE_PATH), conf.get(HighAvailabilityOptions.HA_CLUSTER_ID)));
  }

  private static boolean isCutShort(Path file) throws IOException {
    try (InputStream in = file.getFileSystem().open(file)) {
      RestMapperUtils.getStrictObjectMapper().readValue(in, Object.class);
      return false;
    } catch (JsonProcessingException e) {
      return true;
    }
  }
}
