package org.demo.boot;

import io.undertow.Undertow;
import io.undertow.server.HttpServerExchange;
import io.undertow.server.handlers.BlockingHandler;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import javax.servlet.ServletException;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.startup.Tomcat;
import org.apache.catalina.valves.ValveBase;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** Serves what {@link Main} does, from the named server and with no servlet. */
public final class Servers {
  private static final String HOST = "127.0.0.1";

  private Servers() {}

  public static void main(String[] args) throws Exception {
    System.out.println(
        args[0].equals("tomcat") ? tomcat() : args[0].equals("jetty") ? jetty() : undertow());
    Thread.currentThread().join();
  }

  private static int tomcat() throws Exception {
    Tomcat tomcat = new Tomcat();
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", HOST);
    tomcat
        .addContext("", null)
        .getPipeline()
        .addValve(
            new ValveBase() {
              @Override
              public void invoke(Request request, Response response)
                  throws IOException, ServletException {
                serve(request, response);
              }
            });
    tomcat.start();
    return tomcat.getConnector().getLocalPort();
  }

  private static int jetty() throws Exception {
    Server server = new Server(new InetSocketAddress(HOST, 0));
    server.setHandler(
        new AbstractHandler() {
          @Override
          public void handle(
              String path,
              org.eclipse.jetty.server.Request base,
              HttpServletRequest request,
              HttpServletResponse response)
              throws IOException, ServletException {
            base.setHandled(true);
            serve(request, response);
          }
        });
    server.start();
    return server.getURI().getPort();
  }

  private static int undertow() {
    Undertow server =
        Undertow.builder().addHttpListener(0, HOST, new BlockingHandler(Servers::exchange)).build();
    server.start();
    return ((InetSocketAddress) server.getListenerInfo().get(0).getAddress()).getPort();
  }

  private static void exchange(HttpServerExchange exchange) throws Exception {
    Object result = Main.call(exchange.getRequestPath(), exchange.getQueryString());
    reply(result, exchange.getOutputStream());
  }

  private static void serve(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    try {
      reply(
          Main.call(request.getRequestURI(), request.getQueryString()), response.getOutputStream());
    } catch (ReflectiveOperationException failed) {
      throw new ServletException(failed);
    }
  }

  private static void reply(Object result, OutputStream body) throws IOException {
    body.write((result + "\n").getBytes(StandardCharsets.UTF_8));
    body.close();
    if (result instanceof Runnable) {
      ((Runnable) result).run();
    }
  }
}
