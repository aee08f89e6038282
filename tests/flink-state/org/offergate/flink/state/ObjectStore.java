package org.offergate.flink.state;

import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.core.fs.BlockLocation;
import org.apache.flink.core.fs.EntropyInjectingFileSystem;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;

/**
 * A file system in memory that behaves as S3 does: a folder exists only while an object has its prefix, an
 * object appears when its stream is closed, and a rename is a copy and a deletion.
 */
public final class ObjectStore extends FileSystem implements EntropyInjectingFileSystem {
  public static final class Factory implements FileSystemFactory {
    public Factory() {}

    @Override
    public String getScheme() {
      return "objects";
    }

    @Override
    public FileSystem create(URI uri) {
      return new ObjectStore();
    }
  }

  /** Called before each request, which it may fail. */
  interface Watcher {
    void before(String verb, String key) throws IOException;
  }

  static final TreeMap<String, byte[]> OBJECTS = new TreeMap<>();
  static Watcher watcher;

  private ObjectStore() {}

  static void reset() {
    OBJECTS.clear();
    watcher = (verb, key) -> {};
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    watcher.before("HEAD", path.getPath());
    return statusOf(path);
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    watcher.before("LIST", path.getPath());
    if (!statusOf(path).isDir()) {
      return new FileStatus[] {statusOf(path)};
    }
    TreeSet<String> names = new TreeSet<>();
    beneath(path).keySet().forEach(
        key -> names.add(key.substring(path.getPath().length() + 1).split("/")[0]));
    FileStatus[] entries = new FileStatus[names.size()];
    for (int i = 0; i < entries.length; ++i) {
      entries[i] = statusOf(new Path(path + "/" + names.pollFirst()));
    }
    return entries;
  }

  @Override
  public FSDataInputStream open(Path path) throws IOException {
    watcher.before("GET", path.getPath());
    if (!OBJECTS.containsKey(path.getPath())) {
      throw new FileNotFoundException(path.toString());
    }
    return new ByteStreamStateHandle(path.toString(), OBJECTS.get(path.getPath())).openInputStream();
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    return open(path);
  }

  @Override
  public FSDataOutputStream create(Path path, WriteMode mode) {
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    return new FSDataOutputStream() {
      @Override
      public void write(int value) {
        content.write(value);
      }

      @Override
      public long getPos() {
        return content.size();
      }

      @Override
      public void flush() {}

      @Override
      public void sync() {
        throw new UnsupportedOperationException("an object cannot be synced");
      }

      @Override
      public void close() throws IOException {
        watcher.before("PUT", path.getPath());
        OBJECTS.put(path.getPath(), content.toByteArray());
      }
    };
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    watcher.before("COPY", to.getPath());
    if (!OBJECTS.containsKey(from.getPath()) || OBJECTS.containsKey(to.getPath())) {
      return false;
    }
    OBJECTS.put(to.getPath(), OBJECTS.get(from.getPath()));
    return delete(from, false);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    List<String> keys =
        OBJECTS.containsKey(path.getPath()) ? List.of(path.getPath()) : List.copyOf(beneath(path).keySet());
    if (!recursive && !beneath(path).isEmpty()) {
      throw new IOException(path + " is not empty");
    }
    for (String key : keys) {
      watcher.before("DELETE", key);
      OBJECTS.remove(key);
    }
    return !keys.isEmpty();
  }

  @Override
  public boolean mkdirs(Path path) {
    return true;
  }

  @Override
  public URI getUri() {
    return URI.create("objects://bucket");
  }

  @Override
  public Path getWorkingDirectory() {
    return new Path(getUri() + "/");
  }

  @Override
  public Path getHomeDirectory() {
    return getWorkingDirectory();
  }

  @Override
  public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length) {
    return new BlockLocation[0];
  }

  @Override
  public boolean isDistributedFS() {
    return true;
  }

  /** Flink 1.20 asks for it, and 2.2 does not. */
  @SuppressWarnings("deprecation")
  public org.apache.flink.core.fs.FileSystemKind getKind() {
    return org.apache.flink.core.fs.FileSystemKind.OBJECT_STORE;
  }

  @Override
  public String getEntropyInjectionKey() {
    return "_entropy_";
  }

  @Override
  public String generateEntropy() {
    return "4f2a";
  }

  private static Map<String, byte[]> beneath(Path path) {
    // '0' follows '/'.
    return OBJECTS.subMap(path.getPath() + "/", path.getPath() + "0");
  }

  private static FileStatus statusOf(Path path) throws FileNotFoundException {
    byte[] object = OBJECTS.get(path.getPath());
    if (object == null && beneath(path).isEmpty()) {
      throw new FileNotFoundException(path.toString());
    }
    Map<String, Object> answers =
        Map.of("getPath", path, "isDir", object == null, "getLen", object == null ? 0L : object.length);
    return (FileStatus) Proxy.newProxyInstance(ObjectStore.class.getClassLoader(),
        new Class<?>[] {FileStatus.class}, (proxy, method, arguments) -> answers.get(method.getName()));
  }
}
