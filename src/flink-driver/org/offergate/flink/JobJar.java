package org.offergate.flink;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.LinkedHashSet;
import java.util.List;
import org.apache.flink.client.program.DefaultPackagedProgramRetriever;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.StringUtils;
import org.offergate.flink.state.KeptJars;
import org.offergate.flink.state.Refusal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The jar that this run executes. It is a copy in the sandbox, since the one under its name can change. */
final class JobJar {
  private static final Logger LOG = LoggerFactory.getLogger(JobJar.class);

  final Path file;
  final String digest;
  /** That of the jar on the agent, or null if there is none. */
  final String digestAtSource;
  private final Orders.Start start;

  /** A version runs the jar with which it began, if a copy of that was kept. */
  JobJar(Orders.Start start) throws IOException, Refusal {
    this.start = start;
    Path source = Path.of(start.jar).toAbsolutePath();
    Path folder = Files.createTempDirectory(Path.of("").toAbsolutePath(), "jar-");
    Path given = folder.resolve("given").resolve(
        source.getFileName() == null ? "job.jar" : source.getFileName().toString());
    digestAtSource = Files.isRegularFile(source) && Files.isReadable(source)
        ? copy(Files.newInputStream(source), given)
        : null;
    Path kept = folder.resolve("kept").resolve(given.getFileName());
    if (!start.jar_digest.isEmpty() && !start.jar_digest.equals(digestAtSource) && fetchKept(kept)) {
      LOG.info("{} has changed or is gone, so this version's kept copy runs", start.jar_as_given);
      file = kept;
      digest = start.jar_digest;
    } else if (digestAtSource != null) {
      file = given;
      digest = digestAtSource;
    } else {
      throw new Refusal(Refusal.Kind.CANNOT_START,
          "the jar " + start.jar_as_given
              + " is missing on the JobManager's agent, or its user may not read it");
    }
  }

  PackagedProgram load(Configuration conf) throws Refusal {
    File usrlib = new File("usrlib").getAbsoluteFile();
    try {
      return DefaultPackagedProgramRetriever
          .create(usrlib.isDirectory() ? usrlib : null, file.toFile(), null,
              start.main_class.isEmpty() ? null : start.main_class, start.args.toArray(new String[0]), conf)
          .getPackagedProgram();
    } catch (Exception | LinkageError e) {
      throw new Refusal(Refusal.Kind.CANNOT_START,
          "the program in " + start.jar_as_given + " cannot be loaded; check jar and class", e);
    }
  }

  /** Passes the bytes on, closes their source, and returns their SHA-256. */
  static String digestOf(InputStream source, OutputStream out) throws IOException {
    try (DigestInputStream in = new DigestInputStream(source, MessageDigest.getInstance("SHA-256"))) {
      in.transferTo(out);
      return StringUtils.byteToHexString(in.getMessageDigest().digest());
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every Java has SHA-256", e);
    }
  }

  private boolean fetchKept(Path target) {
    LinkedHashSet<String> folders = new LinkedHashSet<>(List.of(start.state_dir, start.line.dir));
    folders.addAll(start.other_dirs);
    folders.remove("");
    for (String folder : folders) {
      try {
        InputStream in = new KeptJars(folder, start.identity).open(start.jar_digest);
        if (in != null && copy(in, target).equals(start.jar_digest)) {
          return true;
        }
      } catch (IOException | RuntimeException e) {
        LOG.warn("The kept jars in {} cannot be read", folder, e);
      }
    }
    return false;
  }

  private static String copy(InputStream source, Path target) throws IOException {
    Files.createDirectories(target.getParent());
    try (OutputStream out = Files.newOutputStream(target)) {
      return digestOf(source, out);
    }
  }
}
