package org.demo.boot;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executors;

/** Serves {@code /Class/method?text} by calling that method of {@code org.demo.logic}. */
public final class Main {
  private Main() {}

  /** Prints its port. Before that it calls the method that its arguments name, if they do. */
  public static void main(String[] args) throws Exception {
    if (args.length == 2) {
      call(args[0], args[1]);
    }
    System.setProperty("sun.net.httpserver.nodelay", "true");
    InetAddress loopback = InetAddress.getLoopbackAddress();
    HttpServer server =
        HttpServer.create(new InetSocketAddress(loopback, Integer.getInteger("port", 0)), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", Main::handle);
    server.start(); // start-up
    System.out.println(server.getAddress().getPort());
  }

  /** A method that returns a task has it run after the reply. */
  private static void handle(HttpExchange exchange) throws IOException {
    Object result;
    int status = 200;
    try {
      result = call(exchange.getRequestURI().getPath(), exchange.getRequestURI().getQuery());
    } catch (InvocationTargetException failed) {
      result = failed.getCause();
      status = 500;
    } catch (ReflectiveOperationException missing) {
      result = missing;
      status = 404;
    }
    byte[] body = (result + "\n").getBytes(StandardCharsets.UTF_8);
    exchange.sendResponseHeaders(result.equals(500) ? 500 : status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
    if (result instanceof Runnable) {
      ((Runnable) result).run();
    }
  }

  static Object call(String path, String text) throws ReflectiveOperationException {
    String[] names = path.split("/");
    Class<?> logic = Class.forName("org.demo.logic." + names[1]);
    return logic.getMethod(names[2], String.class).invoke(null, text);
  }
}
