package org.apache.flink.runtime.taskexecutor;

import java.io.File;
import java.io.FileWriter;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Takes the place of Flink's TaskManager, and shows what becomes of the text that it is given. */
final class TaskManagerRunner {
  private TaskManagerRunner() {}

  public static void main(String[] args) throws IOException {
    System.out.printf("locale: %s %s %,.1f%n", Locale.getDefault(Locale.Category.DISPLAY),
        Locale.getDefault(Locale.Category.FORMAT), 1234.5);
    if (args.length == 0) {
      return;
    }
    // JVM_ARGS brings it, which is split at spaces.
    String argument = System.getProperty("argument").replace('_', ' ');
    String text = System.getenv("TEXT");
    // The lengths tell text that was understood from bytes that were only passed on.
    for (String given : new String[] {argument, text, System.getProperty("text")}) {
      System.out.println(given + " " + given.length());
    }
    System.err.println(text);
    Path folder = Files.createDirectory(Path.of(System.getenv("FOLDER"), text));
    try (Writer file = new FileWriter(new File(folder.toString(), text))) {
      file.write(text);
    }
  }
}
