package org.demo.logic;

import io.lettuce.core.RedisClient;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SocketChannel;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.util.Properties;
import net.vendor.RareDriver;

/** Ways to reach {@code host:port}. Each gives what it threw, or else "done". */
public final class Outbound {
  private Outbound() {}

  /** Takes the name of a way, a comma, and the place. */
  public static Object reach(String text) {
    try {
      reach(text.split(",")[0], text.split(",")[1]);
      return "done";
    } catch (Exception failed) {
      Throwable root = failed;
      while (root.getCause() != null) {
        root = root.getCause();
      }
      return root;
    }
  }

  public static int fromSql(String place) throws Exception {
    reach("socket", place);
    return 0;
  }

  private static void reach(String way, String place) throws Exception {
    URI url = URI.create("http://" + place + "/");
    InetSocketAddress address = new InetSocketAddress(url.getHost(), url.getPort());
    switch (way) {
      case "socket":
        new Socket(url.getHost(), url.getPort()).close();
        break;
      case "channel":
        SocketChannel.open(address).close();
        break;
      case "async":
        AsynchronousSocketChannel.open().connect(address).get();
        break;
      case "url":
        url.toURL().openConnection().connect();
        break;
      case "datagram":
        new DatagramSocket().send(new DatagramPacket(new byte[1], 1, address));
        break;
      case "datagram-channel":
        DatagramChannel.open().send(ByteBuffer.allocate(1), address);
        break;
      case "netty":
        netty().handler(new ChannelInboundHandlerAdapter()).connect(address).sync();
        break;
      case "h2-function":
        inMemory("CREATE ALIAS IF NOT EXISTS F FOR 'org.demo.logic.Outbound.fromSql'", null);
        inMemory("CALL F(?)", place);
        break;
      case "h2-url":
        inMemory("CALL FILE_READ(?)", url.toString());
        break;
      case "h2-server":
        DriverManager.getConnection("jdbc:h2:tcp://" + place + "/mem:db").close();
        break;
      case "postgres":
        DriverManager.getConnection("jdbc:postgresql://" + place + "/db").close();
        break;
      case "rare":
        new RareDriver().connect("jdbc:rare://" + place, new Properties());
        break;
      case "redis":
        RedisClient.create("redis://" + place).connect().close();
        break;
      default:
        throw new IllegalArgumentException(way);
    }
  }

  private static Bootstrap netty() {
    return Epoll.isAvailable()
        ? new Bootstrap().group(new EpollEventLoopGroup(1)).channel(EpollSocketChannel.class)
        : new Bootstrap().group(new NioEventLoopGroup(1)).channel(NioSocketChannel.class);
  }

  private static void inMemory(String sql, String argument) throws Exception {
    try (Connection h2 = DriverManager.getConnection("jdbc:h2:mem:db;DB_CLOSE_DELAY=-1");
        PreparedStatement statement = h2.prepareStatement(sql)) {
      if (argument != null) {
        statement.setString(1, argument);
      }
      statement.execute();
    }
  }
}
