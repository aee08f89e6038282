package org.offergate.flink;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.runtime.rest.HttpHeader;
import org.apache.flink.runtime.rest.RestClient;
import org.apache.flink.util.ConfigurationException;

/** Where the gateways are, and the token and certificates for talking to them. */
final class Endpoint {
  /** A token alone, or its line from the gateway's own token file. */
  private static final Pattern TOKEN_LINE =
      Pattern.compile("(?:\\S+\\s+(?i:read|team|write)\\s+)?([!-~]+)(?:\\s+#.*)?");
  /** Flink's default is one suite without forward secrecy, which current servers refuse. */
  private static final String CIPHER_SUITES = "TLS_AES_128_GCM_SHA256,TLS_AES_256_GCM_SHA384,"
      + "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,"
      + "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384";
  /** The store holds only public certificates, but Flink insists on a password. */
  private static final String STORE_PASSWORD = "certificates";
  private static final String URL_CURE = "give the gateway's address, like http://gateway.example.org:8470";

  /** Any of them answers for all. */
  final List<URL> urls;
  private final String tokenFile;
  private final KeyStore trusted;

  Endpoint(Configuration conf) {
    urls = parseUrls(Options.text(conf, Options.URL));
    tokenFile = Options.text(conf, Options.TOKEN_FILE);
    String caFile = Options.text(conf, Options.CA_FILE);
    trusted = caFile == null ? null : readCertificates(caFile);
    if (trusted != null && !usesTls()) {
      throw Options.fault(Options.CA_FILE, "it has no effect on http://; use an https:// URL");
    }
    try {
      headers();
    } catch (IOException e) {
      throw Options.fault(Options.TOKEN_FILE, e.getMessage());
    }
  }

  /** Reads the token each time, so that it can be replaced under a running JobManager. */
  List<HttpHeader> headers() throws IOException {
    // What a former leader remembers may lack workers that its successor has started.
    HttpHeader fresh = new HttpHeader("Cache-Control", "no-cache");
    if (tokenFile == null) {
      return List.of(fresh);
    }
    List<String> lines = readText(tokenFile)
                             .lines()
                             .map(String::strip)
                             .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                             .collect(Collectors.toList());
    Matcher line = TOKEN_LINE.matcher(lines.size() == 1 ? lines.get(0) : "");
    if (!line.matches()) {
      throw new IOException(
          tokenFile + " must hold one token in UTF-8, alone or as a line of NAME SCOPE TOKEN");
    }
    return List.of(fresh, new HttpHeader("Authorization", "Bearer " + line.group(1)));
  }

  /**
   * A client for one of the URLs, whose host its certificate must name. The configuration is a new one, since
   * the JobManager's TLS keys describe its own server.
   */
  RestClient newClient(URL url) throws IOException, ConfigurationException, GeneralSecurityException {
    Configuration conf = new Configuration();
    conf.setString("rest.connection-timeout", "5000");
    conf.setString("rest.idleness-timeout", "30000");
    if (!usesTls()) {
      return RestClient.forUrl(conf, Runnable::run, url);
    }
    conf.set(SecurityOptions.SSL_REST_ENABLED, true);
    conf.set(SecurityOptions.SSL_PROTOCOL, "TLSv1.2,TLSv1.3");
    conf.set(SecurityOptions.SSL_ALGORITHMS, CIPHER_SUITES);
    if (trusted == null) {
      return HostNameCheck.clientFor(conf, url);
    }
    Path store = Files.createTempFile("offergate-", ".p12");
    try {
      try (OutputStream out = Files.newOutputStream(store)) {
        trusted.store(out, STORE_PASSWORD.toCharArray());
      }
      conf.set(SecurityOptions.SSL_REST_TRUSTSTORE, store.toString());
      conf.set(SecurityOptions.SSL_REST_TRUSTSTORE_PASSWORD, STORE_PASSWORD);
      return HostNameCheck.clientFor(conf, url);
    } finally {
      Files.delete(store);
    }
  }

  private boolean usesTls() {
    return urls.get(0).getProtocol().equals("https");
  }

  /** Flink turns a list in its YAML into one with semicolons, or keeps its brackets. */
  private static List<URL> parseUrls(String text) {
    if (text == null) {
      throw Options.fault(Options.URL, "it is missing; " + URL_CURE);
    }
    List<URL> urls = Stream.of(text.replaceFirst("^\\[(.*)]$", "$1").replaceAll("['\"]", "").split("[,;]", -1))
                         .map(one -> parseUrl(one.strip()))
                         .collect(Collectors.toList());
    if (urls.stream().map(URL::getProtocol).distinct().count() > 1) {
      throw Options.fault(Options.URL, "it mixes http and https; use one for all gateways");
    }
    return urls;
  }

  private static URL parseUrl(String text) {
    if (!text.matches("(?i)https?://[^/@?#]+(/[^?#]*)?")) {
      throw Options.fault(Options.URL, "it must be http or https, without user or query; " + URL_CURE);
    }
    try {
      return URI.create(text.replaceFirst("(/v1)?/*$", "")).toURL();
    } catch (IllegalArgumentException | MalformedURLException e) {
      throw Options.fault(Options.URL, e.getMessage() + "; " + URL_CURE);
    }
  }

  private static String readText(String file) throws IOException {
    if (!Files.isReadable(Path.of(file))) {
      throw new IOException(file + " cannot be read; check its path and mode");
    }
    return new String(Files.readAllBytes(Path.of(file)), StandardCharsets.UTF_8).replace("\uFEFF", "");
  }

  private static KeyStore readCertificates(String file) {
    try {
      InputStream in = new ByteArrayInputStream(readText(file).getBytes(StandardCharsets.UTF_8));
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate certificate : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("certificate-" + store.size(), certificate);
      }
      if (store.size() == 0) {
        throw new IOException("it is empty");
      }
      return store;
    } catch (IOException | GeneralSecurityException e) {
      throw Options.fault(Options.CA_FILE, file + " must be a PEM file of certificates (" + e + ")");
    }
  }
}
