package org.offergate.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.flink.util.StringUtils;
import org.slf4j.LoggerFactory;

/** The token of the REST port, as the gateway has last told it. Until it has, nothing is valid. */
final class RestCredential {
  /** For the application's own health check, which is a curl in the sandbox. */
  private static final Path HEADER_FILE = Path.of("conf", "rest-header");
  private static final Pattern BEARER = Pattern.compile("(?i:Bearer) +(\\S+)");
  /** The expiry in seconds, its signature, and the path that Flink gets. */
  private static final Pattern LINK = Pattern.compile("/offergate-(\\d{1,18})-([0-9a-f]{64})(/.*)");
  private static final String HMAC = "HmacSHA256";

  private final Notice unwritable = new Notice(LoggerFactory.getLogger(RestCredential.class)::warn);
  private volatile String token;
  private String inFile;

  /** Called on the reporter's thread. */
  void follow(Orders orders) {
    if (orders.rest_token.isEmpty() || orders.rest_token.equals(inFile)) {
      return;
    }
    token = orders.rest_token;
    inFile = null;
    try {
      Path draft = Files.writeString(Path.of(HEADER_FILE + ".new"), "Authorization: Bearer " + token + "\n");
      Files.move(draft, HEADER_FILE, StandardCopyOption.ATOMIC_MOVE);
      inFile = token;
      unwritable.clear();
    } catch (IOException e) {
      unwritable.show(HEADER_FILE + " cannot be written, and is tried again: " + e);
    }
  }

  boolean isIn(String authorization) {
    Matcher bearer = BEARER.matcher(authorization);
    return token != null && bearer.matches() && isSame(bearer.group(1), token);
  }

  /** What follows the prefix of a browser's link, or null unless that is valid now. */
  String behindLink(String uri) throws GeneralSecurityException {
    Matcher link = LINK.matcher(uri);
    if (token == null || !link.matches() || Long.parseLong(link.group(1)) <= Instant.now().getEpochSecond()) {
      return null;
    }
    Mac mac = Mac.getInstance(HMAC);
    mac.init(new SecretKeySpec(token.getBytes(UTF_8), HMAC));
    String signature = StringUtils.byteToHexString(mac.doFinal(link.group(1).getBytes(UTF_8)));
    return isSame(link.group(2), signature) ? link.group(3) : null;
  }

  /** Its time depends only on the length of what was given. */
  private static boolean isSame(String given, String secret) {
    return MessageDigest.isEqual(given.getBytes(UTF_8), secret.getBytes(UTF_8));
  }
}
