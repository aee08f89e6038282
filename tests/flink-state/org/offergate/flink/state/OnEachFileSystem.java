package org.offergate.flink.state;

import java.util.List;
import org.junit.Before;
import org.junit.Rule;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Runs a class's tests on the local disk and in an object store, under a name that needs care. */
@RunWith(Parameterized.class)
public abstract class OnEachFileSystem {
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();
  @Parameterized.Parameter public String scheme;

  Disk disk;
  Disk other;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> schemes() {
    return List.of("file", "objects");
  }

  @Before
  public void makeFolders() {
    ObjectStore.reset();
    String root = scheme.equals("file") ? "file://" + temporary.getRoot() : "objects://bucket";
    disk = new Disk(root + "/Zürich 支付 100%");
    other = new Disk(root + "/other");
  }
}
