package org.offergate.flink;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Changes some methods of an interface whose signatures differ between Flink's versions. */
final class Proxies {
  interface Around {
    Object run(Object[] arguments, Callable<Object> original) throws Exception;
  }

  private Proxies() {}

  static <T> T intercept(Class<T> type, T target, String name, Around around) {
    return intercept(type, target, Map.of(name, around));
  }

  /** A hook that Flink no longer calls would be a silent loss of safety, so an unknown name is an error. */
  static <T> T intercept(Class<T> type, T target, Map<String, Around> hooks, Class<?>... alsoImplemented) {
    for (String name : hooks.keySet()) {
      if (Arrays.stream(type.getMethods()).noneMatch(method -> method.getName().equals(name))) {
        throw new NoSuchMethodError(type.getName() + "." + name);
      }
    }
    Class<?>[] types = Stream.concat(Stream.of(type), Stream.of(alsoImplemented)).toArray(Class<?>[] ::new);
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), types, (proxy, method, arguments) -> {
      Around around = hooks.get(method.getName());
      try {
        return around == null ? method.invoke(target, arguments)
                              : around.run(arguments, () -> method.invoke(target, arguments));
      } catch (InvocationTargetException e) {
        throw e.getCause();
      }
    }));
  }
}
