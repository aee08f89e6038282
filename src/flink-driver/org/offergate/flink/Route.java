package org.offergate.flink;

import java.io.IOException;
import java.net.URL;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.rest.HttpHeader;
import org.apache.flink.runtime.rest.HttpMethodWrapper;
import org.apache.flink.runtime.rest.RestClient;
import org.apache.flink.runtime.rest.messages.EmptyMessageParameters;
import org.apache.flink.runtime.rest.messages.MessageHeaders;
import org.apache.flink.runtime.rest.messages.RequestBody;
import org.apache.flink.runtime.rest.messages.ResponseBody;
import org.apache.flink.runtime.rest.versioning.RuntimeRestAPIVersion;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpResponseStatus;

/** One request in the terms of Flink's REST client. */
final class Route<R extends ResponseBody> implements MessageHeaders<Route.Body, R, EmptyMessageParameters> {
  /** A JSON object. The gateway takes a null member as absent. */
  static final class Body extends LinkedHashMap<String, Object> implements RequestBody {
    private static final long serialVersionUID = 1L;

    Body with(String name, Object value) {
      put(name, value);
      return this;
    }
  }

  private final HttpMethodWrapper method;
  private final String target;
  private final List<HttpHeader> headers;
  private final Class<R> reply;

  Route(HttpMethodWrapper method, String target, List<HttpHeader> headers, Class<R> reply) {
    this.method = method;
    this.target = target;
    this.headers = headers;
    this.reply = reply;
  }

  CompletableFuture<R> send(RestClient client, URL to, Body body) throws IOException {
    int port = to.getPort() < 0 ? to.getDefaultPort() : to.getPort();
    return client.sendRequest(to.getHost(), port, this, getUnresolvedMessageParameters(), body);
  }

  @Override
  public HttpMethodWrapper getHttpMethod() {
    return method;
  }

  @Override
  public String getTargetRestEndpointURL() {
    return target;
  }

  @Override
  public Collection<HttpHeader> getCustomHeaders() {
    return headers;
  }

  @Override
  public Class<R> getResponseClass() {
    return reply;
  }

  @Override
  public Class<Body> getRequestClass() {
    return Body.class;
  }

  @Override
  public EmptyMessageParameters getUnresolvedMessageParameters() {
    return EmptyMessageParameters.getInstance();
  }

  @Override
  public Collection<RuntimeRestAPIVersion> getSupportedAPIVersions() {
    return List.of(RuntimeRestAPIVersion.V1);
  }

  @Override
  public HttpResponseStatus getResponseStatusCode() {
    return HttpResponseStatus.OK;
  }

  @Override
  public String getDescription() {
    return method + " " + target;
  }
}
