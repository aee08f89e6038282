package org.offergate.flink.state;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.Collection;
import org.apache.flink.core.fs.Path;

/** Copies of an application's jars, by their SHA-256, so that a version can run after its jar has changed. */
public final class KeptJars {
  private final Path folder;

  public KeptJars(String stateDir, String identity) {
    folder = new StateFolder(stateDir).jarsOf(identity);
  }

  /** Null if there is no such copy. */
  public InputStream open(String digest) throws IOException {
    return Storage.exists(fileOf(digest)) ? Storage.open(fileOf(digest)) : null;
  }

  public void keep(java.nio.file.Path jar, String digest) throws IOException {
    if (!Storage.exists(fileOf(digest))) {
      Storage.makePrivateFolder(folder);
      try (InputStream in = Files.newInputStream(jar)) {
        Storage.write(fileOf(digest), in);
      }
    }
  }

  public void deleteAllBut(Collection<String> digests) throws IOException {
    for (String name : Storage.names(folder)) {
      if (Storage.isDraft(name)
          || name.matches("[0-9a-f]{64}\\.jar") && !digests.contains(name.substring(0, 64))) {
        Storage.delete(new Path(folder, name));
      }
    }
  }

  private Path fileOf(String digest) {
    return Storage.child(folder, digest + ".jar");
  }
}
