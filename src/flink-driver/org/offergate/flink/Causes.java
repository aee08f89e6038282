package org.offergate.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.util.SerializedThrowable;
import org.offergate.flink.state.Refusal;

/** Turns Flink's long chains of exceptions into a line. */
final class Causes {
  private static final int LONGEST_CHAIN = 50;
  private static final int LONGEST_PART = 600;

  private Causes() {}

  /** The innermost cause, after the one that says what was being done. */
  static String describe(Throwable failure) {
    List<String> chain = chainOf(failure);
    String root = chain.get(chain.size() - 1);
    for (int i = chain.size() - 2; i >= 0; --i) {
      if (!chain.get(i).contains(root)) {
        return cut(chain.get(i)) + "; caused by " + cut(root);
      }
    }
    return cut(root);
  }

  static String explain(Refusal refusal) {
    Throwable cause = refusal.getCause();
    if (cause == null) {
      return refusal.getMessage();
    }
    // Our own IOExceptions are sentences already.
    boolean isPlain = cause.getClass() == IOException.class && cause.getCause() == null;
    return refusal.getMessage() + ": "
        + (isPlain ? cut(String.valueOf(cause.getMessage())) : describe(cause));
  }

  private static List<String> chainOf(Throwable failure) {
    List<String> chain = new ArrayList<>();
    for (Throwable cause = failure; cause != null && chain.size() < LONGEST_CHAIN; cause = cause.getCause()) {
      String text =
          cause instanceof SerializedThrowable ? String.valueOf(cause.getMessage()) : cause.toString();
      chain.add(text.replaceAll("\\borg\\.apache\\.flink\\.([a-z]+\\.)*(?=\\w+Exception)", "")
                    .replaceAll("[\\s\\x00]+", " ")
                    .strip());
    }
    return chain;
  }

  private static String cut(String text) {
    return text.length() <= LONGEST_PART
        ? text
        : text.substring(0, text.offsetByCodePoints(0, text.codePointCount(0, LONGEST_PART))) + "...";
  }
}
