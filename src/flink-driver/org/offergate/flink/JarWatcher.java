package org.offergate.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the gateway what lies under the jar's name now. It reads the jar only when its stamp has changed. */
final class JarWatcher implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(JarWatcher.class);
  private static final long FILE_MILLIS = 100;
  private static final long WEB_MILLIS = 10_000;
  private static final int WEB_TIMEOUT_MILLIS = 30_000;

  private final Orders.Start start;
  private final Report report;
  private final boolean isOnWeb;
  private List<Object> lastSeen;
  private List<Object> lastRead;

  JarWatcher(Orders.Start start, Report report) {
    this.start = start;
    this.report = report;
    isOnWeb = start.jar_as_given.matches("(?i)https?://.*");
  }

  @Override
  public void run() {
    try {
      while (true) {
        Thread.sleep(isOnWeb ? WEB_MILLIS : FILE_MILLIS);
        try {
          look();
        } catch (IOException | IllegalArgumentException e) {
          LOG.trace("The jar's source cannot be read", e);
        }
      }
    } catch (InterruptedException e) {
      LOG.debug("No longer watching the jar");
    }
  }

  private void look() throws IOException {
    List<Object> stamp = stamp();
    // A file may be half written.
    boolean isStill = isOnWeb || stamp.equals(lastSeen);
    lastSeen = stamp;
    if (isStill && !stamp.equals(lastRead)) {
      String digest = JobJar.digestOf(open(), OutputStream.nullOutputStream());
      if (stamp.equals(stamp())) {
        lastRead = stamp;
        report.tell("jar_at_source", digest);
      }
    }
  }

  private List<Object> stamp() throws IOException {
    if (isOnWeb) {
      HttpURLConnection reply = ask("HEAD");
      reply.getInputStream().close();
      return Arrays.asList(
          reply.getHeaderField("ETag"), reply.getLastModified(), reply.getContentLengthLong());
    }
    BasicFileAttributes file = Files.readAttributes(Path.of(start.jar), BasicFileAttributes.class);
    return Arrays.asList(file.fileKey(), file.lastModifiedTime(), file.size());
  }

  private InputStream open() throws IOException {
    return isOnWeb ? ask("GET").getInputStream() : Files.newInputStream(Path.of(start.jar));
  }

  private HttpURLConnection ask(String method) throws IOException {
    HttpURLConnection request = (HttpURLConnection) URI.create(start.jar_as_given).toURL().openConnection();
    request.setRequestMethod(method);
    request.setConnectTimeout(WEB_TIMEOUT_MILLIS);
    request.setReadTimeout(WEB_TIMEOUT_MILLIS);
    // Java does not follow a redirect from http to https, and its body is not the jar.
    if (request.getResponseCode() != HttpURLConnection.HTTP_OK) {
      request.disconnect();
      throw new IOException(method + " gave " + request.getResponseCode());
    }
    return request;
  }
}
