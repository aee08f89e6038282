package org.offergate.flink;

import java.net.URL;
import java.util.Optional;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.netty.OutboundChannelHandlerFactory;
import org.apache.flink.runtime.rest.RestClient;
import org.apache.flink.shaded.netty4.io.netty.channel.Channel;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelHandler;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelInitializer;
import org.apache.flink.shaded.netty4.io.netty.handler.ssl.SslHandler;
import org.apache.flink.util.ConfigurationException;
import org.apache.flink.util.TemporaryClassLoaderContext;

/** Flink's REST client takes any trusted certificate, whomever it names. The driver's clients do not. */
public final class HostNameCheck implements OutboundChannelHandlerFactory {
  /** Flink asks this factory for every client in the process, and the others stay as they are. */
  private static final String MARK = "offergate.checks-host-name";

  public HostNameCheck() {}

  /** A client that accepts only a certificate for the host of this https URL. */
  @SuppressWarnings("try") // The context is there only to be closed.
  static RestClient clientFor(Configuration conf, URL url) throws ConfigurationException {
    conf.setString(MARK, "true");
    try (TemporaryClassLoaderContext own =
             TemporaryClassLoaderContext.of(HostNameCheck.class.getClassLoader())) {
      Services.require(OutboundChannelHandlerFactory.class, HostNameCheck.class);
      return RestClient.forUrl(conf, Runnable::run, url);
    }
  }

  @Override
  public int priority() {
    return 0;
  }

  @Override
  public Optional<ChannelHandler> createHandler(Configuration conf) {
    if (!conf.containsKey(MARK)) {
      return Optional.empty();
    }
    // It runs before the handshake, and Netty closes the connection if it throws.
    return Optional.of(new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        SSLEngine engine = channel.pipeline().get(SslHandler.class).engine();
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        engine.setSSLParameters(parameters);
      }
    });
  }
}
