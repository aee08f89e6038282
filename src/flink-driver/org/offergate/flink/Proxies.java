package org.offergate.flink;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;

/** Changes one method of an interface whose other methods differ between Flink's versions. */
final class Proxies {
  interface Around {
    Object run(Object[] arguments, Callable<Object> original) throws Exception;
  }

  private Proxies() {}

  static <T> T intercept(Class<T> type, T target, String name, Around around) {
    return type.cast(
        Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
          try {
            return method.getName().equals(name)
                ? around.run(arguments, () -> method.invoke(target, arguments))
                : method.invoke(target, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        }));
  }
}
