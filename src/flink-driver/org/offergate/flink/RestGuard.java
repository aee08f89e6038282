package org.offergate.flink;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.netty.InboundChannelHandlerFactory;
import org.apache.flink.shaded.netty4.io.netty.buffer.Unpooled;
import org.apache.flink.shaded.netty4.io.netty.channel.Channel;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelDuplexHandler;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelFuture;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelFutureListener;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelHandler;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelHandlerContext;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelInitializer;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelPipeline;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelPromise;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.DefaultFullHttpResponse;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpRequest;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpResponse;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpResponseStatus;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpServerCodec;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpVersion;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.LastHttpContent;
import org.apache.flink.shaded.netty4.io.netty.util.ReferenceCountUtil;
import org.slf4j.LoggerFactory;

/** Keeps every request without the application's credential from Flink's REST server. */
public final class RestGuard implements InboundChannelHandlerFactory {
  private static final byte[] REFUSAL =
      ("{\"errors\":[\"Authorization: this application's credential is missing, wrong or out of date; "
          + "its owner gets one with `offergate access ID`, or with Open Flink in the dashboard\"]}")
          .getBytes(StandardCharsets.UTF_8);

  /** Flink makes the instance, so this is the only way to it. Null leaves the port open. */
  private static volatile RestCredential required;

  public RestGuard() {}

  /** Call it before Flink starts, on the thread that starts it. */
  static void require(RestCredential credential) {
    Services.require(InboundChannelHandlerFactory.class, RestGuard.class);
    required = credential;
  }

  @Override
  public int priority() {
    return 0;
  }

  @Override
  public Optional<ChannelHandler> createHandler(Configuration conf, Map<String, String> responseHeaders) {
    if (required == null) {
      return Optional.empty();
    }
    // Where Flink puts a handler, an upload is already on disk and any other body in memory. So the check
    // goes right behind the decoder. Netty closes the connection if that throws.
    return Optional.of(new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        ChannelPipeline pipeline = channel.pipeline();
        pipeline.addAfter(pipeline.context(HttpServerCodec.class).name(), null, new Check());
      }
    });
  }

  /** Judges each request of one connection by its head. After a refusal nothing more passes. */
  private static final class Check extends ChannelDuplexHandler {
    private boolean isAdmitted;
    private ChannelFuture refusal;

    @Override
    public void channelRead(ChannelHandlerContext context, Object part) {
      if (part instanceof HttpRequest && refusal == null) {
        isAdmitted = admit((HttpRequest) part);
        if (!isAdmitted) {
          refusal = context.writeAndFlush(unauthorized());
        }
      }
      if (isAdmitted) {
        context.fireChannelRead(part);
        return;
      }
      // To close while the body still arrives would reset the connection, and the client would see no reason.
      if (part instanceof LastHttpContent && refusal != null) {
        refusal.addListener(ChannelFutureListener.CLOSE);
      }
      ReferenceCountUtil.release(part);
    }

    /** A page's address holds a credential, which must not follow a link to another site. */
    @Override
    public void write(ChannelHandlerContext context, Object part, ChannelPromise promise) {
      if (part instanceof HttpResponse) {
        ((HttpResponse) part).headers().set("Referrer-Policy", "no-referrer");
      }
      context.write(part, promise);
    }

    private static boolean admit(HttpRequest request) {
      try {
        String uri = required.behindLink(request.uri());
        if (uri != null) {
          request.setUri(uri);
          return true;
        }
      } catch (GeneralSecurityException e) {
        LoggerFactory.getLogger(RestGuard.class).warn("This Java cannot check a browser's link", e);
      }
      return required.isIn(request.headers().get("Authorization", ""));
    }

    private static HttpResponse unauthorized() {
      HttpResponse response = new DefaultFullHttpResponse(
          HttpVersion.HTTP_1_1, HttpResponseStatus.UNAUTHORIZED, Unpooled.wrappedBuffer(REFUSAL));
      response.headers()
          .set("Content-Type", "application/json")
          .set("Content-Length", REFUSAL.length)
          .set("WWW-Authenticate", "Bearer")
          .set("Connection", "close");
      return response;
    }
  }
}
