import java.net.URI;
import java.util.UUID;
import org.apache.flink.core.fs.EntropyInjectingFileSystem;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.local.LocalFileSystem;

/** The local disk as salted://, where Flink replaces "_salt_" in a path as it does an entropy key on S3. */
public final class SaltedFileSystem extends LocalFileSystem implements EntropyInjectingFileSystem {
  private static final URI ROOT = URI.create("salted:///");

  @Override
  public URI getUri() {
    return ROOT;
  }

  @Override
  public String getEntropyInjectionKey() {
    return "_salt_";
  }

  @Override
  public String generateEntropy() {
    return UUID.randomUUID().toString().substring(0, 4);
  }

  public static final class Factory implements FileSystemFactory {
    @Override
    public String getScheme() {
      return ROOT.getScheme();
    }

    @Override
    public FileSystem create(URI uri) {
      return new SaltedFileSystem();
    }
  }
}
