package org.offergate.flink.state;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.Path;

/**
 * The folders that kept states lie in or share files with. Every back end writes a shared file's whole path
 * into the metadata, so its bytes are searched for job ids and savepoint names, whatever claim mode made
 * them.
 */
final class KeptStates {
  private static final Pattern FOLDER =
      Pattern.compile("/([0-9a-f]{32}|savepoint-[0-9a-f]{6}-[0-9a-f]{12})(?=/)");
  private static final int CHUNK = 1 << 20;
  /** More than the longest match, so that none is cut in two. */
  private static final int OVERLAP = 64;

  private final Set<String> paths = new HashSet<>();
  private final Set<String> names = new HashSet<>();

  /** Returns false if it no longer exists. */
  boolean add(String path) throws IOException {
    if (path.isEmpty()) {
      return true;
    }
    Path metadata = Snapshot.metadataOf(path);
    scan(metadata.toString());
    if (paths.contains(path)) {
      return true;
    }
    if (!Storage.exists(metadata)) {
      return false;
    }
    try (InputStream in = Storage.open(metadata)) {
      String text = "";
      for (byte[] chunk = in.readNBytes(CHUNK); chunk.length > 0; chunk = in.readNBytes(CHUNK)) {
        text = text.substring(Math.max(0, text.length() - OVERLAP))
            + new String(chunk, StandardCharsets.ISO_8859_1);
        scan(text);
      }
    }
    paths.add(path);
    return true;
  }

  /** By a job's id or a savepoint's name. */
  boolean need(String folder) {
    return names.contains(folder);
  }

  private void scan(String text) {
    for (Matcher match = FOLDER.matcher(text); match.find();) {
      names.add(match.group(1));
    }
  }
}
