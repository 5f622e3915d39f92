package parsers;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.text.ParseException;
import java.text.SimpleDateFormat;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Base64;
import java.util.Currency;
import java.util.Date;
import java.util.HexFormat;
import java.util.IllformedLocaleException;
import java.util.Locale;
import java.util.UUID;

/**
 * The JDK's parsers behind {@code GET /NAME?NAME=...}.
 *
 * <p>Each route parses its value, answers 400 to the exception that the parser documents, and then
 * makes one ordinary use of the result. No route throws or checks anything itself, so each 500 is
 * the JDK refusing a value that its parser had let through. Nothing is looked up or opened.
 */
public final class Parsers {
  private static final Class<?> TIME = DateTimeParseException.class;
  private static final Class<?> NUMBER = NumberFormatException.class;
  private static final Class<?> ARGUMENT = IllegalArgumentException.class;
  private static final Instant NOW = Instant.parse("2024-06-01T12:00:00Z");
  private static final LocalDate TODAY = LocalDate.ofInstant(NOW, ZoneOffset.UTC);

  private final HttpServer server;

  private interface Step<A, B> {
    B apply(A value) throws Exception;
  }

  private Parsers(int port) throws IOException {
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
  }

  public static void main(String[] args) throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    Parsers app = new Parsers(Integer.parseInt(args[0]));
    app.times();
    app.numbers();
    app.names();
    app.server.start();
  }

  private void times() {
    route("date", LocalDate::parse, TIME, day -> TODAY.datesUntil(day).findFirst());
    route("month", YearMonth::parse, TIME, month -> month.atEndOfMonth());
    route("time", LocalTime::parse, TIME, time -> time.atDate(TODAY));
    route("instant", Instant::parse, TIME, instant -> Duration.between(NOW, instant).toNanos());
    route("offset", OffsetDateTime::parse, TIME, time -> Math.toIntExact(time.toEpochSecond()));
    route("local", LocalDateTime::parse, TIME, time -> Date.from(time.toInstant(ZoneOffset.UTC)));
    route(
        "header",
        text -> ZonedDateTime.parse(text, DateTimeFormatter.RFC_1123_DATE_TIME),
        TIME,
        time -> time.toInstant().toEpochMilli());
    route(
        "legacy",
        text -> new SimpleDateFormat("MM/dd/yyyy").parse(text),
        ParseException.class,
        day -> new java.sql.Date(day.getTime()).toLocalDate());
    route("stamp", java.sql.Timestamp::valueOf, ARGUMENT, stamp -> stamp.toLocalDateTime());
    route("epoch", Long::parseLong, NUMBER, Instant::ofEpochSecond);
    route("duration", Duration::parse, TIME, NOW::plus);
    route("period", Period::parse, TIME, TODAY::plus);
    route("zone", ZoneId::of, DateTimeException.class, NOW::atZone);
  }

  private void numbers() {
    route("page", Integer::parseInt, NUMBER, page -> Math.multiplyExact(page, 20));
    route("port", Integer::parseInt, NUMBER, n -> InetSocketAddress.createUnresolved("a.test", n));
    route("amount", BigDecimal::new, NUMBER, sum -> sum.movePointRight(2).longValueExact());
    route("rate", Double::parseDouble, NUMBER, BigDecimal::valueOf);
    route(
        "quantity",
        text -> new BigInteger(text.replaceFirst("^0x", ""), 16),
        NUMBER,
        BigInteger::longValueExact);
    route("color", Integer::decode, NUMBER, Integer::toHexString);
  }

  private void names() {
    route("uuid", UUID::fromString, ARGUMENT, UUID::version);
    route("digest", HexFormat.of()::parseHex, ARGUMENT, bytes -> ByteBuffer.wrap(bytes).getLong());
    route("cursor", Base64.getDecoder()::decode, ARGUMENT, raw -> ByteBuffer.wrap(raw).getLong());
    route("link", URI::new, URISyntaxException.class, URI::toURL);
    route("origin", URI::new, URISyntaxException.class, uri -> uri.getHost().length());
    route("domain", java.net.IDN::toASCII, ARGUMENT, host -> URI.create("https://" + host));
    route("file", Path::of, InvalidPathException.class, path -> path.getFileName().toString());
    route("currency", Currency::getInstance, ARGUMENT, Currency::getDefaultFractionDigits);
    route(
        "locale",
        text -> new Locale.Builder().setLanguageTag(text).build(),
        IllformedLocaleException.class,
        Currency::getInstance);
    route("version", Runtime.Version::parse, ARGUMENT, version -> version.version().get(1));
    route("search", text -> text, ARGUMENT, text -> "catalog".matches(".*" + text + ".*"));
  }

  private <T> void route(String name, Step<String, T> parse, Class<?> refusal, Step<T, ?> use) {
    server.createContext(
        "/" + name,
        exchange -> {
          String raw = String.valueOf(exchange.getRequestURI().getRawQuery());
          String text = raw.replaceFirst("^" + name + "=", "");
          boolean parsed = false;
          try {
            T value = parse.apply(URLDecoder.decode(text, StandardCharsets.UTF_8));
            parsed = true;
            use.apply(value);
            answer(exchange, 200, "ok");
          } catch (Exception failure) {
            boolean refused = !parsed && refusal.isInstance(failure);
            answer(exchange, refused ? 400 : 500, failure.getClass().getSimpleName());
          }
        });
  }

  private static void answer(HttpExchange exchange, int status, String result) throws IOException {
    String route = exchange.getHttpContext().getPath().substring(1);
    byte[] reply = ("{\"" + route + "\":\"" + result + "\"}").getBytes(StandardCharsets.UTF_8);
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    exchange.sendResponseHeaders(status, reply.length);
    exchange.getResponseBody().write(reply);
    exchange.close();
  }
}
