package org.offergate.flink.state;

import java.io.ByteArrayInputStream;
import java.io.CharConversionException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonProcessingException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.DeserializationFeature;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/**
 * File operations that mean the same on a disk, on HDFS and in an object store. Local files go through Java,
 * because Flink takes a forbidden file for a missing one, cannot list a dangling link and deletes through
 * links.
 */
public final class Storage {
  private static final ObjectMapper JSON = new ObjectMapper()
                                               .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                                               .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
  private static final long LARGEST_JSON = 1 << 20;

  private Storage() {}

  /** None when the folder does not exist. One that cannot be listed does not pass for empty. */
  public static List<String> names(Path folder) throws IOException {
    if (isLocal(folder)) {
      try (Stream<java.nio.file.Path> entries = Files.list(local(folder))) {
        return entries.map(entry -> entry.getFileName().toString()).sorted().collect(Collectors.toList());
      } catch (UncheckedIOException e) {
        throw e.getCause();
      } catch (FileSystemException e) {
        throwUnlessAbsent(e, local(folder));
        return List.of();
      }
    }
    FileStatus[] entries = entriesOf(folder);
    if (entries == null && exists(folder)) {
      // It may have appeared a moment ago.
      entries = entriesOf(folder);
      if (entries == null) {
        throw new IOException(folder + " cannot be listed");
      }
    }
    return entries == null
        ? List.of()
        : Stream.of(entries).map(entry -> entry.getPath().getName()).sorted().collect(Collectors.toList());
  }

  /** Flink's own constructor would read a name with a colon as a URI. */
  public static Path child(Path folder, String name) {
    return new Path(folder + (folder.getPath().endsWith("/") ? "" : "/") + name);
  }

  static boolean exists(Path path) throws IOException {
    if (!isLocal(path)) {
      return path.getFileSystem().exists(path);
    }
    try {
      Files.getLastModifiedTime(local(path));
      return true;
    } catch (FileSystemException e) {
      throwUnlessAbsent(e, local(path).getParent());
      return false;
    }
  }

  /** Whether it could be one of our JSON files. */
  private static boolean isSmallFile(Path path) throws IOException {
    FileStatus status = path.getFileSystem().getFileStatus(path);
    return !status.isDir() && status.getLen() <= LARGEST_JSON;
  }

  static InputStream open(Path file) throws IOException {
    return file.getFileSystem().open(file);
  }

  static byte[] read(Path file) throws IOException {
    try (InputStream in = open(file)) {
      return in.readAllBytes();
    }
  }

  /** Null if the file holds anything else. */
  static <T> T readJson(Path file, Class<T> type) throws IOException {
    byte[] bytes = isSmallFile(file) ? read(file) : new byte[0];
    try {
      return JSON.readValue(bytes, type);
    } catch (JsonProcessingException | CharConversionException e) {
      return null;
    }
  }

  /** Makes a local folder that no other Unix user can enter. Flink's file systems cannot set a mode. */
  static void makePrivateFolder(Path folder) throws IOException {
    if (isLocal(folder)) {
      Files.createDirectories(local(folder).getParent());
      Files.createDirectories(
          local(folder), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
  }

  static void writeJson(Path file, Object value) throws IOException {
    write(file, new ByteArrayInputStream(JSON.writeValueAsBytes(value)));
  }

  /** A reader finds the whole file or none. */
  static void write(Path file, InputStream content) throws IOException {
    FileSystem system = file.getFileSystem();
    Path draft = child(file.getParent(), "." + file.getName() + "." + UUID.randomUUID() + ".tmp");
    try {
      try (FSDataOutputStream out = system.create(draft, FileSystem.WriteMode.OVERWRITE)) {
        content.transferTo(out);
        sync(out);
      }
      if (!system.rename(draft, file)) {
        throw new IOException(draft + " cannot be renamed to " + file.getName());
      }
    } catch (IOException e) {
      try {
        delete(draft);
      } catch (IOException second) {
        e.addSuppressed(second);
      }
      throw e;
    }
    if (isLocal(file)) {
      syncFolder(local(file).getParent());
    }
  }

  /** Whether a write that was cut short left it. */
  static boolean isDraft(String name) {
    return name.matches("\\..+\\.[0-9a-f-]{36}\\.tmp");
  }

  /** With all that is beneath it. A link is removed, and never followed. */
  static void delete(Path path) throws IOException {
    if (!isLocal(path)) {
      if (!path.getFileSystem().delete(path, true) && exists(path)) {
        throw new IOException(path + " cannot be deleted");
      }
      return;
    }
    try (Stream<java.nio.file.Path> tree = Files.walk(local(path))) {
      for (java.nio.file.Path entry : tree.sorted(Comparator.reverseOrder()).collect(Collectors.toList())) {
        Files.deleteIfExists(entry);
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    } catch (NoSuchFileException e) {
      // It is gone already.
    }
  }

  static void deleteIfEmpty(Path folder) throws IOException {
    FileSystem system = folder.getFileSystem();
    boolean isLink = isLocal(folder) && Files.isSymbolicLink(local(folder));
    if (!isLink && exists(folder) && system.getFileStatus(folder).isDir() && names(folder).isEmpty()) {
      system.delete(folder, false);
    }
  }

  private static FileStatus[] entriesOf(Path folder) throws IOException {
    try {
      return folder.getFileSystem().listStatus(folder);
    } catch (FileNotFoundException e) {
      return null;
    }
  }

  /** Nothing lies beneath a plain file, for which Java has no exception of its own. */
  private static void throwUnlessAbsent(FileSystemException failure, java.nio.file.Path folder)
      throws IOException {
    if (failure instanceof NoSuchFileException) {
      return;
    }
    for (java.nio.file.Path above = folder; above != null; above = above.getParent()) {
      if (Files.isRegularFile(above)) {
        return;
      }
    }
    throw failure instanceof AccessDeniedException ? new IOException(failure.getFile() + " may not be read")
                                                   : failure;
  }

  private static void sync(FSDataOutputStream out) throws IOException {
    try {
      out.sync();
    } catch (UnsupportedOperationException e) {
      // An object is stored when its stream is closed.
    }
  }

  /** So that the new name outlasts a power cut. */
  private static void syncFolder(java.nio.file.Path folder) {
    try (FileChannel channel = FileChannel.open(folder)) {
      channel.force(true);
    } catch (IOException e) {
      // Network file systems refuse it, and have made the name durable by now.
    }
  }

  private static boolean isLocal(Path path) throws IOException {
    FileSystem system = path.getFileSystem();
    return system instanceof LocalFileSystem || "file".equals(system.getUri().getScheme());
  }

  private static java.nio.file.Path local(Path path) {
    return java.nio.file.Path.of(path.getPath());
  }
}
