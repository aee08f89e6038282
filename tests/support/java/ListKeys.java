import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.flink.configuration.ConfigOption;

/** Prints every key that the options in the given jar have, deprecated ones too. */
public final class ListKeys {
  private ListKeys() {}

  public static void main(String[] args) throws Exception {
    Set<String> keys = new TreeSet<>();
    try (JarFile jar = new JarFile(args[0])) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        if (name.matches("org/apache/flink/(?!shaded|yarn|kubernetes).*Options[\\w$]*\\.class")) {
          addKeys(Class.forName(name.replace(".class", "").replace('/', '.')), keys);
        }
      }
    }
    keys.forEach(System.out::println);
  }

  private static void addKeys(Class<?> options, Set<String> keys) throws IllegalAccessException {
    for (Field field : options.getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) && field.getType() == ConfigOption.class) {
        field.setAccessible(true);
        ConfigOption<?> option = (ConfigOption<?>) field.get(null);
        keys.add(option.key());
        option.fallbackKeys().forEach(fallback -> keys.add(fallback.getKey()));
      }
    }
  }
}
