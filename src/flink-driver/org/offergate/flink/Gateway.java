package org.offergate.flink;

import static org.apache.flink.runtime.rest.HttpMethodWrapper.DELETE;
import static org.apache.flink.runtime.rest.HttpMethodWrapper.GET;
import static org.apache.flink.runtime.rest.HttpMethodWrapper.POST;
import static org.apache.flink.runtime.rest.HttpMethodWrapper.PUT;

import java.io.IOException;
import java.net.URL;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.rest.HttpMethodWrapper;
import org.apache.flink.runtime.rest.RestClient;
import org.apache.flink.runtime.rest.util.RestClientException;
import org.apache.flink.util.ConfigurationException;
import org.offergate.flink.Replies.Identified;
import org.offergate.flink.Replies.Pool;
import org.offergate.flink.Replies.Reply;
import org.offergate.flink.Replies.Worker;
import org.offergate.flink.Replies.Workers;
import org.offergate.flink.Route.Body;

/** The gateway's API as blocking calls. Each is safe to repeat after a lost reply. */
final class Gateway implements AutoCloseable {
  /** A call that did not succeed. */
  static final class Failure extends Exception {
    private static final long serialVersionUID = 1L;
    /** 0 when no reply came. */
    final int status;

    Failure(String message, int status) {
      super(message);
      this.status = status;
    }

    /** Whether the same call would fail again until somebody changes something. */
    boolean isRefusal() {
      return status >= 300 && status < 500 && status != 408 && status != 429;
    }
  }

  private static final int CALL_SECONDS = 30;
  private static final int REPORT_SECONDS = 5;
  /** With another gateway to turn to. A standby answers within this even when it has no leader. */
  private static final int SECONDS_AMONG_SEVERAL = 8;
  /** Flink gives a deregistration 10 s. */
  private static final int FAREWELL_SECONDS = 7;

  private final Endpoint endpoint;
  /** One for each of the endpoint's URLs. */
  private final List<RestClient> clients = new ArrayList<>();
  /** The gateway that is asked first. */
  private volatile int chosen;

  Gateway(Endpoint endpoint) throws IOException, ConfigurationException, GeneralSecurityException {
    this.endpoint = endpoint;
    for (URL url : endpoint.urls) {
      clients.add(endpoint.newClient(url));
    }
  }

  Optional<Pool> pool(String id) throws Failure, InterruptedException {
    return ifFound(GET, "/pools/" + id, new Body(), Pool.class);
  }

  /** Creates the pool, or changes it and keeps its workers. */
  void declare(Declaration pool) throws Failure, InterruptedException {
    if (ifFound(PUT, "/pools/" + pool.id, pool.body(), Pool.class).isEmpty()) {
      call(POST, "/pools", pool.body().with("count", 0), Pool.class, CALL_SECONDS);
    }
  }

  Optional<Pool> renewLease(String id) throws Failure, InterruptedException {
    return ifFound(POST, "/pools/" + id + "/lease", new Body(), Pool.class);
  }

  void deletePool(String id) throws Failure, InterruptedException {
    call(DELETE, "/pools/" + id, new Body(), Identified.class, FAREWELL_SECONDS);
  }

  /** By id, those that are neither stopping nor ended. */
  Map<String, Worker> activeWorkers(String pool) throws Failure, InterruptedException {
    Map<String, Worker> workers = new HashMap<>();
    for (String after = ""; after != null;) {
      String path = "/workers?state=active&limit=1000&pool=" + pool + "&after=" + after;
      Workers page = call(GET, path, new Body(), Workers.class, CALL_SECONDS);
      page.workers.forEach(worker -> workers.put(worker.id, worker));
      after = page.next;
    }
    return workers;
  }

  Optional<Worker> worker(String id) throws Failure, InterruptedException {
    return ifFound(GET, "/workers/" + id, new Body(), Worker.class);
  }

  void addWorker(String pool, String id) throws Failure, InterruptedException {
    call(POST, "/pools/" + pool + "/workers", new Body().with("id", id), Worker.class, CALL_SECONDS);
  }

  void stopWorker(String id) throws Failure, InterruptedException {
    ifFound(DELETE, "/workers/" + id, new Body(), Worker.class);
  }

  Orders report(Body report) throws Failure, InterruptedException {
    return call(POST, "/report", report, Orders.class, REPORT_SECONDS);
  }

  boolean isDrainedByMesos() throws Failure, InterruptedException {
    return call(GET, "/drain", new Body(), Worker.class, REPORT_SECONDS).draining;
  }

  @Override
  public void close() {
    clients.forEach(RestClient::closeAsync);
  }

  private <R extends Reply> Optional<R> ifFound(
      HttpMethodWrapper method, String path, Body body, Class<R> reply) throws Failure, InterruptedException {
    try {
      return Optional.of(call(method, path, body, reply, CALL_SECONDS));
    } catch (Failure failure) {
      if (failure.status == 404) {
        return Optional.empty();
      }
      throw failure;
    }
  }

  private <R extends Reply> R call(HttpMethodWrapper method, String path, Body body, Class<R> type,
      int seconds) throws Failure, InterruptedException {
    int gateways = endpoint.urls.size();
    for (int left = gateways - 1;; --left) {
      int asked = chosen;
      try {
        return callAt(asked, method, path, body, type,
            gateways == 1 ? seconds : Math.min(seconds, SECONDS_AMONG_SEVERAL));
      } catch (Failure failure) {
        if (!failure.isRefusal()) {
          chosen = (asked + 1) % gateways;
        }
        if (failure.isRefusal() || left == 0) {
          throw failure;
        }
      }
    }
  }

  private <R extends Reply> R callAt(int asked, HttpMethodWrapper method, String path, Body body,
      Class<R> type, int seconds) throws Failure, InterruptedException {
    URL url = endpoint.urls.get(asked);
    String request = method + " " + url + "/v1" + path.replaceFirst("\\?.*", "");
    String target = url.getPath() + "/" + RestClient.VERSION_PLACEHOLDER + path;
    try {
      Route<R> route = new Route<>(method, target, endpoint.headers(), type);
      R reply = route.send(clients.get(asked), url, body).orTimeout(seconds, TimeUnit.SECONDS).get();
      if (reply == null || !reply.isFromGateway()) {
        throw new Failure(request + " was answered by something other than the gateway", 0);
      }
      return reply;
    } catch (IOException e) {
      throw new Failure(e.getMessage(), 0);
    } catch (ExecutionException e) {
      if (!(e.getCause() instanceof RestClientException)) {
        throw new Failure(request + " failed: " + e.getCause(), 0);
      }
      int status = ((RestClientException) e.getCause()).getHttpResponseStatus().code();
      String message = e.getCause().getMessage().replaceAll("\\s+", " ");
      String cure = status == 401 ? "; check " + Options.TOKEN_FILE : "";
      throw new Failure(request + " gave " + status + ": " + message + cure, status);
    }
  }
}
