package org.offergate.flink;

import java.io.File;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.runtime.rest.HttpMethodWrapper;
import org.apache.flink.runtime.rest.RestClient;
import org.apache.flink.runtime.rest.messages.ResponseBody;
import org.apache.flink.runtime.rest.util.RestClientException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/**
 * {@code RestCalls CALLS.json OUTCOMES.json}: makes the listed calls in order with Flink's RestClient, set
 * up as the driver sets it up, and writes each typed reply or exception.
 */
public final class RestCalls {
  private RestCalls() {}

  static final class Call {
    public Map<String, String> conf;
    public HttpMethodWrapper method;
    public String path;
    public Route.Body body = new Route.Body();
    /** How often to try while the answer is an error. */
    public int attempts = 1;
  }

  /** Has a member or two of every kind of reply. */
  static final class Reply implements ResponseBody {
    public String id;
    public String openapi;
    public String hostname;
    public String state;
    public String stderr;
    public Long count;
    public Long parallelism;
    public Progress status;
    public Boolean deleted;
    public Boolean cordoned;
    public Boolean draining;
    public Boolean changed;
    public Size container;
    public List<Size> sizes;
    public List<Replies.Pool> pools;
    public List<Item> applications;
    public List<Item> reservations;
    public List<Item> teams;
    public List<Hours> usage;
    public List<Item> agents;
    public List<Item> placements;
    public List<Item> orphans;
    public List<Item> versions;
    public List<Item> events;
  }

  static final class Progress { public String phase; }

  static final class Hours { public double cpu_hours; }

  static final class Size {
    public double cpus;
    public long mem;
  }

  static final class Item {
    public String id;
    public String hostname;
    public String type;
  }

  static final class Status implements ResponseBody {
    public String version;
    public int pools;
  }

  static final class Targets extends ArrayList<Map<String, Object>> implements ResponseBody {
    private static final long serialVersionUID = 1;
  }

  static final class Probe implements ResponseBody { public String status; }

  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Map<Map<String, String>, RestClient> clients = new HashMap<>();
    List<Map<String, Object>> outcomes = new ArrayList<>();
    for (Call call : json.readValue(new File(args[0]), Call[].class)) {
      Endpoint endpoint;
      try {
        endpoint = new Endpoint(Configuration.fromMap(call.conf));
      } catch (IllegalConfigurationException e) {
        outcomes.add(Map.of("failure", e.getMessage()));
        continue;
      }
      if (!clients.containsKey(call.conf)) {
        clients.put(call.conf, endpoint.newClient(endpoint.urls.get(0)));
      }
      Map<String, Object> outcome = send(call, endpoint, clients.get(call.conf));
      while (!outcome.containsKey("reply") && --call.attempts > 0) {
        Thread.sleep(100);
        outcome = send(call, endpoint, clients.get(call.conf));
      }
      outcomes.add(outcome);
    }
    json.writeValue(new File(args[1]), outcomes);
    System.exit(0);
  }

  private static Map<String, Object> send(Call call, Endpoint endpoint, RestClient client) throws Exception {
    boolean isProbe = !call.path.startsWith("/v1/");
    // The client insists on a version, and the probes ignore their query.
    String version = RestClient.VERSION_PLACEHOLDER;
    String target = isProbe ? call.path + "?" + version : call.path.replaceFirst("v1", version);
    Class<? extends ResponseBody> type = isProbe ? Probe.class : typeOf(call.path);
    try {
      Route<?> route = new Route<>(call.method, target, endpoint.headers(), type);
      return Map.of("reply", route.send(client, endpoint.urls.get(0), call.body).get());
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RestClientException) {
        int status = ((RestClientException) e.getCause()).getHttpResponseStatus().code();
        return Map.of("status", status, "message", e.getCause().getMessage());
      }
      return Map.of("failure", e.getCause().toString());
    }
  }

  private static Class<? extends ResponseBody> typeOf(String path) {
    if (path.matches("/v1/(status|framework/.*)")) {
      return Status.class;
    }
    if (path.equals("/v1/targets")) {
      return Targets.class;
    }
    return path.matches("/v1/workers(\\?.*)?") ? Replies.Workers.class : Reply.class;
  }
}
